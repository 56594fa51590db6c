package memory_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

const secret = "sk-not-for-memory"

var user = memory.Source{Kind: memory.FromUser}

type fixture struct {
	*memory.Memory
	t testing.TB
}

func setUp(t *testing.T) fixture {
	testkit.Isolate(t, nil)
	return open(t)
}

func open(t testing.TB) fixture {
	h := testkit.Must(home.Open(""))
	h.Secrets.Add(secret)
	db := testkit.Must(store.Open(t.Context(), testkit.Database(h.Path("state.db")), recall.Schema, memory.Schema))
	index := recall.New(h, db, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { index.Close(); db.Close() })
	return fixture{&memory.Memory{Home: h, DB: db, Index: index}, t}
}

func year(n int) time.Time { return time.Date(n, 1, 1, 0, 0, 0, 0, time.UTC) }

func (f fixture) add(key, text string, from time.Time) memory.Item {
	return testkit.Must(f.Add(f.t.Context(), memory.Fact{Type: memory.Context, Key: key, Text: text, ValidFrom: from, Source: user}))
}

func (f fixture) current() string { return texts(testkit.Must(f.Current(f.t.Context(), "", 0))) }

func (f fixture) export() string {
	var out strings.Builder
	testkit.Check(f.t, f.Export(f.t.Context(), &out))
	return out.String()
}

func (f fixture) load(text string) (memory.Imported, error) {
	return f.Import(f.t.Context(), "in.jsonl", strings.NewReader(text))
}

func texts(items []memory.Item) string {
	var all []string
	for _, it := range items {
		all = append(all, it.Text)
	}
	return strings.Join(all, ", ")
}

var now time.Time // the zero time, which stands for it

func TestRepeatingAddsNoVersion(t *testing.T) {
	f := setUp(t)
	first := f.add("gym", "Opens at six", year(2020))
	testkit.Equal(t, f.add("gym", " Opens at six\n", now), first)

	testkit.Must(f.Expire(t.Context(), "gym", now, user))
	f.add("gym", "Opens at six", year(2020))
	testkit.Equal(t, f.current(), "Opens at six")
}

func TestSecretsAreMasked(t *testing.T) {
	f := setUp(t)
	testkit.Must(f.Add(t.Context(), memory.Fact{Type: "note", Key: secret, Text: "It is " + secret, Tags: []string{secret}, Data: `["` + secret + `"]`}))
	testkit.Check(t, f.AddTurns(t.Context(), memory.Turn{ID: "1", Conversation: "a", Text: secret}))
	testkit.Check(t, f.SaveToolResult(t.Context(), "env", []byte(`{"a":"`+secret+`"}`), secret, user))
	if dump := f.export(); strings.Contains(dump, secret) {
		t.Errorf("the secret is in %s", dump)
	}
}

func TestLinks(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.add("db", "Heron", now)
	f.add("billing", "Monthly", now)
	for range 2 {
		testkit.Check(t, f.Link(ctx, "db", "part_of", "project_context:billing", user))
	}
	f.add("db", "Egret", now)
	testkit.Equal(t, texts(testkit.Must(f.Linked(ctx, "billing"))), "Egret")
	testkit.Equal(t, texts(testkit.Must(f.Linked(ctx, "db"))), "Monthly")
	testkit.Fails(t, f.Link(ctx, "db", "part_of", "nothing", user), "not in memory")
	testkit.Fails(t, f.Link(ctx, "db", "part_of", "db", user), "itself")

	testkit.Check(t, f.Unlink(ctx, "db", "part_of", "billing", user))
	testkit.Equal(t, texts(testkit.Must(f.Linked(ctx, "db"))), "")

	testkit.Must(f.Add(ctx, memory.Fact{Type: memory.Lesson, Key: "db", Text: "Back it up"}))
	testkit.Fails(t, f.Link(ctx, "db", "part_of", "billing", user), "lesson_learned:db or project_context:db")
}

func TestTurns(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	turn := memory.Turn{ID: "1", Conversation: "a", Speaker: "Ana", Text: "I bought a canoe", Time: year(2020)}
	other := turn
	other.Conversation = "b"
	testkit.Check(t, f.AddTurns(ctx, turn, other, turn))
	testkit.Equal(t, len(testkit.Must(f.Search(ctx, recall.Query{Text: "canoe"}))), 2)

	testkit.Check(t, f.ForgetConversation(ctx, "a"))
	found := testkit.Must(f.Search(ctx, recall.Query{Text: "canoe"}))
	if len(found) != 1 || found[0].Name() != "b/1" {
		t.Errorf("found %v, want only b/1", found)
	}
}

func TestToolResultsAreFoundOnlyOnRequest(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	source := memory.Source{Kind: memory.FromTool, Run: "r"}
	testkit.Check(t, f.SaveToolResult(ctx, "weather", []byte(`{"a":1,"b":2}`), "drizzle", source))
	testkit.Check(t, f.SaveToolResult(ctx, "weather", []byte(`{"b":2, "a":1}`), "sleet", source))
	testkit.Equal(t, f.current(), "")
	testkit.Equal(t, texts(testkit.Must(f.Search(ctx, recall.Query{Text: "weather"}))), "")
	testkit.Equal(t, texts(testkit.Must(f.Search(ctx, recall.Query{Text: "weather", Type: memory.ToolResult}))), "weather {\"a\":1,\"b\":2}\nsleet")
	testkit.Equal(t, f.lastChange(), "")
}

func TestConcurrentAddsLeaveOneCurrentVersion(t *testing.T) {
	f := setUp(t)
	var writers sync.WaitGroup
	for i, process := range []fixture{f, open(t)} {
		writers.Go(func() {
			for j := range 20 {
				process.add("k", fmt.Sprint(i, j), now)
			}
		})
	}
	writers.Wait()
	testkit.Equal(t, len(testkit.Must(f.Current(t.Context(), "", 0))), 1)
	testkit.Equal(t, len(testkit.Must(f.Changes(t.Context(), "", year(2000)))), 40)
}

func TestEraseLeavesNoBytes(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.add("other", "Stays", now)
	testkit.Must(f.load(`{"type":"project_context","key":"quokka","text":"The word is xylqz"}`))
	f.call(&session{}, "r", "save_knowledge", `{"entity_type":"project_context","key":"quokka","content":"The word is vwqpt"}`)
	f.call(&session{}, "r", "link_knowledge", `{"from":"other","relation":"supports","to":"quokka"}`)
	testkit.Check(t, f.AddTurns(ctx, memory.Turn{ID: "1", Conversation: "a", Text: "I said Xylqz"}))
	testkit.Must(f.Search(ctx, recall.Query{Text: "word"}))

	e := testkit.Must(f.EraseText(ctx, "XYLQZ"))
	testkit.Equal(t, []int{e.Versions, e.Links, e.Turns}, []int{3, 1, 1})
	testkit.Equal(t, e.RemainsIn([]byte(`{"a":[{"b":"so \u0058ylqz"}]}`)), true)
	testkit.Equal(t, f.current(), "Stays")
	for _, path := range testkit.Must(filepath.Glob(f.Home.Path("state.db*"))) {
		for _, word := range []string{"xylqz", "vwqpt", "quokka"} {
			if bytes.Contains(bytes.ToLower(testkit.Must(os.ReadFile(path))), []byte(word)) {
				t.Errorf("%s still holds %q", filepath.Base(path), word)
			}
		}
	}
}
