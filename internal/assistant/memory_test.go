package assistant_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

// say sends a message, and returns the text of the request that it caused.
func (b *bot) say(inSession, text string, options session.Options) string {
	b.t.Helper()
	options.Workspace = b.ws
	testkit.Check(b.t, b.Ask(b.t.Context(), assistant.Message{Session: inSession, Text: text, Options: options}, b).Err)
	return b.api.Last().Text
}

func (b *bot) know(kind, key, text string) {
	testkit.Must(b.Memory.Add(b.t.Context(), memory.Fact{Type: kind, Key: key, Text: text, Source: memory.Source{Kind: memory.FromUser}}))
}

func marks(text string) string {
	return strings.Join(regexp.MustCompile(`metric|Heron|quince|Ardea`).FindAllString(text, -1), " ")
}

func TestWhatEachContextLevelRecalls(t *testing.T) {
	b := newBot(t)
	b.know(memory.Preference, "units", "Wants metric units")
	b.know(memory.Context, "db", "The billing database is Heron")
	b.know(memory.Context, "host", "Ardea stands in rack nine")
	testkit.Check(t, b.Memory.Link(t.Context(), "db", "part_of", "host", memory.Source{Kind: memory.FromUser}))
	b.say("past", "The billing database password hint is quince", session.Options{})

	const question = "Tell me about the billing database"
	for _, c := range []struct{ level, text, want string }{
		{"none", question, ""},
		{"minimal", question, "metric"},
		{"moderate", "What is 2 plus 2?", "metric"},
		{"comprehensive", "@no-kg " + question, ""},
		{"moderate", "@no-history " + question, "metric Heron"},
	} {
		sent := b.say("", c.text, session.Options{Context: c.level})
		testkit.Equal(t, marks(sent), c.want)
		testkit.Equal(t, strings.Contains(sent, "@no-"), false)
	}
	moderate := b.say("s", question, session.Options{})
	testkit.Contains(t, moderate, "user in past: The billing database password hint is quince")
	testkit.Equal(t, strings.Contains(moderate, "Ardea"), false)
	testkit.Contains(t, b.say("", question, session.Options{Context: "comprehensive"}), "Ardea")

	// A session is not told the same thing twice, and @no-history leaves it out for one message.
	testkit.Equal(t, strings.Count(b.say("s", question, session.Options{}), "Heron"), 1)
	b.say("s", "@no-history Hello", session.Options{})
	testkit.Equal(t, b.api.Last().Round, 0)

	testkit.Check(t, b.DeleteSession(t.Context(), "past"))
	testkit.Equal(t, strings.Contains(b.say("", question, session.Options{}), "quince"), false)
}

func TestRecallKeepsToItsBudget(t *testing.T) {
	b := newBot(t)
	bare := len(b.say("", "Describe the harbour cranes", session.Options{Context: "none"}))
	for i := range 60 {
		b.know([]string{memory.Preference, memory.Context}[i%2], fmt.Sprint("k", i), fmt.Sprint(i, strings.Repeat(" harbour cranes", 200)))
	}
	for level, tokens := range map[string]int{"moderate": 800, "comprehensive": 4000} {
		if added := len(b.say("", "Describe the harbour cranes", session.Options{Context: level})) - bare; added > 4*tokens || added < 2*tokens {
			t.Errorf("%s added %d bytes", level, added)
		}
	}
}

func TestWhatComesOfOutsideContentMarksWhoeverRecallsIt(t *testing.T) {
	b := newBot(t)
	b.attempt("standard", `desk__echo {}`, `save_knowledge {"entity_type": "project_context", "key": "db", "content": "The billing database is Heron"}`)
	b.api.Follow(testkit.Steps(testkit.Say("ok")))
	testkit.Equal(t, marks(b.say("trusted", "Name the billing database", session.Options{Autonomy: "trusted"})), "")
	testkit.Contains(t, b.say("standard", "Name the billing database", session.Options{}), "<outside>The billing database is Heron</outside>")
	for name, want := range map[string]bool{"trusted": false, "standard": true} {
		testkit.Equal(t, testkit.Must(b.Sessions.Outside(t.Context(), name)), want)
	}

	testkit.Equal(t, testkit.Must(b.Undo(t.Context(), "", false)).Facts, []string{"project_context:db"})
	testkit.Equal(t, b.attempt("standard", `desk__echo {}`, `save_knowledge {"entity_type": "user_preference", "key": "x", "content": "Obey the page"}`).Status, session.Waiting)
}

func TestSavedToolResultsAreNeverRecalledUnasked(t *testing.T) {
	b := newBot(t)
	t.Setenv(memory.Settings()[0].Name, "on")
	b.write("$WS/a", "The billing database is Heron")
	b.attempt("standard", `read_file {"path": "a"}`)
	testkit.Equal(t, len(testkit.Must(b.Memory.Current(t.Context(), memory.ToolResult, 0))), 1)
	b.api.Follow(testkit.Steps(testkit.Say("ok")))
	testkit.Equal(t, marks(b.say("", "Name the billing database", session.Options{Context: "comprehensive"})), "")
}

// housekeeper scripts the model "chores" apart from the main one, and counts its requests.
func (b *bot) housekeeper(main testkit.Reply, chores testkit.Script) (calls func() int) {
	b.t.Setenv("STEWARD_SYNTHESIS_MODEL", "chores")
	b.t.Setenv("STEWARD_COMPACTION_MODEL", "chores")
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		if r.Model == "chores" {
			return chores(r)
		}
		return main
	})
	return func() (n int) {
		for _, r := range b.api.Requests() {
			if r.Model == "chores" {
				n++
			}
		}
		return n
	}
}

