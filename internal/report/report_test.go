package report_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/toolbox"
)

type args = map[string]any

type session struct{ outside bool }

func (s *session) Outside(context.Context) (bool, error)     { return s.outside, nil }
func (s *session) MarkOutside(context.Context, string) error { s.outside = true; return nil }

type desk struct {
	access.Desk
	need access.Need
}

func (d desk) Granted() access.Need { return d.need }

type fixture struct {
	*report.Store
	t       *testing.T
	dir     string
	bounds  access.Bounds
	session *session
}

func setUp(t *testing.T) *fixture {
	testkit.Isolate(t, nil)
	h := testkit.Must(home.Open(""))
	db := testkit.Must(store.Open(t.Context(), testkit.Database(h.Path("state.db")), report.Schema))
	t.Cleanup(func() { db.Close() })
	f := &fixture{t: t, session: new(session), bounds: access.Bounds{Workspace: testkit.Must(filepath.EvalSymlinks(t.TempDir()))}}
	f.Store = &report.Store{Home: h, DB: db, Session: f.session}
	f.dir = testkit.Must(f.Dir())
	return f
}

// admit returns what a call needs, and a function that makes it as the gate would.
func (f *fixture) admit(name string, in args) (need access.Need, run func() (string, error), err error) {
	encoded := testkit.Must(json.Marshal(in))
	for _, tool := range f.Tools(f.bounds) {
		if tool.Name != name {
			continue
		}
		if tool.Need != nil {
			need, err = tool.Need(f.t.Context(), encoded)
		}
		run = func() (string, error) {
			result, err := tool.Run(access.WithDesk(f.t.Context(), desk{need: need}), encoded)
			return result.Text, err
		}
	}
	return need, run, err
}

func (f *fixture) call(name string, in args) (string, error) {
	_, run, err := f.admit(name, in)
	if err != nil {
		return "", err
	}
	return run()
}

func (f *fixture) must(name string, in args) string {
	f.t.Helper()
	text, err := f.call(name, in)
	testkit.Check(f.t, err)
	return text
}

func (f *fixture) fails(name string, in args, want string) {
	f.t.Helper()
	_, err := f.call(name, in)
	testkit.Fails(f.t, err, want)
}

func (f *fixture) file(name string) string { return testkit.ReadFile(f.t, filepath.Join(f.dir, name)) }

func TestAppending(t *testing.T) {
	f := setUp(t)
	for _, c := range []struct {
		name     string
		contents []string
		want     string
	}{
		{"prose.md", []string{"One", "Two", "- a", "- b"}, "One\n\nTwo\n\n- a\n- b\n"},
		{"any.jsonl", []string{`[{"b": 1, "a": 2}, 3]`, "{\n\"id\": 12345678901234567890}", "[1]\n[2]", "[]"}, "{\"b\":1,\"a\":2}\n3\n{\"id\":12345678901234567890}\n[1]\n[2]\n"},
		{"objects.csv", []string{`[{"z":1,"a":{"b": [1]}},{"n":null,"z":"x,y"}]`}, "z,a,n\n1,\"{\"\"b\"\":[1]}\",\n\"x,y\",,\n"},
		{"grows.csv", []string{"a,b\n1,2", `{"c":5,"a":3}`, "a,b,c\n6,7,8", "b,a\n9,0", "x,y"}, "a,b,c\n1,2,\n3,,5\n6,7,8\n0,9,\nx,y,\n"},
		{"arrays.csv", []string{`[["a","b"],[1,2]]`, `[[3,4]]`}, "a,b\n1,2\n3,4\n"},
		{"scalars.csv", []string{`["a",""]`, `[2]`}, "value\na\n\"\"\n2\n"},
		{"bracket.csv", []string{"[id],b\n1,2"}, "[id],b\n1,2\n"},
		{"quotes.tsv", []string{"a\tb\n5\" disk\t2", `{"b":"x\ty"}`}, "a\tb\n\"5\"\" disk\"\t2\n\t\"x\ty\"\n"},
		{"formulas.csv", []string{`[{"=h":"=1"},{"=h":" @a"}]`, "=h\n+1\n-1.5e3\n-1+2\n-Inf\n\"\tx\""}, "'=h\n'=1\n' @a\n'+1\n-1.5e3\n'-1+2\n'-Inf\n'\tx\n"},
	} {
		for _, content := range c.contents {
			f.must("append_to_report", args{"name": c.name, "content": content})
		}
		testkit.Equal(t, f.file(c.name), c.want)
	}
	f.must("append_to_report", args{"name": "log", "content": "Fine", "section": "Monday"})
	testkit.Equal(t, f.file("log.md"), "## Monday\n\nFine\n")

	testkit.WriteFile(t, filepath.Join(f.dir, "theirs.csv"), "\uFEFFa\r\n=A1")
	f.must("append_to_report", args{"name": "theirs", "format": "csv", "content": `{"a":1}`})
	testkit.Equal(t, f.file("theirs.csv"), "\uFEFFa\r\n=A1\n1\n")
}

