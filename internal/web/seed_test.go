package web_test

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

const triageScript = `@start
  @task list_tickets
    Goal: List the open tickets.
    Expose: tickets
  @end
  @if len(tickets) == 0
    @return null
  @end
  @loop tickets as ticket
    @task assign
      Goal: Find an owner for ${ticket}.
    @end
  @end
  @notify Triaged ${len(tickets)} tickets.
@end
`

// seeded names the runs of [site.seed].
type seeded struct{ done, failed, approval, question, workflow string }

// seed gives the home a morning's work: actions, runs that have ended, and three that wait.
func (s *site) seed() (runs seeded) {
	s.t.Helper()
	testkit.WriteFile(s.t, filepath.Join(s.ws, "deploy.yaml"), "service: checkout\nreplicas: 2\ntimeout: 30s\nregion: eu-west\n")
	testkit.WriteFile(s.t, filepath.Join(s.ws, "notes.md"), "- [ ] Renew the certificate\n- [x] Book the room\n")
	script := testkit.WriteFile(s.t, filepath.Join(s.ws, "triage.awl"), triageScript)
	s.addAction(`{"name": "morning-briefing", "prompt": "Sum up my calendar and open to-dos", "notify": true, "trigger": {"type": "schedule", "at": "7:45", "days": "weekdays"}}`)
	s.addAction(`{"name": "ticket-triage", "prompt": ` + string(testkit.Must(json.Marshal(script))) + `, "trigger": {"type": "cron", "expr": "0 9 * * 1"}}`)
	s.addAction(`{"name": "deploy-notes", "prompt": "Note what was deployed", "trigger": {"type": "webhook", "secret": "hush-hush-0451"}}`)
	s.addAction(`{"name": "water-plants", "prompt": "Water the plants", "reminder": true, "enabled": false, "trigger": {"type": "schedule", "at": "18:00", "days": "weekends"}}`)

	s.api.Follow(testkit.Steps(testkit.Reply{Text: "Two meetings today. The certificate is still to be renewed.", Input: 5200, Output: 240}))
	testkit.Check(s.t, s.RunAction(s.t.Context(), "morning-briefing", nobody{}).Err)
	// The daemon deals with the run's end once it has read the new actions.
	s.until("the briefing's notification", func() bool { return testkit.Must(s.Outbox.Latest(s.t.Context())) > 0 })
	runs.failed = s.ask("", "Check the status page for incidents", testkit.Reply{Status: 400, Text: "the model is not available in this region"})
	runs.done = s.ask("", "What is left on my list? Save it as todo.md",
		testkit.Reply{Text: "I will read your notes first.", Calls: []testkit.Call{{Name: "read_file", Args: `{"path": "notes.md"}`}}, Input: 2400, Output: 60},
		testkit.Use("write_file", `{"path": "todo.md", "content": "Renew the certificate\n"}`),
		testkit.Reply{Text: "One thing is left: **renew the certificate**. I saved it in `todo.md`.", Input: 2900, Output: 85})
	runs.approval = s.ask("conservative", "Give checkout more room before the sale",
		testkit.Use("read_file", `{"path": "deploy.yaml"}`),
		testkit.Use("write_file", `{"path": "deploy.yaml", "content": "service: checkout\nreplicas: 6\ntimeout: 30s\nregion: eu-west\n"}`), testkit.Say("Done."))
	runs.question = s.ask("", "Book a room for the review",
		testkit.Use("ask_user", `{"question": "Which day suits the review?", "choices": ["Tuesday", "Thursday"]}`), testkit.Say("Booked."))

	s.api.Follow(func(r testkit.Request) testkit.Reply {
		switch {
		case strings.Contains(r.Text, "owner for WEB-2") && r.Round == 0:
			return testkit.Use("ask_user", `{"question": "Which team should take WEB-2?"}`)
		case strings.Contains(r.Text, "List the open tickets"):
			return testkit.Use("finish_task", `{"status": "success", "values": {"tickets": ["WEB-1", "WEB-2"]}}`)
		}
		return testkit.Use("finish_task", `{"status": "success"}`)
	})
	runs.workflow = s.RunAction(s.t.Context(), "ticket-triage", nobody{}).Run
	for _, run := range []string{runs.approval, runs.question, runs.workflow} {
		s.reaches(run, session.Waiting)
	}
	return runs
}

func (s *site) addAction(text string) {
	s.t.Helper()
	_, _, err := s.Actions.Add(s.t.Context(), testkit.Must(action.Parse(json.RawMessage(text))))
	testkit.Check(s.t, err)
}
