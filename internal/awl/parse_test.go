package awl

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func parse(t testing.TB, body string) *Script {
	t.Helper()
	s, err := Parse("t.awl", "@start\n"+body+"\n@end\n")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func varsOf(t testing.TB, text string) (vars Vars) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &vars); err != nil {
		t.Fatal(err)
	}
	return vars
}

func scriptsIn(t testing.TB, file string) []string {
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(data), "---\n")[1:]
}

func TestProblems(t *testing.T) {
	for _, marked := range append(scriptsIn(t, "syntax.txt"), scriptsIn(t, "check.txt")...) {
		want := map[int]string{}
		lines := splitLines(marked)
		for i := range lines {
			if code, words, ok := strings.Cut(lines[i], "### "); ok {
				lines[i], want[i+1] = code, words
			}
		}
		var got Problems
		s, err := Parse("t.awl", strings.Join(lines, "\n"))
		if !errors.As(err, &got) {
			got = Check(s, []string{"date"}).Problems
		}
		for _, p := range got {
			words, ok := want[p.Line]
			if !ok || !strings.Contains(p.Message+p.Fix, strings.TrimPrefix(words, string(p.Severity)+": ")) {
				t.Errorf("want %q, got %v", words, p)
			}
			delete(want, p.Line)
		}
		equal(t, want, map[int]string{})
	}
}

func TestCaret(t *testing.T) {
	_, err := Parse("t.awl", "\uFEFF@start\r\n\u00a0\r\t@return '茶\x1b' + 1\r\n@end")
	equal(t, err.Error(), "t.awl:3: unexpected \"+\"\n        @return '茶\uFFFD' + 1\n                      ^\n    there is no arithmetic; let a task work it out")
}

func TestRefusals(t *testing.T) {
	for want, source := range map[string]string{
		"larger than 1 MB":     strings.Repeat("#", MaxSize+1),
		"blocks are nested":    "@start\n" + strings.Repeat("@if a\n", 100_000),
		"expression is nested": "@start\n@return " + strings.Repeat("(not ", 100_000) + "\n@end",
		"not UTF-8":            "@start\n@notify \xff\n@end",
		"NUL":                  "@\x00s\x00",
		"needs a message":      "@start\n" + strings.Repeat("@fail\n", 100_000),
	} {
		_, err := Parse("t.awl", source)
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 100*MaxProblems {
			t.Errorf("want a short error with %q, got %.300v", want, err)
		}
	}
}

func TestInputs(t *testing.T) {
	f := Check(parse(t, "@set total = ${date}\n@notify ${city} ${totl}\n@return city"), []string{"date"})
	equal(t, f.Inputs, []Input{{"city", 3}, {"totl", 3}})
	equal(t, f.Err(), nil)
	equal(t, f.Missing(Vars{"city": {}, "totl": {}}), nil)
	equal(t, f.Missing(Vars{"city": {}}), error(Problems{{
		"t.awl", 3, 19, Error, `the input "totl" is missing`, `pass totl=VALUE, or did you mean "total"?`, "@notify ${city} ${totl}",
	}}))
}

func TestAVariableWithADefaultIsNoInput(t *testing.T) {
	f := Check(parse(t, "@if not days\n@set days = 7\n@end\n@return days"), nil)
	equal(t, len(f.Problems)+len(f.Inputs), 0)
}

func TestAPythonLiteralIsPointedOut(t *testing.T) {
	err := Check(parse(t, "@return 1 == None"), nil).Missing(nil)
	equal(t, strings.HasSuffix(err.Error(), `did you mean "null"?`), true)
}

func TestCommands(t *testing.T) {
	for span, want := range map[string][]string{
		"git log -n ${len(a)} -p | wc -l && ls; ls": {"git log -n", "wc -l", "ls"},
		"A=${b} env C=d timeout -s 9 5 nice make a": {"make a"},
		"cat notes/${a[0].k}.md":                    {"cat"},
		"grep 'a # b' \"it's\" '${x}' y":            {`grep 'a # b' 'it'"'"'s'`},
		"${dir}/run.sh; ls":                         nil,
		"bin/${tool} x":                             nil,
		"env ${x}":                                  nil,
		"rm $FILE":                                  nil,
		"not (a command":                            nil,
	} {
		s := parse(t, "@task t\nGoal: Run `"+span+"`, not `date\nConstraints: Never `reboot`.\n@end")
		equal(t, Check(s, nil).Commands, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, source := range append(scriptsIn(f, "syntax.txt"), scriptsIn(f, "check.txt")...) {
		f.Add(source)
	}
	for _, c := range runs {
		f.Add("@start\n" + c.body + "\n@end")
	}
	vars := varsOf(f, runVars)
	f.Fuzz(func(t *testing.T, source string) {
		Extract(source, []string{"a"})
		if v := TextValue(source).structured(); v.nested != nil {
			var again Value
			if err := json.Unmarshal([]byte(v.String()), &again); err != nil || !again.Equal(v) {
				t.Fatalf("%s does not survive JSON: %v", v, err)
			}
		}
		s, err := Parse("t.awl", source)
		if err != nil {
			_ = err.Error()
			return
		}
		findings := Check(s, nil)
		_, _ = findings.Problems.Error(), findings.Missing(vars)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		result, _ := Run(ctx, s, vars, &fakeHost{})
		_ = result.Err()
	})
}
