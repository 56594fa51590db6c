package web_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

func TestTheFormAddsEachKindOfTrigger(t *testing.T) {
	s := newSite(t)
	for want, fields := range map[string][]string{
		"07:45":       {"type", "schedule", "at", "7:45", "every", "left over from another type"},
		"17:00":       {"type", "interval_range", "every", "1h", "between", "9:00", "and", "17:00", "days", "weekdays"},
		"1 January":   {"type", "cron", "expr", "0 9 1 1 *", "timezone", "Europe/Berlin"},
		"14:30":       {"type", "once", "once", "next friday 14:30"},
		"~/in":        {"type", "file", "path", "~/in"},
		"/hooks/a%2F": {"type", "webhook"},
	} {
		next := s.submit("/new-action", append(fields, "name", "a/ü? "+fields[1], "prompt", "Go", "budget", "$0.25")...).Next
		body := s.reads(next, "a/ü? "+fields[1], "$0.25 a run")
		testkit.Contains(t, body, want)
		s.reads(next + "/edit")
		s.submit(next + "/delete")
	}
	testkit.Equal(t, len(testkit.Must(s.Actions.Load()).Actions), 1) // the built-in one
}

func TestTheFormRefusesMistakes(t *testing.T) {
	s := newSite(t)
	before := testkit.ReadFile(t, s.Actions.Path())
	for want, fields := range map[string][]string{
		"25:00":         {"type", "schedule", "at", "25:00"},
		"time zone":     {"type", "once", "once", "tomorrow at 9", "timezone", "Mars"},
		"whole path":    {"type", "file", "path", "inbox"},
		"dollars":       {"type", "webhook", "budget", "NaN"},
		"pigeon":        {"type", "webhook", "channels", "pigeon"},
		"is not a fold": {"type", "webhook", "workspace", "/no/such/folder"},
	} {
		fields = append(fields, "name", "a", "prompt", "Go")
		s.refuses(want, "/new-action", fields...)
		_, preview := s.post("/new-action/preview", fields...)
		testkit.Contains(t, preview, want)
	}
	testkit.Equal(t, testkit.ReadFile(t, s.Actions.Path()), before)
}

func TestEditingKeepsWhatTheFormDoesNotShow(t *testing.T) {
	s := newSite(t)
	s.Home.Secrets.Add("token-0451-abcdef")
	testkit.WriteFile(t, s.Actions.Path(), `{"actions": [{"name": "hook", "prompt": "Send token-0451-abcdef", "mine": 1, "max_turns": 3, "notify": true,
		"trigger": {"type": "webhook", "secret": "hush-hush", "payload_contains": "main"}}]}`)
	s.refuses("holds a secret", "/actions/hook/edit", "type", "webhook", "prompt", "Send [secret] twice")
	s.submit("/actions/hook/edit", "type", "webhook", "prompt", "Send [secret]", "secret", "", "description", "Deploys")
	act := testkit.Must(s.Actions.Get("hook"))
	testkit.Equal(t, []any{act.Prompt, act.Description, act.Notify, act.MaxTurns, act.Trigger.Secret}, []any{"Send token-0451-abcdef", "Deploys", false, 3, "hush-hush"})
	testkit.Contains(t, testkit.ReadFile(t, s.Actions.Path()), `"mine": 1`)

	s.submit("/actions/hook/edit", "type", "webhook", "prompt", "Send [secret]", "secret", "another-one")
	act = testkit.Must(s.Actions.Get("hook"))
	testkit.Equal(t, []string{act.Trigger.Secret, act.Trigger.PayloadContains}, []string{"another-one", "main"})
}

func TestOnlyTheWorkflowThatWasShownIsApproved(t *testing.T) {
	s := newSite(t)
	write := func(command string) string {
		return testkit.WriteFile(t, filepath.Join(s.ws, "a.awl"), "@start\n@task a\nGoal: Run `"+command+"`\n@end\n@end\n")
	}
	hashIn := func(body string) string {
		return regexp.MustCompile(`name="script" value="(\w+)"`).FindStringSubmatch(body)[1]
	}
	fields := []string{"name", "flow", "type", "webhook", "prompt", write("make test")}
	_, preview := s.post("/new-action/preview", fields...)
	testkit.Contains(t, preview, "make test")
	fields = append(fields, "script", hashIn(preview))
	write("make deploy")
	s.refuses("not the one in the preview", "/new-action", fields...)
	write("make test")
	s.submit("/new-action", fields...)

	write("make deploy")
	s.submit("/actions/flow/edit", append(fields, "description", "An edit approves nothing")...)
	s.submit("/actions/flow/approve", "script", hashIn(s.reads("/actions/flow", "is not approved", "make deploy")))
	if strings.Contains(s.reads("/actions/flow"), "is not approved") {
		t.Error("it is still not approved")
	}
}

func TestAnActionIsRunNowAndSwitchedOff(t *testing.T) {
	s := newSite(t)
	s.api.Follow(testkit.Steps(testkit.Say("All quiet.")))
	s.addAction(`{"name": "check", "prompt": "Check", "trigger": {"type": "cron", "expr": "0 9 29 2 *"}}`)
	s.reads("/actions/check", "has not fired yet", "Next firings", "29 February")
	run := strings.TrimPrefix(s.submit("/actions/check/run").Next, "/runs/")
	if wake := testkit.Must(s.Sessions.Run(t.Context(), run)).Wake; !wake.IsZero() {
		t.Errorf("the run is put off until %v", wake)
	}
	s.reaches(run, session.Done)
	s.until("its history", func() bool { return strings.Contains(s.reads("/actions/check"), "All quiet.") })
	s.submit("/actions/check/enable", "enabled", "false")
	s.reads("/actions", "check", "disabled")
}

func TestABrokenFileOfActionsIsShownAndStopsNoPage(t *testing.T) {
	s := newSite(t, "STEWARD_ALERT_CHANNELS=console")
	testkit.WriteFile(t, s.Actions.Path(), `{"actions": [{"name": "odd", "prompt": "Go", "trigger": {"type": "lunar"}}]}`)
	s.reads("/actions", "lunar")
	testkit.WriteFile(t, s.Actions.Path(), `{"actions": [`)
	s.reads("/actions", "event-schedules.json")
	s.reads("/")
}
