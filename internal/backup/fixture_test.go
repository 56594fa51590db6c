package backup

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/usage"
)

var update = flag.Bool("update", false, "write testdata/unreleased again")

// TestFixtures restores the backup of every release, and that of the tables as they are now.
func TestFixtures(t *testing.T) {
	if *update {
		writeFixture(t, "testdata/unreleased")
	}
	checkFixtures(t, func(string) string { return "" })
}

func writeFixture(t *testing.T, dir string) {
	b := newWorld(t).bot("fixture", "")
	b.populate()
	tables := dumpAll(t, b.open().DB)
	for name, table := range tables {
		if len(table.Rows) == 0 && !strings.HasPrefix(name, "fleet_") { // a restore empties those
			t.Fatalf("populate leaves %s empty; have it use that feature", name)
		}
	}
	delete(tables, "schema_migrations") // which grows
	testkit.WriteFile(t, dir+"/rows.json", string(testkit.Must(json.MarshalIndent(tables, "", " ")))+"\n")
	testkit.Must(Create(t.Context(), b.Home, dir+"/backup.tar.gz", Options{Force: true, Version: "fixture"}))
}

func checkFixtures(t *testing.T, database func(name string) string) {
	dirs := testkit.Must(filepath.Glob("testdata/*"))
	testkit.Equal(t, slices.Contains(dirs, "testdata/unreleased"), true)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			b := newWorld(t).bot("restored", database(filepath.Base(dir)))
			var want map[string]table
			testkit.Check(t, json.Unmarshal([]byte(testkit.ReadFile(t, dir+"/rows.json")), &want))
			if _, err := b.tryRestore(dir+"/backup.tar.gz", RestoreOptions{Resume: true}); err != nil {
				t.Fatalf("%v\nIf a migration that is not released has changed, run go test ./internal/backup -run Fixture -update", err)
			}
			for name, table := range want {
				testkit.Equal(t, dump(t, b.open().DB, name, table.Columns), table)
			}
			for name := range dumpAll(t, b.open().DB) {
				if _, ok := want[name]; !ok && name != "schema_migrations" && filepath.Base(dir) == "unreleased" {
					t.Errorf("the fixture lacks %s; fill it in populate, and run this test with -update", name)
				}
			}
			b.checkPopulated()
		})
	}
}

// populate uses every feature that has a table.
func (b *bot) populate() {
	t, ctx := b.t, b.t.Context()
	work, elsewhere := testkit.Must(filepath.EvalSymlinks(t.TempDir())), testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	b.write("mcp_servers.yaml", fmt.Sprintf("servers: {desk: {command: %q, args: [desk, %q]}}", testkit.Must(os.Executable()), elsewhere))
	b.write("skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets\n---\nSay hello.\n")
	b.write(action.BookFile, `{"actions": [{"name": "water", "prompt": "Water the plants", "reminder": true, "trigger": {"type": "webhook"}}]}`)
	a := b.open()

	testkit.WriteFile(t, work+"/plan.md", "the old plan")
	b.api.Follow(testkit.Steps(
		testkit.Use("read_file", `{"path": "plan.md"}`),
		testkit.Use("write_file", `{"path": "plan.md", "content": "Lyon, 東京"}`),
		testkit.Use("write_file", fmt.Sprintf(`{"path": %q, "content": "x"}`, elsewhere+"/notes.md")),
		testkit.Say("The trip is planned")))
	b.ask(ctx, "trip", "Plan the trip", session.Options{Workspace: work})
	question := testkit.Must(a.Sessions.Inbox(ctx))[0]
	trip := a.Answer(ctx, question.ID, "", access.Answer{Always: true}, nobody{})
	testkit.Check(t, trip.Err)

	b.api.Follow(testkit.Steps(testkit.Use("write_report", `{"name": "news", "content": "Nothing new"}`), testkit.Say("Written")))
	testkit.Check(t, b.ask(ctx, "news", "Sum up this mail", session.Options{Workspace: work, Outside: true}).Err)
	testkit.Check(t, os.Remove(b.Path("mcp_servers.yaml")))

	shelf, _ := skills.Open(b.Home, a.DB, slog.New(slog.DiscardHandler), nil)
	for len(testkit.Must(shelf.Stats(ctx))) == 0 || testkit.Must(shelf.Stats(ctx))[0].Uses == 0 { // a busy machine may skip a count
		_, _, ok, err := shelf.Invoke(ctx, "/greet")
		if !ok || err != nil {
			t.Fatal(ok, err)
		}
	}

	testkit.Must(a.Memory.Add(ctx, memory.Fact{Type: "pet", Key: "rex", Text: "Rex is a young dog", ValidFrom: time.Now().AddDate(-3, 0, 0)}))
	testkit.Must(a.Memory.Add(ctx, memory.Fact{
		Type: "pet", Key: "rex", Text: "Rex is a grown dog", Tags: []string{"family"}, Confidence: 0.9, Source: memory.Source{Kind: memory.FromTool, Run: trip.Run},
	}))
	testkit.Must(a.Memory.Import(ctx, "facts", strings.NewReader(`{"kind": "fact", "type": "thing", "key": "estate", "text": "The estate car is green"}`)))
	testkit.Check(t, a.Memory.Link(ctx, "pet:rex", "rides_in", "thing:estate", memory.Source{}))
	testkit.Check(t, a.Memory.AddTurns(ctx, memory.Turn{ID: "1", Conversation: "garden", Speaker: "user", Text: "The tomatoes are ripe"}))
	testkit.Check(t, a.Memory.Index.Embed(ctx, nil))
	for len(dump(t, a.DB, "memory_uses", nil).Rows) == 0 { // it is counted in the background
		testkit.Must(a.Memory.Search(ctx, recall.Query{Text: "Rex"}))
	}

	testkit.Check(t, a.DB.Write(ctx, func(tx *sql.Tx) error {
		return usage.Adopt(ctx, tx, usage.Past{Time: time.Now(), Purpose: "import", Model: "old", Requests: []steward.Usage{{Input: 9}}, Billed: 0.25})
	}))
	testkit.Check(t, a.Goals.Record(ctx, goal.Cycle{Goal: "fit", Script: "/srv/fit.awl", Run: trip.Run, Reason: "not yet"}))
	testkit.Must(a.Schedule.FireNow(ctx, testkit.Must(a.Actions.Get("water"))))
	testkit.Check(t, a.Schedule.Agenda.Accept(ctx, event.Event{ID: "ring"}, []string{"water"}))
	testkit.Check(t, a.Outbox.Post(ctx, notify.Notification{Title: "Rain", Message: "at noon", Channels: []string{"file"}}))
	testkit.Check(t, a.DB.SetMetadata(ctx, "port", "8765"))
}

