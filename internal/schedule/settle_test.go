package schedule

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
)

const everySecond = `"trigger": {"type": "interval", "every": "1s"}`

func TestFailuresBackOffAndNotifyOnce(t *testing.T) {
	simulate(t, job(everySecond, `"notification_channels": ["file"]`), func(r *rig) {
		var pauses []string
		for i := range 14 {
			r.fail(fmt.Sprint("error ", i))
			pause := time.Until(*r.status().Next)
			pauses = append(pauses, pause.String())
			r.wait(pause - time.Millisecond)
			r.idle()
			r.wait(time.Millisecond)
		}
		testkit.Equal(r.t, strings.Join(pauses, " "), "1s 15s 30s 1m0s 2m0s 4m0s 8m0s 16m0s 32m0s 1h4m0s 2h8m0s 4h16m0s 6h0m0s 6h0m0s")
		n := r.expectNews("job failed")
		testkit.Equal(r.t, fmt.Sprint(n.Level, " ", n.Message, " ", n.Channels), "error error 0 [file console desktop]")

		r.fail("error")
		r.edit(job(everySecond, `"description": "the cure"`))
		r.wait(time.Second)
		r.succeed("fine")
		r.wait(time.Second)
		r.fail("anew")
		r.expectNews("job works again", "job failed")
	})
}

func TestSpentBudgetsNotifyOnce(t *testing.T) {
	spent := func(which string) string { return "the budget is spent: " + which + " is 1" }
	simulate(t, job(every1h), func(r *rig) {
		for _, why := range []string{"offline", spent("budget_usd"), spent("budget_usd"), spent("STEWARD_BUDGET_DAY"), spent("STEWARD_BUDGET_DAY")} {
			r.fail(why)
			r.wait(10 * time.Minute)
			r.edit(job(`"trigger": {"type": "interval", "every": "10m"}`))
		}
		r.expectNews("job failed", "job has spent its budget", "Today's budget is spent")
		r.wait(day)
		r.fail(spent("STEWARD_BUDGET_DAY"))
		r.expectNews("Today's budget is spent")
	})
}

func TestAnIgnoredApprovalExpires(t *testing.T) {
	simulate(t, job(hourly), func(r *rig) {
		r.wait(30 * time.Minute)
		question := access.Question{Kind: access.KindApproval, Text: "Send it?", CallID: "call"}
		lease := r.take()
		call := steward.Part{Kind: steward.PartCall, Call: &steward.Call{ID: "call", Name: "send", Args: []byte("{}")}}
		testkit.Check(r.t, lease.Append(r.t.Context(), "", steward.Message{Role: steward.RoleAssistant, Parts: []steward.Part{call}}))
		_, err := lease.Ask(r.t.Context(), question, nil)
		testkit.Equal(r.t, errors.Is(err, session.ErrWaiting), true)
		testkit.Check(r.t, lease.Release(r.t.Context(), session.Waiting, ""))
		r.wait(0)
		testkit.Contains(r.t, r.expectNews("job needs your approval").Message, "Send it?")

		r.wait(day - time.Minute)
		r.restart()
		r.idle()
		r.expectNews()

		r.wait(time.Minute)
		r.expectNews("job got no answer")
		r.wait(0)
		lease = r.take()
		testkit.Equal(r.t, testkit.Must(lease.Ask(r.t.Context(), question, nil)).Denied, true)
		r.end(lease, "not sent")
		r.succeed("for all that were missed")
		r.idle()
		r.expectHistory("1 00:30 done", "1 01:30 skipped", "2 00:30 done")
	})
}

func TestACancelledRunIsNoFailure(t *testing.T) {
	simulate(t, job(every1h), func(r *rig) {
		testkit.Check(r.t, r.Sessions.Cancel(r.t.Context(), r.queue[0].ID))
		r.queue = nil
		r.wait(time.Hour)
		r.succeed("the next")
		r.expectHistory("1 00:00 cancelled", "1 01:00 done")
		r.expectNews()
	})
}