func TestATableAsASpreadsheetSavedIt(t *testing.T) {
	f := setUp(t)
	row := args{"name": "t", "format": "csv", "content": "bar,2"}
	testkit.WriteFile(t, filepath.Join(f.dir, "t.csv"), "name,n\rcaf\xe9,1\r")
	testkit.Contains(t, f.must("read_report", args{"name": "t"}), "name,n\ncafé,1")
	f.fails("append_to_report", row, "t.csv is unchanged: line 2: this is not UTF-8")

	testkit.WriteFile(t, filepath.Join(f.dir, "t.csv"), "name,n\rcafé,1\r")
	f.must("append_to_report", row)
	testkit.Equal(t, f.file("t.csv"), "name,n\ncafé,1\nbar,2\n")
}

func TestBadContentChangesNothing(t *testing.T) {
	f := setUp(t)
	f.must("write_report", args{"name": "t.csv", "content": "a,b\n"})
	for content, want := range map[string]string{`[{"a":1},`: "not a JSON", "1,2,3": "3 cells", `"open`: "neither"} {
		f.fails("append_to_report", args{"name": "t.csv", "content": content}, want)
	}
	f.fails("write_report", args{"name": "t.jsonl", "content": "{}\nwords"}, "value 2")
	f.fails("write_report", args{"name": "t", "format": "pdf", "content": ""}, "not a report format")
	testkit.Equal(t, f.file("t.csv"), "a,b\n")
	testkit.Equal(t, len(testkit.Must(os.ReadDir(f.dir))), 1)
}

func TestNamesStayInTheFolder(t *testing.T) {
	f := setUp(t)
	other := testkit.WriteFile(t, filepath.Join(f.bounds.Workspace, "other.md"), "mine")
	for _, name := range []string{"", "..", "../x", other, `a\b`, ".md", "a\nb", strings.Repeat("x", 300)} {
		f.fails("write_report", args{"name": name, "content": "x"}, "cannot name")
	}
	testkit.Check(t, os.MkdirAll(f.dir, 0o700))
	testkit.Check(t, os.Symlink(other, filepath.Join(f.dir, "link.md")))
	f.fails("write_report", args{"name": "link", "content": "x"}, "symbolic link")
	f.fails("read_report", args{"name": "link"}, "symbolic link")
	testkit.Equal(t, testkit.ReadFile(t, other), "mine")

	f.bounds.Never = []string{f.dir}
	f.fails("write_report", args{"name": "SOUL", "content": "x"}, "off limits")
}

