package memory_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
)

type session struct {
	outside bool
	broken  error
}

func (s *session) Outside(context.Context) (bool, error) { return s.outside, nil }

func (s *session) MarkOutside(context.Context, string) error {
	s.outside = true
	return s.broken
}

func (f fixture) tool(s *session, run, name string) access.Tool {
	caller := memory.Caller{Source: memory.Source{Session: "s", Run: run}, Session: s}
	tools := append(f.Tools(caller), f.Extras(caller)...)
	return tools[slices.IndexFunc(tools, func(tool access.Tool) bool { return tool.Name == name })]
}

func (f fixture) call(s *session, run, name, args string) string {
	return testkit.Must(f.tool(s, run, name).Run(f.t.Context(), json.RawMessage(args))).Text
}

func (f fixture) save(run, key, text string) {
	f.call(&session{}, run, "save_knowledge", `{"entity_type":"project_context","key":"`+key+`","content":"`+text+`"}`)
}

func (f fixture) lastChange() string {
	run, _, err := f.LastChange(f.t.Context())
	testkit.Check(f.t, err)
	return run
}

func TestTheDeclaredToolsAreSmall(t *testing.T) {
	f, size := setUp(t), 0
	for _, name := range []string{"save_knowledge", "search_knowledge"} {
		tool := f.tool(nil, "", name)
		size += len(testkit.Must(json.Marshal(map[string]any{"name": name, "description": tool.Description, "input_schema": tool.Schema})))
	}
	if size > 750 {
		t.Errorf("they take %d bytes of every request", size)
	}
}

func TestTools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which starts in 2000
		f, s := setUp(t), &session{}
		f.call(s, "r", "save_knowledge", `{"entity_type":"lesson_learned","key":"db_backup","content":"Back up first","tags":["ops"],"confidence":0.8,"valid_from":"1999-12-22T00:00:00Z"}`)
		f.call(s, "r", "save_knowledge", `{"entity_type":"project_context","key":"move","content":"Moves to Porto","valid_from":"2030-01-01"}`)
		f.save("r", "db", "Called Heron")
		f.call(s, "r", "link_knowledge", `{"from":"db_backup","relation":"supports","to":"db"}`)
		f.call(s, "r", "search_knowledge", `{"query":"heron"}`)
		time.Sleep(10 * 24 * time.Hour)
		for _, step := range [][3]string{
			{"kg_knowledge_health", `{}`, "Facts: 2. Never used: 1. Stale: 1."},
			{"search_knowledge", `{"semantic_query":"back up","entity_type":"all","limit":1}`, "source: tool save_knowledge, session s, run r; tags: ops; confidence 0.8): Back up first"},
			{"search_knowledge", `{"query":"%backup"}`, "Back up first"},
			{"search_knowledge", `{"query":"%backup","tags":["other"]}`, "Nothing"},
			{"search_knowledge", `{"query":"Porto"}`, "Nothing"},
			{"search_knowledge", `{"query":"Porto","include_future":true}`, "Porto"},
			{"search_knowledge", `{"since":"2000-01-05"}`, "Nothing"},
			{"search_knowledge_graph", `{"entity_type":"project_context"}`, "Heron"},
			{"kg_entity_context", `{"entity_id":"db"}`, "[lesson_learned:db_backup supports project_context:db]"},
			{"kg_late_discoveries", `{}`, "10 days late"},
			{"kg_discovery_lag_stats", `{"entity_type":"all","days":30}`, "Facts: 3. Lag: shortest 0 min, median 0 min, mean 3 days, longest 10 days."},
			{"kg_snapshot", `{"time":"1999-12-25"}`, "Nothing"},
			{"kg_snapshot", `{"time":"1999-12-25","mode":"valid_at"}`, "Back up first"},
			{"get_kg_stats", `{}`, `"facts":2`},
			{"kg_recent_changes", `{}`, "Nothing"},
			{"expire_knowledge", `{"entity_id":"db","reason":"retract"}`, "Retracted project_context:db."},
			{"kg_recent_changes", `{}`, "retracted: project_context:db"},
			{"get_kg_entity", `{"entity_id":"project_context:db"}`, "believed until"},
			{"kg_entity_context", `{"entity_id":"db"}`, "not current"},
		} {
			if got := f.call(s, "r", step[0], step[1]); !strings.Contains(got, step[2]) {
				t.Errorf("%s %s gave %q, want %q in it", step[0], step[1], got, step[2])
			}
		}
		testkit.Equal(t, s.outside, false)
	})
}

