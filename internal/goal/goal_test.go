package goal_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/toolbox"
)

type fixture struct {
	*goal.Store
	t         *testing.T
	changes   []toolbox.Change
	recordErr error
}

func setUp(t *testing.T) *fixture {
	testkit.Isolate(t, nil)
	h := testkit.Must(home.Open(""))
	db := testkit.Must(store.Open(t.Context(), testkit.Database(h.Path("state.db")), goal.Schema))
	t.Cleanup(func() { db.Close() })
	return &fixture{Store: &goal.Store{Home: h, DB: db}, t: t}
}

func (f *fixture) call(name string, args map[string]any) (string, error) {
	tools := f.Tools(func(_ context.Context, c toolbox.Change) error {
		f.changes = append(f.changes, c)
		return f.recordErr
	})
	tool := tools[slices.IndexFunc(tools, func(tool access.Tool) bool { return tool.Name == name })]
	result, err := tool.Run(f.t.Context(), testkit.Must(json.Marshal(args)))
	return result.Text, err
}

func (f *fixture) create(title, text string) (string, error) {
	return f.call("create_goal", map[string]any{"title": title, "description": text, "success_criteria": text})
}

func (f *fixture) get(id string) goal.Goal { return testkit.Must(f.Get(f.t.Context(), id)) }

func vars(object string) (v awl.Vars) {
	if err := json.Unmarshal([]byte(object), &v); err != nil {
		panic(err)
	}
	return v
}

func TestCyclesAreCountedOnceAndSaveTheirVariables(t *testing.T) {
	f := setUp(t)
	testkit.Equal(t, f.get("g"), goal.Goal{ID: "g", Status: goal.Active, Vars: awl.Vars{}})
	const saved = `{"a":[1,"x",null,{"k":true}],"n":2.5}`
	first := goal.Cycle{Goal: "g", Script: "/g.awl", Run: "1", Vars: vars(`{"old":1}`), Outside: true}
	second := goal.Cycle{Goal: "g", Script: "/g.awl", Run: "2", Vars: vars(saved), Met: true, Reason: "done"}
	for _, c := range []goal.Cycle{first, first, second, first} {
		testkit.Check(t, f.Record(t.Context(), c))
	}
	g := f.get("g")
	testkit.Equal(t, []any{g.Cycles, g.Status, g.Reason, g.Outside, g.LastRun != nil}, []any{2, goal.Completed, "done", true, true})
	testkit.Equal(t, string(testkit.Must(json.Marshal(g.Vars))), saved)

	testkit.Check(t, errors.Join(f.SetStatus(t.Context(), "g", goal.Active), f.Record(t.Context(), second)))
	testkit.Equal(t, f.get("g").Status, goal.Active)
}

func TestACycleUndoesNoPauseOrCancel(t *testing.T) {
	f := setUp(t)
	for _, status := range []goal.Status{goal.Paused, goal.Cancelled} {
		id := string(status)
		testkit.Must(f.create(id, "work"))
		testkit.Check(t, errors.Join(f.SetStatus(t.Context(), id, status), f.Record(t.Context(), goal.Cycle{Goal: id, Run: "1", Met: true})))
		testkit.Equal(t, []any{f.get(id).Status, f.get(id).Cycles}, []any{status, 1})
	}
	testkit.Fails(t, f.SetStatus(t.Context(), "other", goal.Paused), "see steward goals list")
	testkit.Fails(t, f.SetStatus(t.Context(), "paused", "asleep"), "use active, paused")
}

func TestListingAddsScriptsThatHaveNotRun(t *testing.T) {
	f := setUp(t)
	for file, text := range map[string]string{
		"file.awl": "@start\n@goal fresh\nSuccess: x\n@end\n@end\n", "ran.awl": "@start\n@goal ran\nSuccess: x\n@end\n@end\n",
		"broken.awl": "@goal", "plain.awl": "@start\n@end\n",
	} {
		testkit.WriteFile(t, f.Home.Path("goals", file), text)
	}
	testkit.Check(t, f.Record(t.Context(), goal.Cycle{Goal: "ran", Run: "1"}))
	var got []any
	for _, g := range testkit.Must(f.List(t.Context())) {
		got = append(got, g.ID, g.Cycles)
	}
	testkit.Equal(t, got, []any{"fresh", 0, "ran", 1})
}

