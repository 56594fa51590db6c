package schedule

import (
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

const invalid = `"trigger": {"type": "cron", "expr": "never"}`

func TestAnInvalidActionKeepsItsLastGoodVersion(t *testing.T) {
	simulate(t, job(hourly), func(r *rig) {
		r.edit(job(invalid))
		r.edit(job(invalid))
		testkit.Contains(r.t, r.expectNews("An action is not valid").Message, "event-schedules.json:2")
		r.wait(30 * time.Minute)
		r.succeed("as before")

		r.restart() // which forgets that version
		r.wait(time.Hour)
		r.idle()
		r.edit(job(hourly))
		r.succeed("made up")
		r.expectHistory("1 00:30 done", "1 01:30 done")
	})
}

func TestARunThatEndsWhileTheFileIsBrokenIsSettledWhenItIsMended(t *testing.T) {
	simulate(t, job(atNoon, `"notify": true`), func(r *rig) {
		r.wait(12 * time.Hour)
		testkit.WriteFile(r.t, r.Book.Path(), "{")
		r.restart()
		r.succeed("the result")
		r.expectNews()
		r.edit(job(atNoon, `"notify": true`))
		testkit.Equal(r.t, r.expectNews("job").Message, "the result")
		testkit.Contains(r.t, testkit.ReadFile(r.t, r.home.Path("event-schedules-archive.jsonl")), "completed")
	})
}

func TestSlotsWhileDisabledAreNotMadeUp(t *testing.T) {
	simulate(t, job(hourly), func(r *rig) {
		r.edit(job(hourly, `"enabled": false`))
		r.wait(5 * time.Hour)
		testkit.Equal(r.t, r.status().Next, nil)
		r.edit(job(hourly))
		r.idle()
		r.wait(30 * time.Minute)
		r.succeed("back")
		r.expectHistory("1 05:30 done")
	})
}

func TestTheRunOfADeletedActionGoesOn(t *testing.T) {
	simulate(t, job(every1h), func(r *rig) {
		r.edit("")
		r.fail("offline")
		r.expectNews("job failed")
		r.wait(day)
		r.idle()
	})
}

func TestAScriptIsApprovedAsItWasFirstSeen(t *testing.T) {
	const script = `{"name": "job", "prompt": "job.awl", ` + every1h
	simulate(t, script+`}`, func(r *rig) {
		r.succeed("done")
		r.hash = "second"
		r.restart()
		r.wait(time.Hour)
		testkit.Equal(r.t, r.occasion().Approved, "first")
		r.edit(script + `, "script_sha256": "second"}`)
		testkit.Equal(r.t, testkit.Must(r.Approved(r.t.Context(), r.action())), "second")
	})
}
