package assistant_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/undo"
)

func TestANewMessageAnswersAQuestionAndWithdrawsAnApproval(t *testing.T) {
	b := newBot(t)
	asking := b.attempt("standard", `ask_user {"question": "Which?", "choices": ["red", "blue"]}`, `desk__send {}`)
	testkit.Fails(t, b.Answer(t.Context(), b.inbox()[0].ID, access.KindApproval, access.Answer{}, b).Err, "is a question")

	answered := b.report(b.Ask(t.Context(), assistant.Message{Session: asking.Session, Text: "2"}, b))
	testkit.Equal(t, []string{answered.ID, string(answered.Status), b.result()}, []string{asking.ID, "waiting", "blue"})

	testkit.Equal(t, b.ask(asking.Session, "standard").Status, session.Done)
	testkit.Contains(t, b.result(), "not run")
	testkit.Equal(t, len(b.inbox()), 0)
	testkit.Equal(t, b.report(assistant.Outcome{Run: asking.ID}).Status, session.Cancelled)
}

func TestCallsOfOneReplyWaitEachForItsOwnAnswer(t *testing.T) {
	b := newBot(t)
	b.write("$OUT/a", "alpha")
	b.write("$OUT/b", "beta")
	b.api.Follow(testkit.Steps(testkit.Reply{Calls: []testkit.Call{
		{Name: "read_file", Args: b.expand(`{"path": "$OUT/a"}`)}, {Name: "read_file", Args: b.expand(`{"path": "$OUT/b"}`)},
		{Name: "write_file", Args: `{"path": "after", "content": "x"}`},
	}}, testkit.Say("finished")))
	b.ask("", "standard")
	testkit.Equal(t, len(b.inbox()), 2)
	testkit.Equal(t, b.settle(access.Answer{}).Status, session.Waiting)
	testkit.Equal(t, b.read("$WS/after"), "")
	testkit.Equal(t, b.settle(access.Answer{Denied: true}).Status, session.Done)
	testkit.Contains(t, b.api.Last().Results[0], "denied")
	testkit.Contains(t, b.api.Last().Results[1], "beta")
	testkit.Equal(t, b.read("$WS/after"), "x")
}

func TestAServersFormWaitsInTheInbox(t *testing.T) {
	b := newBot(t)
	testkit.Equal(t, b.attempt("trusted", `desk__book {}`).Status, session.Waiting)
	testkit.Contains(t, b.inbox()[0].Text, "desk asks: For how many?")
	b.restart()
	b.settle(access.Answer{Text: "several"})
	testkit.Contains(t, b.inbox()[0].Text, "That will not do")
	testkit.Equal(t, b.settle(access.Answer{Text: "4"}).Status, session.Done)
	testkit.Contains(t, b.result(), "accept map[seats:4]")

	b.prompt = answering(func(access.Question) access.Answer { return access.Answer{Text: "/decline"} })
	b.attempt("trusted", `desk__book {}`)
	testkit.Contains(t, b.result(), "decline")
}

func TestWithAFullDiskNoToolRunsUnlogged(t *testing.T) {
	if testkit.OnPostgres() {
		t.Skip("only SQLite can be given a limit of size")
	}
	// Each of these is written before the tool runs.
	for _, table := range []string{"policy_audit", "session_items", "undo_files"} {
		b := newBot(t)
		b.onEvent = func(event steward.Event) {
			if event.Kind == steward.EventToolCall {
				testkit.Must(b.DB.Exec(t.Context(), `PRAGMA max_page_count = 200; CREATE TABLE ballast (x);
					CREATE TRIGGER full BEFORE INSERT ON `+table+` BEGIN INSERT INTO ballast VALUES (zeroblob(5000000)); END`))
			}
		}
		run := b.attempt("standard", `write_file {"path": "new", "content": "x"}`)
		testkit.Equal(t, run.Status, session.Failed)
		testkit.Contains(t, run.Error, "the disk is full")
		testkit.Equal(t, b.read("$WS/new"), "")
		testkit.Equal(t, len(b.api.Requests()), 1)
	}
}

func TestUndo(t *testing.T) {
	b := newBot(t)
	b.write("$WS/script", "\uFEFFone\r\ntwo\r\n")
	b.write("$WS/empty", "")
	b.write("$WS/mine", "one")
	testkit.Check(t, os.Chmod(b.ws+"/script", 0o750))
	run := b.attempt("standard",
		`edit_file {"path": "script", "old_string": "one", "new_string": "1"}`, `write_file {"path": "script", "content": "all\nnew\n"}`,
		`write_file {"path": "a/b/new", "content": "x"}`, `write_file {"path": "empty", "content": "x"}`, `write_file {"path": "mine", "content": "two"}`)
	b.attempt("standard", `read_file {"path": "mine"}`)
	b.write("$WS/mine", "three")
	outcomes := func(force bool) string {
		undone := testkit.Must(b.Undo(t.Context(), "", force))
		testkit.Equal(t, undone.Run, run.ID)
		var text strings.Builder
		for _, step := range undone.Files {
			fmt.Fprintf(&text, "%s %s; ", step.Outcome, strings.TrimPrefix(step.Path, b.ws+"/"))
		}
		return text.String()
	}

	testkit.Equal(t, outcomes(false), "skipped mine; restored empty; removed a/b/new; restored script; ")
	testkit.Equal(t, []string{b.read("$WS/script"), b.read("$WS/mine")}, []string{"\uFEFFone\r\ntwo\r\n", "three"})
	testkit.Equal(t, testkit.Must(os.Stat(b.ws+"/script")).Mode(), 0o750)
	testkit.Equal(t, len(testkit.Must(os.ReadDir(b.ws))), 3)

	testkit.Equal(t, outcomes(true), "restored mine; ")
	testkit.Equal(t, b.read("$WS/mine"), "one")
	_, err := b.Undo(t.Context(), "", false)
	testkit.Fails(t, err, "nothing to undo")
}