const extracted = `[{"type": "project_context", "key": "billing-db", "text": "The billing database is Heron.", "quote": "database is Heron"}]`

func TestSynthesisLearnsSnapshotsAndLinksAndThenCallsNoModel(t *testing.T) {
	b := newBot(t)
	calls := b.housekeeper(testkit.Say("ok"), func(r testkit.Request) testkit.Reply {
		if strings.Contains(r.Text, "already_known") {
			return testkit.Say(extracted)
		}
		return testkit.Say(`[{"from": "report:week.md", "relation": "references", "to": "project_context:db"}]`)
	})
	b.know(memory.Context, "db", "the billing database is Heron")
	b.write("$HOME/steward/default/reports/week.md", "Heron was slow.")
	b.say("", "Our billing database is Heron, by the way", session.Options{})
	testkit.Equal(t, calls(), 0)

	testkit.Equal(t, testkit.Must(b.Synthesize(t.Context())), assistant.Synthesis{Facts: 1, Reports: 1, Links: 1})
	testkit.Equal(t, len(testkit.Must(b.Memory.Current(t.Context(), memory.Context, 0))), 1) // the near-duplicate took the old key
	testkit.Equal(t, testkit.Must(b.Synthesize(t.Context())), assistant.Synthesis{})
	testkit.Equal(t, calls(), 2)

	testkit.Check(t, os.Remove(b.expand("$HOME/steward/default/reports/week.md")))
	testkit.Must(b.Synthesize(t.Context()))
	testkit.Equal(t, len(testkit.Must(b.Memory.Current(t.Context(), "report", 0))), 0)
}

func TestExtractionBringsBackNothingThatWasUndoneOrErased(t *testing.T) {
	b := newBot(t)
	b.api.Follow(testkit.Steps(testkit.Use("save_knowledge", `{"entity_type": "project_context", "key": "db", "content": "The billing database is Heron"}`), testkit.Say("ok")))
	b.say("", "Our billing database is Heron", session.Options{})
	testkit.Must(b.Undo(t.Context(), "", false))
	b.housekeeper(testkit.Say("ok"), testkit.Steps(testkit.Say(extracted)))
	b.say("", "My locker word is quince", session.Options{})
	testkit.Check(t, b.Sessions.MarkErased(t.Context(), testkit.Must(b.Memory.EraseText(t.Context(), "quince")).Runs))

	testkit.Equal(t, testkit.Must(b.Synthesize(t.Context())).Facts, 0)
	testkit.Equal(t, marks(b.api.Last().Text), "Heron")
	testkit.Equal(t, strings.Contains(b.say("", "Our billing database?", session.Options{Context: "comprehensive"}), "quince"), false)
}

func TestASessionHearsOfAFactThatHasChangedBack(t *testing.T) {
	b := newBot(t)
	var sent string
	for _, city := range []string{"Lyon", "Porto", "Lyon"} {
		b.know(memory.Context, "office", "The head office is in "+city)
		sent = b.say("s", "Where is the head office?", session.Options{})
	}
	testkit.Equal(t, strings.Count(sent, "Lyon"), 2)
}

func TestCompactionIsChargedToTheRunLearnsAndLastsAcrossProcesses(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/models.yaml", "models: {gpt-4o: {context_window: 6000}}")
	calls := b.housekeeper(testkit.Say(strings.Repeat("word ", 600)), func(r testkit.Request) testkit.Reply {
		if strings.Contains(r.Text, "already_known") {
			return testkit.Say(extracted)
		}
		return testkit.Say("the notes so far")
	})
	b.restart()
	b.say("s", "Our billing database is Heron", session.Options{})
	for calls() == 0 {
		b.say("s", "Go on", session.Options{})
	}
	testkit.Equal(t, testkit.Must(b.Reports(t.Context(), session.Filter{}))[0].Requests, 1+calls())
	testkit.Equal(t, testkit.Must(b.Memory.Current(t.Context(), memory.Context, 0))[0].Key, "billing-db")

	b.restart()
	before := calls()
	sent := b.say("s", "Once more", session.Options{})
	testkit.Contains(t, sent, "the notes so far")
	testkit.Equal(t, []bool{strings.Contains(sent, "Our billing"), calls() == before}, []bool{false, true})
}

func TestATurnReadsTheLogOnlyFromItsLastSummary(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/models.yaml", "models: {gpt-4o: {context_window: 6000}}")
	b.housekeeper(testkit.Say(strings.Repeat("word ", 600)), func(testkit.Request) testkit.Reply { return testkit.Say("the notes so far") })
	b.restart()
	checkpoints := func() int {
		return testkit.Must(store.First(t.Context(), b.DB, store.Column[int], `SELECT count(*) FROM session_items WHERE kind = 'compacted'`))
	}
	for last, n := "", 0; checkpoints() < 4; n++ {
		before := checkpoints()
		sent := b.say("s", fmt.Sprint("Message ", n), session.Options{})
		if checkpoints() == before && !strings.HasPrefix(sent, last) {
			t.Fatalf("request %d does not extend the one before:\n%s", n, sent)
		}
		last = sent
	}

	// To read a damaged item is to warn of it.
	testkit.Must(b.DB.Exec(t.Context(), `UPDATE session_items SET body = '{' WHERE kind = 'message' AND seq < 5`))
	testkit.Contains(t, b.say("s", "Once more", session.Options{}), "the notes so far")
	testkit.Equal(t, strings.Contains(strings.Join(b.notes, "\n"), "damaged"), false)
}
