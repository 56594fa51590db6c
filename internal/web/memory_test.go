package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
)

// remember imports a team's memory. In it, the office moved in June 2024, which was learnt that September.
func (s *site) remember(run string) {
	s.t.Helper()
	var lines strings.Builder
	version := func(fields, from, to, learnt, withdrawn string) {
		fmt.Fprintf(&lines, `{%s, "valid_from": %q, "valid_to": %q, "time": %[4]q, "tx_from": %[4]q, "tx_to": %q}`+"\n", fields, from, to, learnt, withdrawn)
	}
	fact := func(entity, text string) string {
		kind, key, _ := strings.Cut(entity, ":")
		return fmt.Sprintf(`"type": %q, "key": %q, "text": %q, "origin": {"kind": "extraction", "run": %q}`, kind, key, text, run)
	}
	version(fact("place:office", "The office is in Lyon"), "2020-01-01", "", "2023-02-01", "2024-09-10")
	version(fact("place:office", "The office is in Lyon"), "2020-01-01", "2024-06-01", "2024-09-10", "")
	version(fact("place:office", "The office is in Porto")+`, "tags": ["work"]`, "2024-06-01", "", "2024-09-10", "")
	version(fact("project_context:freeze", "No deploys until the audit is over"), "2024-01-08", "2024-03-01", "2024-01-08", "")
	for i, row := range [][4]string{ // an entity, its text, and its link
		{"project_context:checkout", "Checkout runs on Kubernetes in eu-west, with six replicas", "blocked_by", "project_context:freeze"},
		{"project_context:orders-db", "Orders are kept in PostgreSQL 16", "part_of", "project_context:checkout"},
		{"decision_rationale:why-postgres", "Chosen for its transactions; the team already runs it", "supports", "project_context:orders-db"},
		{"lesson_learned:pool-size", "More than 40 connections slow the database down", "relates_to", "project_context:orders-db"},
		{"lesson_learned:sale-outage", "The outage of the spring sale came from a full connection pool", "caused_by", "lesson_learned:pool-size"},
		{"project_context:payments", "Payments go through an outside provider, with a 30 s timeout", "part_of", "project_context:checkout"},
		{"project_context:on-call", "The platform team is on call for checkout", "references", "project_context:checkout"},
		{"user_preference:commute", "Cycles to work, so no meetings before 9:30", "relates_to", "place:office"},
		{"user_preference:units", "Prefers metric units"},
		{"user_preference:summaries", "Wants summaries as three bullet points"},
	} {
		day := fmt.Sprintf("2023-%02d-15", i+2)
		if version(fact(row[0], row[1]), day, "", day, ""); row[2] != "" {
			version(fmt.Sprintf(`"from": %q, "relation": %q, "to": %q`, row[0], row[2], row[3]), day, "", day, "")
		}
	}
	testkit.Must(s.Memory.Import(s.t.Context(), "memory", strings.NewReader(lines.String())))
}

// shows checks that a page has some texts, and lacks those that start with "!".
func (s *site) shows(path string, texts ...string) {
	s.t.Helper()
	status, body := s.get(path)
	testkit.Equal(s.t, status, http.StatusOK)
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(body, text) == unwanted {
			s.t.Errorf("%s: holds %q is %t", path, text, unwanted)
		}
	}
}

func TestMemoryIsSearchedAndNotCountedAsUsed(t *testing.T) {
	s := newSite(t)
	s.shows("/memory", "No facts yet")
	s.shows("/memory/graph", "Nothing to draw yet")
	s.remember("r1")
	testkit.Check(t, s.Memory.AddTurns(t.Context(), memory.Turn{ID: "1", Conversation: "c", Speaker: "user", Text: "Is the office open?"}))

	s.shows("/memory", "Porto", "metric", "!Lyon", "!office open")
	s.shows("/memory?q=office", "Porto", "office open", "!Lyon", "!metric")
	s.shows("/memory?q=office&past=1", "Lyon", "no longer true", "no longer believed")
	s.shows("/memory?type=user_preference", "metric", "!Porto")
	s.shows("/memory?type=:turns", "office open", "!Porto")
	s.shows("/memory/graph?q=Lyon", "Porto", "Cycles to work", "!metric")
	s.shows("/memory/fact?id=office", "Porto", "Lyon", `href="/runs/r1"`, "commute")
	testkit.Equal(t, len(testkit.Must(s.Memory.Health(t.Context(), 1, time.Hour)).MostUsed), 0)

	for i := range 30 {
		testkit.Must(s.Memory.Add(t.Context(), memory.Fact{Type: "note", Key: fmt.Sprint(i), Text: "Filler"}))
	}
	s.shows("/memory", "?page=2", "!Porto")
	s.shows("/memory?page=2", "Porto", "!Filler", "!?page=3")
}

func TestBadAddressesOfMemoryReportsAndUsage(t *testing.T) {
	s := newSite(t)
	for path, want := range map[string]int{
		"/memory/fact?id=none": 404, "/memory/fact": 404, "/memory/graph?id=none": 404, "/memory/graph?true_at=soon": 400,
		"/memory?page=0": 400, "/memory?page=99999999999": 400, "/memory?page=9999": 200,
		"/reports/none.md": 404, "/reports/..%2Fstate.db": 404, "/reports/none.md/download": 404, "/usage?days=8": 400,
	} {
		if status, _ := s.get(path); status != want {
			t.Errorf("%s: got %d, want %d", path, status, want)
		}
	}
}

func TestAFactIsCorrectedAndExpired(t *testing.T) {
	s := newSite(t)
	s.remember("")
	office := func() memory.Item { return testkit.Must(s.Memory.Entity(t.Context(), "office")).Fact }
	send := func(path string, want int, fields ...string) string {
		t.Helper()
		status, body := s.post(path, fields...)
		testkit.Equal(t, status, want)
		return body
	}
	timeline := func() (parts []string) {
		for _, v := range memory.Beliefs(testkit.Must(s.Memory.History(t.Context(), "office")), 1)[0].Timeline {
			parts = append(parts, v.Text+" "+v.Validity())
		}
		return parts[1:] // after Lyon
	}

	porto := office()
	send("/memory/correct", 200, "version", porto.ID, "text", "Braga", "how", "wrong", "since", "2025-01-01")
	testkit.Equal(t, timeline(), []string{"Braga from 2024-06-01"})
	testkit.Equal(t, []string{office().Tags[0], office().Source.Kind}, []string{"work", "user"})
	send("/memory/correct", 200, "version", office().ID, "text", "Braga", "since", "2024-05-01")
	testkit.Equal(t, timeline(), []string{"Braga from 2024-05-01"})
	testkit.Contains(t, send("/memory/correct", 422, "version", porto.ID, "text", "Faro"), "changed meanwhile")
	testkit.Contains(t, send("/memory/correct", 422, "version", office().ID, "text", " "), "empty")

	send("/memory/correct", 200, "version", office().ID, "text", "Faro", "how", "changed", "since", "2025-01-01T00:00")
	send("/memory/expire", 200, "id", "place:office", "at", "2025-03-01")
	testkit.Equal(t, timeline(), []string{"Braga 2024-05-01 to 2025-01-01", "Faro 2025-01-01 to 2025-03-01"})
	send("/memory/expire", 422, "id", "place:office")
	send("/memory/expire", 200, "id", "place:office", "how", "retract", "from", "2025-01-01")
	testkit.Equal(t, timeline(), []string{"Braga 2024-05-01 to 2025-01-01"})
}