// checkPopulated reads back what populate has stored. It must suit every fixture, and more that a test has added.
func (b *bot) checkPopulated() {
	t, ctx, a := b.t, b.t.Context(), b.open()
	run := testkit.Must(a.Reports(ctx, session.Filter{Session: "trip"}))[0]
	testkit.Equal(t, []any{run.Status, run.Answer, run.Requests, run.Usage.Input > 0}, []any{session.Done, "The trip is planned", 4, true})
	testkit.Equal(t, len(testkit.Must(a.Sessions.Search(ctx, "trip", "trip", 10))), 2)
	testkit.Equal(t, testkit.Must(a.Usage.Since(ctx, time.Time{})).Requests >= 7, true)
	testkit.Equal(t, len(testkit.Must(a.Policy.Trail(ctx, run.ID, 100))) >= 3, true)
	testkit.Equal(t, len(testkit.Must(a.Policy.Grants(ctx))) > 0, true)
	testkit.Contains(t, strings.Join(testkit.Must(a.Changes.Paths(ctx, run.ID)), " "), "plan.md")

	reports := &report.Store{Home: b.Home, DB: a.DB}
	text, outside, err := reports.Snapshot(ctx, testkit.Must(reports.List())[0].Report)
	testkit.Check(t, err)
	testkit.Equal(t, []any{strings.TrimSpace(text), outside}, []any{"Nothing new", true})
	shelf, _ := skills.Open(b.Home, a.DB, slog.New(slog.DiscardHandler), nil)
	testkit.Equal(t, testkit.Must(shelf.Stats(ctx))[0].Uses > 0, true)

	// The last two share no word with what they find.
	for query, want := range map[string]string{"tomato": "The tomatoes are ripe", "puppy": "Rex is a grown dog", "van": "The estate car is green"} {
		found := testkit.Must(a.Memory.Search(ctx, recall.Query{Text: query, K: 1}))
		if len(found) != 1 || found[0].Text != want {
			t.Errorf("%q finds %v, want %q", query, found, want)
		}
	}
	testkit.Equal(t, slices.ContainsFunc(testkit.Must(a.Memory.History(ctx, "pet:rex")), func(it memory.Item) bool { return it.Text == "Rex is a young dog" }), true)
	testkit.Equal(t, testkit.Must(a.Memory.Linked(ctx, "pet:rex"))[0].Key, "estate")

	testkit.Equal(t, testkit.Must(a.Goals.Get(ctx, "fit")).Reason, "not yet")
	firings := testkit.Must(a.Schedule.Agenda.Firings(ctx, "water", 10))
	testkit.Equal(t, slices.ContainsFunc(firings, func(f agenda.Firing) bool { return f.Result == "Water the plants" }), true)
	news := testkit.Must(a.Outbox.After(ctx, 0, 10))
	rain := news[slices.IndexFunc(news, func(n notify.Notification) bool { return n.Title == "Rain" })]
	testkit.Equal(t, testkit.Must(a.Outbox.Deliveries(ctx, rain.Seq))[0].Channel, "file")
	testkit.Equal(t, testkit.Must(a.DB.Metadata(ctx, "port")), "8765")

	b.api.Follow(testkit.Steps(testkit.Say("Gladly")))
	testkit.Check(t, b.ask(ctx, "trip", "Thanks", session.Options{Workspace: t.TempDir()}).Err)
	testkit.Contains(t, b.api.Last().Body, "The trip is planned")
}