func TestAppendsTakeTurns(t *testing.T) {
	f := setUp(t)
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			if _, err := f.call("append_to_report", args{"name": "n.csv", "content": fmt.Sprintf(`{"n":%d}`, i)}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	testkit.Equal(t, strings.Count(f.file("n.csv"), "\n"), 21)
}

func TestChangesAreShownAndRecordedFirst(t *testing.T) {
	f := setUp(t)
	var last toolbox.Change
	f.Record = func(_ context.Context, c toolbox.Change) error { last = c; return nil }
	f.must("write_report", args{"name": "a", "content": ""})
	testkit.Equal(t, last.After != nil && !last.Existed, true)
	f.must("write_report", args{"name": "a", "content": "old"})
	need, _, err := f.admit("write_report", args{"name": "a", "content": "new"})
	testkit.Check(t, err)
	testkit.Contains(t, need.Show(), "-old\n+new\n")
	f.must("delete_report", args{"name": "a"})
	testkit.Equal(t, last.After == nil && string(last.Before) == "old\n", true)

	f.Record = func(context.Context, toolbox.Change) error { return errors.New("disk full") }
	_, err = f.call("write_report", args{"name": "a", "content": "x"})
	testkit.Equal(t, errors.Is(err, steward.ErrSuspended), true)
	testkit.Contains(t, f.must("list_reports", args{}), "no reports")
}

func TestOutsideContent(t *testing.T) {
	f := setUp(t)
	marks := func(tool string, in args, want bool) {
		t.Helper()
		f.session.outside = false
		text, err := f.call(tool, in)
		testkit.Equal(t, f.session.outside, want)
		testkit.Equal(t, strings.Contains(fmt.Sprint(text, err), "<outside>"), want)
		f.session.outside = false
	}
	name, path := args{"name": "web"}, filepath.Join(f.dir, "web.jsonl")
	f.session.outside = true
	f.must("write_report", args{"name": "web.jsonl", "content": `"theirs"`})
	marks("read_report", name, true)
	f.must("append_to_report", args{"name": "web.jsonl", "content": `"ours"`})
	marks("json_query", args{"file": "web", "filter": "."}, true)
	marks("json_query", args{"file": path, "filter": "error"}, true)

	edited := f.file("web.jsonl") + "1\n"
	testkit.WriteFile(t, path, edited)
	marks("read_report", name, true)
	f.must("write_report", args{"name": "web.jsonl", "content": "2"})
	marks("read_report", name, false)
	testkit.WriteFile(t, path, edited) // as undo does
	marks("read_report", name, true)
}

func TestPaging(t *testing.T) {
	f := setUp(t)
	f.must("write_report", args{"name": "a", "content": "1\n2\n3\n" + strings.Repeat("€", 20_000)})
	testkit.Equal(t, f.must("read_report", args{"name": "a", "offset": 1, "limit": 1}), "2\n[Lines 2 to 2 of 5. For more, read again with offset 2.]")
	long := f.must("read_report", args{"name": "a", "offset": 3}) + f.must("read_report", args{"name": "a", "offset": 4})
	testkit.Equal(t, strings.Count(long, "€"), 20_000)
	f.fails("read_report", args{"name": "a", "offset": 5}, "past the end")
	f.must("write_report", args{"name": "a.csv", "content": "x"})
	f.fails("read_report", args{"name": "a"}, "a.md or a.csv")
}

func TestQueryingFiles(t *testing.T) {
	f := setUp(t)
	path := testkit.WriteFile(t, filepath.Join(f.bounds.Workspace, "d.json"), `{"a":"x"}`)
	in := args{"file": "d.json", "filter": ".a", "raw_output": true}
	need, run, err := f.admit("json_query", in)
	testkit.Check(t, err)
	testkit.Equal(t, need.Path, path)
	testkit.Equal(t, testkit.Must(run()), "x")

	testkit.Check(t, os.Rename(path, path+".moved"))
	testkit.Check(t, os.Symlink(path+".moved", path))
	_, err = run()
	testkit.Fails(t, err, "symbolic link")

	testkit.Check(t, syscall.Mkfifo(path+".pipe", 0o600))
	f.fails("json_query", args{"file": "d.json.pipe", "filter": "."}, "not a regular file")
	testkit.Check(t, os.Truncate(path+".moved", 21<<20))
	f.fails("json_query", in, "larger than 20 MB")
}