func TestUndoNeverWritesThroughALink(t *testing.T) {
	b := newBot(t)
	b.write("$WS/dir/a", "old")
	b.attempt("standard", `write_file {"path": "dir/a", "content": "new"}`)
	b.write("$OUT/a", "new")
	testkit.Check(t, errors.Join(os.RemoveAll(b.ws+"/dir"), os.Symlink(b.out, b.ws+"/dir")))
	testkit.Equal(t, testkit.Must(b.Undo(t.Context(), "", true)).Files[0].Outcome, undo.Skipped)
	testkit.Equal(t, b.read("$OUT/a"), "new")
}

func TestPruningTakesOnlyTheSessionsOfActionsThatAreOver(t *testing.T) {
	b := newBot(t)
	ctx := t.Context()
	ofAction := func(replies ...testkit.Reply) assistant.Report {
		b.api.Follow(testkit.Steps(append(replies, testkit.Say("finished"))...))
		return b.report(b.Ask(ctx, assistant.Message{Text: "Go", Options: session.Options{Workspace: b.ws, Action: "job"}}, b))
	}
	old, continued, unsettled := ofAction(), ofAction(), ofAction()
	b.ask(continued.Session, "standard")
	state := testkit.Must(b.Schedule.Agenda.State(ctx, "job"))
	state.Run = unsettled.ID
	testkit.Check(t, b.Schedule.Agenda.Commit(ctx, state))
	waiting, mine := ofAction(testkit.Use("ask_user", `{"question": "Which?"}`)), b.attempt("standard")
	fork := testkit.Must(b.Sessions.Fork(ctx, old.Session, ""))
	late := ofAction()
	b.api.Follow(testkit.Steps(testkit.Use("delegate", `{"tasks": ["Look"]}`), testkit.Say("finished")))
	parent := b.report(b.Ask(ctx, assistant.Message{Text: "Go", Options: session.Options{Workspace: b.ws, Action: "job"}}, b))
	child := testkit.Must(store.First(ctx, b.DB, store.Column[string], `SELECT session_id FROM runs WHERE parent_id = $1 LIMIT 1`, parent.ID))
	b.ask(child, "standard")
	testkit.Must(b.DB.Exec(ctx, `UPDATE runs SET updated_at = $1 WHERE id = $2`, store.Time{Time: time.Now().Add(2 * time.Hour)}, late.ID))

	testkit.Equal(t, testkit.Must(b.PruneSessions(ctx, time.Now().Add(time.Hour))), 1)
	_, err := b.Sessions.Session(ctx, old.Session)
	testkit.Fails(t, err, "not found")
	for _, id := range []string{continued.Session, unsettled.Session, waiting.Session, mine.Session, fork.ID, late.Session, parent.Session, child} {
		testkit.Must(b.Sessions.Session(ctx, id))
	}
	testkit.Equal(t, testkit.Must(b.Usage.OfRuns(ctx, []string{old.ID})).Requests, 1)
}

func TestAnAnswerHandsBackOnlyADaemonsRun(t *testing.T) {
	b := newBot(t)
	for _, daemons := range []bool{false, true} {
		run := b.attempt("standard", `ask_user {"question": "Which?"}`)
		want, requests := session.Done, len(b.api.Requests())+1
		if daemons {
			testkit.Check(t, b.Sessions.Entrust(t.Context(), run.ID))
			want, requests = session.Queued, requests-1
		}
		outcome := b.Answer(t.Context(), b.inbox()[0].ID, "", access.Answer{Text: "That"}, b)
		testkit.Check(t, outcome.Err)
		testkit.Equal(t, outcome.HandedBack, daemons)
		testkit.Equal(t, b.report(outcome).Status, want)
		testkit.Equal(t, []int{len(b.api.Requests()), len(b.inbox())}, []int{requests, 0})
	}
}

func TestOldTracesArePrunedAndCostsAreKept(t *testing.T) {
	b := newBot(t)
	var runs []string
	for _, days := range []int{101, 99} {
		run := b.attempt("standard", fmt.Sprintf(`write_file {"path": "f%d", "content": "x"}`, days)).ID
		for _, table := range []string{"policy_audit", "undo_files", "usage_requests"} {
			testkit.Must(b.DB.Exec(t.Context(), `UPDATE `+table+` SET created_at = $1 WHERE run_id = $2`, store.Time{Time: time.Now().AddDate(0, 0, -days)}, run))
		}
		runs = append(runs, run)
	}
	testkit.Check(t, b.DB.SetMetadata(t.Context(), "pruned", "yesterday"))
	b.attempt("standard")
	for i, run := range runs {
		_, err := b.Undo(t.Context(), run, false)
		testkit.Equal(t, []bool{err == nil, len(testkit.Must(b.Policy.Trail(t.Context(), run, 0))) > 0}, []bool{i == 1, i == 1})
	}
	testkit.Equal(t, testkit.Must(b.Usage.OfRuns(t.Context(), runs)).Requests, 4)
}