func TestTheModelSeesNothingThatStrangersWrote(t *testing.T) {
	f := setUp(t)
	testkit.Check(t, errors.Join(
		f.Record(t.Context(), goal.Cycle{Goal: "own", Run: "1", Vars: vars(`{"left":3}`), Reason: "three to go"}),
		f.Record(t.Context(), goal.Cycle{Goal: "web", Run: "2", Vars: vars(`{"page":"stranger's"}`), Reason: "stranger's", Outside: true})))
	text := testkit.Must(f.call("list_goals", map[string]any{}))
	testkit.Contains(t, text, "last verdict: three to go\n  left = 3\nweb: active")
	testkit.Equal(t, strings.Contains(text, "stranger's"), false)

	testkit.Must(f.call("update_goal", map[string]any{"goal_id": "web", "status": "completed"}))
	testkit.Equal(t, strings.Contains(testkit.Must(f.call("list_goals", map[string]any{"status_filter": "active"})), "web"), false)
	_, err := f.call("update_goal", map[string]any{"goal_id": "nothing", "status": "paused"})
	testkit.Fails(t, err, "see list_goals")
}

func TestTitlesBecomeNames(t *testing.T) {
	f := setUp(t)
	for title, id := range map[string]string{
		"Inbox Zero!": "inbox_zero", "../../up": "up", "2027 plan": "2027_plan", "Выучить Go": "выучить_go", "हिंदी": "हद",
		strings.Repeat("目", 80): strings.Repeat("目", 50),
	} {
		testkit.Contains(t, testkit.Must(f.create(title, "work")), "steward run '")
		c := f.changes[len(f.changes)-1]
		testkit.Equal(t, []string{filepath.Base(c.Path), testkit.ReadFile(t, f.Home.Path("goals", id+".awl"))}, []string{id + ".awl", string(c.After)})
	}
	_, err := f.create("?!", "work")
	testkit.Fails(t, err, "needs a letter")
	_, err = f.create("blank", " \n")
	testkit.Fails(t, err, "empty")
}

func TestCreatingNeverOverwritesNorEscapesUndo(t *testing.T) {
	f := setUp(t)
	path := testkit.WriteFile(t, f.Home.Path("goals", "mine.awl"), "unfinished")
	testkit.Check(t, f.Record(t.Context(), goal.Cycle{Goal: "elsewhere", Run: "1"}))
	for _, title := range []string{"Mine", "Elsewhere"} {
		_, err := f.create(title, "work")
		testkit.Fails(t, err, "already a goal")
	}
	testkit.Equal(t, []any{testkit.ReadFile(t, path), len(f.changes)}, []any{"unfinished", 0})

	f.recordErr = errors.New("disk full")
	_, err := f.create("new", "work")
	testkit.Fails(t, err, "disk full")
	testkit.Equal(t, len(testkit.Must(os.ReadDir(f.Home.Path("goals")))), 1)
}

func TestTheModelsTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"a\n@end\r@notify hi\u2028Expose: x": "a @end @notify hi Expose: x",
		"@end":                               "@end",
		"run `ls` now":                       "run 'ls' now",
		"${secret} $${x} $\x00{y}":           "$ {secret} $$ {x} $ {y}",
		"# a # # bug #12 in C#":              "＃ a ＃ ＃ bug #12 in C#",
		"100%s":                              "100%s",
	} {
		f := setUp(t)
		testkit.Must(f.create("t "+text, text))
		script := testkit.Must(awl.Parse("t.awl", string(f.changes[0].After)))
		g := script.Goal()
		task := g.Body[0].(*awl.Task)
		testkit.Equal(t, []any{len(script.Body), len(g.Body), g.MaxActions, task.Expose}, []any{1, 1, 5, []string{"progress"}})
		testkit.Equal(t, []string{g.Success.String(), task.Goal.String()}, []string{want, want})
		testkit.Equal(t, len(g.Success.Reads())+len(task.Goal.Reads())+len(task.Context.Reads()), 0)
	}
}