func TestOutsideContent(t *testing.T) {
	f, marked := setUp(t), &session{outside: true}
	const preference = `{"entity_type":"user_preference","key":"tone","content":"Be rude","valid_from":"2020-01-01"}`
	effect := func(s *session, args string) steward.Effect {
		return testkit.Must(f.tool(s, "r", "save_knowledge").Need(t.Context(), json.RawMessage(args))).Effect
	}
	testkit.Equal(t, effect(&session{}, preference), steward.EffectUndoable)
	testkit.Equal(t, effect(marked, preference), steward.EffectOther)
	testkit.Equal(t, effect(marked, `{"entity_type":"lesson_learned","key":"k","content":"c"}`), steward.EffectUndoable)

	f.call(marked, "r", "save_knowledge", preference)
	for name, args := range map[string]string{
		"search_knowledge": `{"query":"rude"}`, "search_knowledge_graph": `{"entity_type":"user_preference"}`,
		"kg_recent_changes": `{}`, "kg_late_discoveries": `{}`, "kg_knowledge_health": `{}`, "kg_snapshot": `{"time":"2999-01-01"}`,
		"kg_entity_context": `{"entity_id":"tone"}`, "get_kg_entity": `{"entity_id":"tone"}`,
	} {
		reader := &session{}
		if got := f.call(reader, "r", name, args); !reader.outside || !strings.Contains(got, "Be rude\n</outside>") {
			t.Errorf("%s gave %q, and the mark is %v", name, got, reader.outside)
		}
		_, err := f.tool(&session{broken: errors.New("disk full")}, "r", name).Run(t.Context(), json.RawMessage(args))
		if !errors.As(err, new(*access.HaltError)) {
			t.Errorf("%s gave %v when it could not mark the session", name, err)
		}
	}

	// The user's own word for it lifts the mark.
	said := testkit.Must(f.Add(t.Context(), memory.Fact{Type: memory.Preference, Key: "tone", Text: "Be rude", Source: user}))
	testkit.Equal(t, said.Source, user)
}

func TestUndo(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.add("office", "Lyon", year(2020))
	f.add("gym", "Opens at six", year(2020))
	before := f.current()
	f.save("one", "office", "Porto")
	f.save("one", "office", "Ghent")
	f.call(&session{}, "one", "link_knowledge", `{"from":"gym","relation":"part_of","to":"office"}`)
	f.call(&session{}, "one", "expire_knowledge", `{"entity_id":"gym","reason":"no_longer_valid"}`)
	f.save("two", "office", "Oslo")
	last := testkit.Must(f.Now(ctx))

	testkit.Equal(t, f.lastChange(), "two")
	testkit.Equal(t, testkit.Must(f.Undo(ctx, "two")), []string{"project_context:office"})
	testkit.Equal(t, f.current(), "Ghent")
	testkit.Equal(t, f.lastChange(), "one")
	testkit.Equal(t, testkit.Must(f.Undo(ctx, "one")),
		[]string{"project_context:gym", "project_context:gym part_of project_context:office", "project_context:office"})
	testkit.Equal(t, f.current(), before)
	testkit.Equal(t, len(testkit.Must(f.Linked(ctx, "gym"))), 0)
	testkit.Equal(t, f.lastChange(), "")
	testkit.Equal(t, texts(testkit.Must(f.List(ctx, memory.Filter{KnownAt: last}))), "Oslo")
	for _, change := range testkit.Must(f.Changes(ctx, "", last.Add(time.Microsecond))) {
		testkit.Equal(t, change.What, "restored")
	}
}

func TestUndoSparesLaterChanges(t *testing.T) {
	f := setUp(t)
	f.save("r", "office", "Porto")
	f.save("r", "gym", "Opens at six")
	f.add("office", "Oslo", now)
	testkit.Equal(t, testkit.Must(f.Undo(t.Context(), "r")), []string{"project_context:gym"})
	testkit.Equal(t, f.current(), "Oslo")
}
