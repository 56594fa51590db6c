package home

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
)

func TestYAMLThatIsCostlyOrWouldBeMisreadIsRefused(t *testing.T) {
	var bomb, stairs strings.Builder
	bomb.WriteString("a0: &a0 [x]\n")
	for i := range 70 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		stairs.WriteString(strings.Repeat(" ", i) + "a:\n")
	}
	for text, want := range map[string]string{
		bomb.String():                    "with its aliases written out",
		stairs.String():                  "f:65: this is nested more than 64 deep",
		strings.Repeat("[", 100):         "nested more than 64 deep",
		strings.Repeat("- ", 100):        "nested more than 64 deep",
		strings.Repeat("? ", 100):        "nested more than 64 deep",
		strings.Repeat("a: b\n", 20_000): "more than 20000 keys",
		strings.Repeat("[", 1<<20):       "larger than 256 KB",
		"a: 1\n---\nb: 2\n":              "f:3: a second document",
		"a: 1\nb:\u00A02\n":              "no-break",
	} {
		_, err := parseTable("f", text, "")
		testkit.Fails(t, err, want)
	}
	testkit.Equal(t, len(testkit.Must(parseTable("f", "%YAML 1.2\n---\na: 1\n...\n", "")).Entries), 1)
}

func TestAnEditLosesNothing(t *testing.T) {
	h := &Home{Dir: t.TempDir()}
	add := func(text string) error {
		testkit.WriteFile(t, h.Path("f"), text)
		return h.AddEntry(t.Context(), "f", "things", "new", 1)
	}
	for text, want := range map[string]string{
		"things: {} # mine\n":      "things: # mine\n  new: 1\n",
		`things: {a: "007", b: 8}`: "things:\n  a: \"007\"\n  b: 8\n  new: 1\n",
	} {
		testkit.Check(t, add(text))
		testkit.Equal(t, testkit.ReadFile(t, h.Path("f")), want)
	}
	for _, text := range []string{"# mine\nthings: {a: 1}", "things: {pin: 007}", "things: {version: 1.10}"} {
		testkit.Fails(t, add(text), "edit it by hand")
		testkit.Equal(t, testkit.ReadFile(t, h.Path("f")), text)
	}
}

func TestAnEnvFileThatWouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\nB=“two”":         ".env:2: the value of B is in curly quotes",
		"A=1\nsteward_model=m": ".env:2: steward_model would be ignored; write it as STEWARD_MODEL",
		"export\u00A0A=1":      "no-break",
	} {
		testkit.Isolate(t, nil)
		h := testkit.Must(Open(""))
		testkit.WriteFile(t, h.Path(EnvFile), text)
		_, err := h.Reload(nil)
		testkit.Fails(t, err, want)
	}
	h := &Home{Dir: t.TempDir()}
	testkit.Fails(t, h.Save(t.Context(), map[string]string{"steward_model": "m"}), "capitals")
}

func FuzzASavedVariableReadsBackAndLeavesTheOthers(f *testing.F) {
	f.Add("# c\nexport A=\"x\ny\" # why\nNEW=1\nB='$'", "it's \"${A}\"\n\\n")
	f.Add("A=", "“x”")
	f.Fuzz(func(t *testing.T, text, value string) {
		before, err := parseEnv("f", text)
		if err != nil || value == "" || strings.Contains(text, "${NEW}") || userfile.CheckText(text+" "+value) != nil || strings.Contains(text+value, "\r") {
			t.Skip()
		}
		values := func(entries []assignment) map[string]string {
			values := map[string]string{}
			for _, entry := range entries {
				values[entry.name] = entry.value
			}
			return values
		}
		want := values(before)
		want["NEW"] = value
		testkit.Equal(t, values(testkit.Must(parseEnv("f", withEntry(text, before, "NEW", value)))), want)
	})
}

func FuzzATableIsReadOrHasALine(f *testing.F) {
	for _, seed := range []string{"a: &x [1, {b: c}]\nd: *x\ne:\n  <<: {f: !!str 007}\n", "? a\n: |\n  b\n", "a: &a [*a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := parseTable("f", text, "")
		for i := 0; err == nil && i < len(table.Entries); i++ {
			_, err = table.Entries[i].Text()
		}
		if err != nil && !errors.As(err, new(*userfile.Error)) {
			t.Errorf("got %v", err)
		}
	})
}