func TestConditions(t *testing.T) {
	simulate(t, job(every1h, `"notification_channels": ["file"], "conditions": [
		{"if": "failures > 2", "then": {"action": "notify", "level": "warning", "message": "{failures} broke"}},
		{"if": "failures > 2", "then": {"action": "log"}},
		{"if": "failures > 2", "then": {"action": "store_kg"}},
		{"if": "failures > 2", "then": {"action": "create_google_doc", "title": "{failures} failures", "folder": "CI"}}]`), func(r *rig) {
		r.succeed("2 failures")
		r.wait(time.Hour)
		r.fail("9 failures")
		r.wait(time.Hour)
		r.expectNews("job failed")

		r.succeed("3 failures")
		n := r.expectNews("job works again", "job")
		testkit.Equal(r.t, fmt.Sprint(n.Level, " ", n.Message, " ", n.Channels), "warning 3 broke [file console]")
		testkit.Equal(r.t, r.occasion().Cause, agenda.ByCondition)
		testkit.Contains(r.t, r.occasion().Action.Prompt, `"3 failures", and put this action's last result in it. It belongs in the folder "CI"`)
		r.wait(0)
		r.succeed("I wrote of 3 failures") // which is no result of the action
		r.idle()
		r.expectNews()
		testkit.Equal(r.t, r.kept, []string{"task_result: 3 failures"})
		testkit.Equal(r.t, testkit.ReadFile(r.t, r.home.Path("logs", "job.log")), "["+time.Now().Format(time.RFC3339)+"] 3 failures\n")
		r.wait(time.Hour)
		testkit.Equal(r.t, r.occasion().Last.Text, "3 failures")
	})
}

func TestAConditionThatFailsIsReported(t *testing.T) {
	simulate(t, job(every1h, `"conditions": [{"if": "count > 0", "then": {"action": "log"}}]`), func(r *rig) {
		testkit.WriteFile(r.t, r.home.Path("logs", "job.log", "in the way"), "")
		r.succeed("Found 1 thing")
		testkit.Equal(r.t, r.expectNews("A condition of job was not acted on").Level, notify.Warning)
		r.expectHistory("1 00:00 done")
	})
}

func TestALogEntryIsNotRepeatedAfterACrash(t *testing.T) {
	path := t.TempDir() + "/logs/job.log"
	for _, entry := range []string{"[1] a\n", "[1] b\n", "[1] a\n", "[2] a\n"} {
		testkit.Check(t, appendOnce(path, entry))
	}
	testkit.Equal(t, testkit.ReadFile(t, path), "[1] a\n[1] b\n[2] a\n")
}

func TestOneTimeActionsMoveToTheArchive(t *testing.T) {
	for _, c := range []struct {
		name, members, reason string
		play                  func(*rig)
	}{
		{"done", atNoon, "completed", func(r *rig) { r.wait(12 * time.Hour); r.succeed("done") }},
		{"finer than the database", strings.Replace(atNoon, "00Z", "00.123456789Z", 1), "completed", func(r *rig) { r.wait(13 * time.Hour); r.succeed("done"); r.idle() }},
		{"made up", atNoon, "completed", func(r *rig) { r.wait(12*time.Hour + day); r.succeed("done") }},
		{"a reminder", atNoon + `, "reminder": true`, "completed", func(r *rig) { r.wait(12 * time.Hour); r.expectNews("job") }},
		{"failed", atNoon, "failed", func(r *rig) { r.wait(12 * time.Hour); r.fail("offline") }},
		{"too late", atNoon, "expired", func(r *rig) { r.wait(2 * day); r.expectNews("job was skipped") }},
		{"disabled", atNoon + `, "enabled": false`, "expired", func(r *rig) { r.wait(2 * day); r.restart(); r.expectNews() }},
		{"marked as done", atNoon + `, "status": "completed"`, "completed", func(r *rig) { r.wait(12 * time.Hour) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, job(c.members), func(r *rig) {
				c.play(r)
				_, err := r.Book.Get("job")
				testkit.Fails(r.t, err, "job")
				r.restart()
				r.idle()
				archive := testkit.ReadFile(r.t, r.home.Path("event-schedules-archive.jsonl"))
				testkit.Contains(r.t, archive, `"archive_reason":"`+c.reason+`"`)
				testkit.Equal(r.t, strings.Count(archive, "\n"), 1)
			})
		})
	}
}
