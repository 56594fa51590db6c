package home_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// openWith opens a new home that holds one file.
func openWith(t *testing.T, name, content string) (*home.Home, error) {
	t.Helper()
	testkit.Isolate(t, nil)
	testkit.WriteFile(t, filepath.Join(os.Getenv("STEWARD_HOME"), name), content)
	return home.Open("")
}

func TestWhereTheHomeIs(t *testing.T) {
	for want, env := range map[string]map[string]string{
		".config/steward/default": {},
		".config/steward/iris":    {"STEWARD_BOT": "iris"},
		"xdg/steward/default":     {"XDG_CONFIG_HOME": "~/xdg"},
		"mine":                    {"XDG_CONFIG_HOME": "~/xdg", "STEWARD_HOME": "~/mine"},
	} {
		testkit.Isolate(t, map[string]string{"STEWARD_HOME": ""})
		for name, value := range env {
			t.Setenv(name, value)
		}
		h := testkit.Must(home.Open(""))
		testkit.Equal(t, h.Dir, filepath.Join(os.Getenv("HOME"), want))
		testkit.Equal(t, testkit.Must(os.Stat(h.Dir)).Mode().Perm(), 0o700)
	}
	if _, err := home.Open("../escape"); !errors.As(err, new(*home.SettingError)) {
		t.Errorf("got %v", err)
	}
}

func TestTheEnvFileAsEditorsSaveIt(t *testing.T) {
	for _, content := range []string{
		"A=é", "\uFEFFexport A=\"é\"\r\n", "# c\rA = é # why\r", "\xff\xfeA\x00=\x00\xe9\x00", "\xfe\xff\x00A\x00=\x00\xe9",
	} {
		h, err := openWith(t, ".env", content)
		if err != nil || h.Getenv("A") != "é" {
			t.Errorf("%q: %v", content, err)
		}
	}
	h := testkit.Must(openWith(t, ".env", "A=file\nB=pa$SWORD#9 \nC=${HOME}/${A}/${UNSET}\nD='${A}'\nE= # none\nF=\n"))
	testkit.Equal(t, []string{h.Getenv("B"), h.Getenv("C"), h.Getenv("D"), h.Getenv("E"), h.Getenv("F")},
		[]string{"pa$SWORD#9", os.Getenv("HOME") + "/file/${UNSET}", "${A}", "", ""})
	t.Setenv("A", "environment")
	testkit.Equal(t, h.Getenv("A"), "environment")
}

func TestAFaultInTheEnvFileHasItsLineAndShowsNoSecret(t *testing.T) {
	for content, line := range map[string]int{
		"A=1\nnonsense\nKEY=hush\n":            2,
		"A='two\nlines'\nB=\"open\nKEY=hush\n": 3,
		"A=1\n\nB=caf\xe9\n":                   3,
		"A=1\nhush":                            2,
	} {
		_, err := openWith(t, ".env", content)
		if fault, ok := errors.AsType[*userfile.Error](err); !ok || fault.Line != line || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want line %d", content, err, line)
		}
	}
}

func TestSaveKeepsOtherLinesAndEveryValue(t *testing.T) {
	h := testkit.Must(openWith(t, ".env", "# mine\nexport A=\"two\nlines\"\nAB=2\nA=again\nC=3"))
	testkit.Check(t, h.Save(t.Context(), map[string]string{"A": "1", "C": "", "D": "4"}))
	testkit.Equal(t, testkit.ReadFile(t, h.Path(".env")), "# mine\nA=1\nAB=2\nD=4\n")

	for _, value := range []string{`a b`, `$HOME`, `#x`, `it's $5`, `a"b`, `a\nb`, "a\nb", `x=y`, `a\`, `it's "x"`, `${HOME}'`} {
		testkit.Check(t, h.Save(t.Context(), map[string]string{"V": value}))
		testkit.Equal(t, testkit.Must(home.Open("")).Getenv("V"), value)
	}
}

func TestNoConcurrentSaveIsLost(t *testing.T) {
	testkit.Isolate(t, nil)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			if err := testkit.Must(home.Open("")).Save(t.Context(), map[string]string{fmt.Sprint("V", i): "x"}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	testkit.Equal(t, len(testkit.Must(home.Open("")).Saved()), 8)
}

func TestSecrets(t *testing.T) {
	var s home.Secrets
	for name, value := range map[string]string{
		"JIRA_API_TOKEN": `quo"ted-token`, "Authorization": "Bearer bearer-value", "DB": "postgres://u:db-password@h/d?api_key=query-key",
		"STEWARD_MODEL_MAX_TOKENS": "10000000", "SSH_KEY_PATH": "/keys/main", "USE_TOKEN": "true",
	} {
		s.Notice(name, value)
	}
	testkit.Equal(t, s.Mask(`quo"ted-token quo\"ted-token bearer-value db-password query-key 10000000 /keys/main true`),
		"[secret] [secret] [secret] [secret] [secret] 10000000 /keys/main true")
}

