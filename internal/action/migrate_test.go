package action_test

import (
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

const (
	oldSchedules = `{"monitors": [
		{"name": "plain", "prompt": "p", "interval": "5m", "enabled": false, "mine": 1},
		{"name": "kept", "prompt": "older", "interval": "5m"},
		{"name": "bad", "prompt": "p", "interval": "whenever"}],
	"tasks": [
		{"name": "window", "prompt": "p", "interval": "1h between 9:00 and 17:00 on weekdays"},
		{"name": "daily", "prompt": "p", "interval": "9:00 daily"},
		{"name": "named", "prompt": "p", "interval": "Morning on mon,thu"},
		{"name": "event", "prompt": "p", "trigger": {"type": "mqtt", "topic": "door"}}],
	"event_sources": {"mqtt": {"port": 1884}}}`

	oldOneTimes = `{"actions": [
		{"id": "1", "prompt": "Take the tea out", "scheduled_at": "2027-01-05T14:00:00.123456", "status": "pending"},
		{"id": "2", "prompt": "Check the build", "description": "build", "scheduled_at": "2027-01-05T15:00:00", "execute_query": true,
			"create_report": true, "notify": false, "notification_channels": ["file"], "status": "executing"},
		{"id": "3", "prompt": "Check the tests", "description": "build", "scheduled_at": "2027-01-05T15:00:00"},
		{"id": "4", "prompt": "Done", "scheduled_at": "2026-01-05T15:00:00", "status": "completed"}]}`
)

func TestMigrateSchedules(t *testing.T) {
	b := newBook(t, job("kept"))
	testkit.WriteFile(t, b.Home.Path("schedules.json"), "\ufeff"+oldSchedules)
	m := testkit.Must(b.Migrate(t.Context()))
	testkit.Equal(t, m.Added, []string{"plain", "window", "daily", "named", "event"})
	testkit.Equal(t, len(m.Failed), 1)
	testkit.Fails(t, m.Failed[0], "schedules.json:4: this entry was not carried over")
	testkit.Contains(t, testkit.ReadFile(t, m.Retired[0]), "whenever")

	for name, trigger := range map[string]string{
		"plain":  `{"type": "interval", "every": "5m"}`,
		"kept":   `{"type": "interval", "every": "1h"}`,
		"window": `{"type": "interval_range", "every": "1h", "between": "9:00", "and": "17:00", "days": "weekdays"}`,
		"daily":  `{"type": "schedule", "at": "9:00", "days": "daily"}`,
		"named":  `{"type": "schedule", "at": "9:00", "days": "mon,thu"}`,
		"event":  `{"type": "mqtt", "topic": "door"}`,
	} {
		testkit.Equal(t, testkit.Must(b.Get(name)).Trigger.String(), parse(job("a", `"trigger": `+trigger)).Trigger.String())
	}
	testkit.Equal(t, testkit.Must(b.Get("plain")).Enabled, false)
	testkit.Contains(t, string(testkit.Must(b.Load()).Sources), "1884")

	testkit.Check(t, b.Delete(t.Context(), "plain"))
	testkit.Equal(t, len(testkit.Must(b.Migrate(t.Context())).Added), 0)
}

func TestMigrateOneTimeActions(t *testing.T) {
	b := newBook(t)
	path := testkit.WriteFile(t, b.Home.Path("scheduled-actions.json"), oldOneTimes)
	testkit.Equal(t, testkit.Must(b.Migrate(t.Context())).Added, []string{"Take the tea out", "build", "build (2)"})
	tea, build := testkit.Must(b.Get("Take the tea out")), testkit.Must(b.Get("build"))
	testkit.Equal(t, []bool{tea.Reminder, tea.Notify, build.Reminder, build.Notify}, []bool{true, true, false, false})
	testkit.Equal(t, [][]string{tea.Channels, build.Channels}, [][]string{{"console", "desktop"}, {"file"}})
	testkit.Contains(t, build.Prompt, "as a report")

	// As after a crash between saving the book and renaming the older file.
	testkit.WriteFile(t, path, oldOneTimes)
	m := testkit.Must(b.Migrate(t.Context()))
	testkit.Equal(t, len(m.Added), 0)
	testkit.Equal(t, m.Retired, []string{path + ".migrated-2"})
}

func TestMigrateLeavesBrokenFilesForNextTime(t *testing.T) {
	b := newBook(t)
	path := testkit.WriteFile(t, b.Home.Path("schedules.json"), `{"tasks": [`)
	testkit.Fails(t, testkit.Must(b.Migrate(t.Context())).Failed[0], "schedules.json:1")

	testkit.WriteFile(t, path, oldSchedules)
	testkit.WriteFile(t, b.Path(), "{")
	_, err := b.Migrate(t.Context())
	testkit.Fails(t, err, "event-schedules.json:1")
	testkit.Equal(t, testkit.ReadFile(t, path), oldSchedules)
}