func TestLogsAreDailyPrunedAndMasked(t *testing.T) {
	h := testkit.Must(openWith(t, ".env", "MY_TOKEN=hush-hush"))
	testkit.WriteFile(t, h.Path("logs", "an-action.log"), "not ours to prune")
	synctest.Test(t, func(t *testing.T) {
		var shown []string
		log := testkit.Must(h.Logger(func(line string) { shown = append(shown, line) }))
		for range 40 {
			time.Sleep(24 * time.Hour)
			log.Info("routine")
		}
		log.Debug("detail")
		log.Warn("it failed", slog.Any("error", fmt.Errorf("outer: %w", errors.New("hush-hush"))))

		testkit.Equal(t, shown, []string{"warning: it failed: outer: [secret]"})
		testkit.Equal(t, len(testkit.Must(os.ReadDir(h.Path("logs")))), 31)
		today := testkit.ReadFile(t, h.Path("logs", "steward-"+time.Now().Format(time.DateOnly)+".log"))
		if !strings.Contains(today, `error="outer: [secret]"`) || strings.Contains(today, "detail") {
			t.Errorf("the log has %q", today)
		}
	})
}

type thing struct {
	A home.Scalar   `yaml:"a,omitempty"`
	L []home.Scalar `yaml:"l,omitempty"`
}

func TestATablesEntriesAreDecodedOneByOne(t *testing.T) {
	h := testkit.Must(openWith(t, "t.yaml", `---
shared: &list [007, true, 1.50, "q", ~]
things:
  bad:
    a: {nested: 1}
  good: {a: &one 1, l: *list}
  aliased: {a: *one}
  typo:
    a: x
    b: y
`))
	var got []string
	for _, entry := range testkit.Must(h.ReadTable("t.yaml", "things")).Entries {
		var value thing
		warning, err := entry.Decode(&value)
		got = append(got, strings.ReplaceAll(fmt.Sprintf("%s %q %v %v", entry.Name, value, warning, err), h.Dir+"/", ""))
	}
	testkit.Equal(t, got, []string{
		`bad {"" []} <nil> t.yaml:5: expected a single value`,
		`good {"1" ["007" "true" "1.50" "q" ""]} <nil> <nil>`,
		`aliased {"1" []} <nil> <nil>`,
		`typo {"x" []} t.yaml:10: unknown field "b" <nil>`,
	})
}

func TestEditingATableKeepsTheRest(t *testing.T) {
	for before, after := range map[string]string{
		"":                        "things:\n  new:\n    a: \"007\"\n",
		"# only\n":                "# only\nthings:\n  new:\n    a: \"007\"\n",
		"things: {}":              "things:\n  new:\n    a: \"007\"\n",
		`{"things": {"old": {}}}`: "things:\n  old: {}\n  new:\n    a: \"007\"\n",
		"things:\n    old:\n        a: 1 # why\n\n# next\nother: 1\n": "things:\n    old:\n        a: 1 # why\n    new:\n      a: \"007\"\n\n# next\nother: 1\n",
	} {
		h := testkit.Must(openWith(t, "t.yaml", before))
		testkit.Check(t, h.AddEntry(t.Context(), "t.yaml", "things", "new", thing{A: "007"}))
		testkit.Equal(t, testkit.ReadFile(t, h.Path("t.yaml")), after)
		testkit.Check(t, h.RemoveEntry(t.Context(), "t.yaml", "things", "new"))
		if left := testkit.ReadFile(t, h.Path("t.yaml")); strings.Contains(left, "007") || strings.Contains(before, "old") != strings.Contains(left, "old") {
			t.Errorf("left %q", left)
		}
	}

	const anchored = "things:\n  old: &o {a: 1}\n  other: *o\n"
	h := testkit.Must(openWith(t, "t.yaml", anchored))
	testkit.Fails(t, h.RemoveEntry(t.Context(), "t.yaml", "things", "old"), "edit it by hand")
	testkit.Equal(t, testkit.ReadFile(t, h.Path("t.yaml")), anchored)
}
