package schedule

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

func TestASlotFiresOnceWhateverRestarts(t *testing.T) {
	simulate(t, job(hourly), func(r *rig) {
		r.wait(30*time.Minute - time.Second)
		r.idle() // nor is 23:30 made up, which was before the action was first seen
		r.wait(time.Second)
		r.restart()
		r.succeed("first")
		r.restart()
		r.edit(job(hourly, `"description": "edited"`))
		r.idle()

		r.wait(time.Hour)
		testkit.Equal(r.t, r.occasion().Last.Text, "first")
		r.succeed("second")
		r.expectHistory("1 00:30 done", "1 01:30 done")
		r.expectNews()
	})
}

func TestRunFiresWithinATick(t *testing.T) {
	simulate(t, job(`"reminder": true, "trigger": {"type": "interval", "every": "10s"}`), func(r *rig) {
		ctx, stop := context.WithTimeout(r.t.Context(), 30*time.Second+tickEvery)
		defer stop()
		r.Run(ctx, r)
		testkit.Equal(r.t, r.expectNews("job", "job", "job", "job").Message, "Do it")
		testkit.Equal(r.t, len(r.occasions), 0)
	})
}

func TestAReminderDoesNotSayTheSameTwice(t *testing.T) {
	const long = "Call the plumber about the leak under the kitchen sink, and ask for a quote"
	for _, c := range []struct{ name, prompt, title string }{
		{"Take the tea out", "Take the\ntea out", "Reminder"},
		{"Take the tea out (2)", "Take the tea out", "Reminder"},
		{"Take the tea out", "take the tea out.", "Reminder"},
		{long[:49], long, "Reminder"},
		{"Tea", "Tea is ready", "Tea"},
	} {
		simulate(t, fmt.Sprintf(`{"name": %q, "prompt": %q, "reminder": true, %s}`, c.name, c.prompt, hourly), func(r *rig) {
			r.wait(time.Hour)
			r.expectNews(c.title)
		})
	}
}

func TestTwoSchedulersShareNoSlot(t *testing.T) {
	simulate(t, job(hourly, `"reminder": true`), func(r *rig) {
		time.Sleep(time.Hour)
		a, state := r.action(), testkit.Must(r.Agenda.State(r.t.Context(), "job"))
		var rivals sync.WaitGroup
		for range 8 {
			rivals.Go(func() {
				if err := r.process().fireSlot(r.t.Context(), a, state); err != nil && !errors.Is(err, agenda.ErrOvertaken) {
					r.t.Error(err)
				}
			})
		}
		rivals.Wait()
		r.expectNews("job")
	})
}

func TestAnIntervalCountsFromTheEndOfItsRun(t *testing.T) {
	simulate(t, job(every1h), func(r *rig) {
		lease := r.take()
		r.wait(2 * time.Hour)
		r.idle()
		r.end(lease, "slow")
		r.wait(59 * time.Minute)
		r.restart()
		r.edit(job(every1h, `"notify": true`))
		r.idle()
		r.wait(time.Minute)
		r.succeed(strings.Repeat("é", 600))
		r.expectHistory("1 00:00 done", "1 03:00 done")
		testkit.Equal(r.t, r.expectNews("job").Message, strings.Repeat("é", 500)+"…")

		r.edit(job(`"trigger": {"type": "interval", "every": "5m"}`))
		testkit.Equal(r.t, time.Until(*r.status().Next), 5*time.Minute)
	})
}

func TestMissedSlotsMergeIntoOne(t *testing.T) {
	simulate(t, job(hourly), func(r *rig) {
		r.wait(8 * time.Hour)
		r.succeed("late")
		r.idle()
		r.expectHistory("1 00:30 skipped", "1 07:30 done")
		testkit.Contains(r.t, r.status().History[1].Result, "7 slots from this one on")
	})
}

func TestASlotOverADayLateIsSkipped(t *testing.T) {
	simulate(t, job(`"trigger": {"type": "schedule", "at": "9:00", "days": "sat", "timezone": "UTC"}`), func(r *rig) {
		r.wait(9*time.Hour + day + time.Minute)
		r.idle()
		r.expectNews("job was skipped")
		r.wait(7*day - 2*time.Minute)
		r.succeed("just in time")
		r.expectHistory("1 09:00 skipped", "8 09:00 done")
	})
}

func TestAClosedWindowIsNotMadeUp(t *testing.T) {
	simulate(t, job(`"trigger": {"type": "interval_range", "every": "1h", "between": "9:00", "and": "11:00", "timezone": "UTC"}`), func(r *rig) {
		r.wait(9 * time.Hour)
		r.succeed("open")
		r.wait(3 * time.Hour)
		r.idle()
		r.wait(21 * time.Hour)
		r.succeed("open again")
		r.expectHistory("1 09:00 done", "1 10:00 skipped", "2 09:00 done")
	})
}

func TestAClockThatIsSetBackRepeatsAndStallsNothing(t *testing.T) {
	for trigger, want := range map[string]time.Duration{every1h: time.Hour, hourly: 9 * time.Hour} {
		simulate(t, job(trigger), func(r *rig) {
			r.wait(30 * time.Minute)
			r.succeed("done")
			// The bubble's clock only goes forward, so all that remembers it does instead.
			state := testkit.Must(r.Agenda.State(r.t.Context(), "job"))
			state.Ended, state.Due = state.Ended.Add(8*time.Hour), &store.Time{Time: state.Due.Add(8 * time.Hour)}
			testkit.Check(r.t, r.Agenda.Commit(r.t.Context(), state))
			r.latest = r.latest.Add(8 * time.Hour)
			r.wait(0)
			r.idle()
			testkit.Equal(r.t, time.Until(*r.status().Next), want)
		})
	}
}

func TestAFailedSlotIsMadeUpOnceAtAStart(t *testing.T) {
	const daily = `"trigger": {"type": "schedule", "at": "1:00", "days": "daily", "timezone": "UTC"}`
	simulate(t, job(daily), func(r *rig) {
		r.wait(time.Hour)
		run := r.fail("offline")
		r.restart()
		testkit.Equal(r.t, r.fail("still offline"), run) // from its log
		r.restart()
		r.idle()

		r.unable = errors.New("no model")
		r.wait(day)
		r.unable = nil
		r.restart()
		r.succeed("mended")
		r.expectHistory("1 01:00 failed", "2 01:00 failed", "2 01:00 done")
	})
}

func TestAFailedRunThatIsResumedCounts(t *testing.T) {
	simulate(t, job(hourly, `"notify": true`), func(r *rig) {
		r.wait(30 * time.Minute)
		run := r.fail("offline")
		lease := testkit.Must(r.Sessions.Claim(r.t.Context(), run))
		testkit.Check(r.t, r.process().Reopen(r.t.Context(), run))
		r.wait(0)
		r.end(lease, "at last")
		r.restart()
		r.idle()
		r.expectHistory("1 00:30 done")
		r.expectNews("job failed", "job works again", "job")
	})
}

func TestFiringByHand(t *testing.T) {
	simulate(t, job(hourly, `"enabled": false`), func(r *rig) {
		cli := r.process()
		firing := testkit.Must(cli.FireNow(r.t.Context(), r.action()))
		_, err := cli.FireNow(r.t.Context(), r.action())
		testkit.Fails(r.t, err, "has not finished run "+firing.ID)
		r.wait(time.Second)
		r.idle()
		r.wait(headStart) // the command has died
		r.succeed("adopted")

		r.unable = errors.New("no model")
		_, err = cli.FireNow(r.t.Context(), r.action())
		testkit.Fails(r.t, err, "no model")
		r.expectHistory("1 00:00 done")
		r.expectNews()
	})
}

func TestASlotWaitsWhileItsScriptIsBusy(t *testing.T) {
	simulate(t, job(hourly), func(r *rig) {
		other := r.occupy()
		r.wait(30 * time.Minute)
		r.idle()
		testkit.Equal(r.t, r.status().Note, "waiting for run "+other.Run.ID)
		testkit.Check(r.t, other.Release(r.t.Context(), session.Done, ""))
		r.wait(busyPause)
		r.succeed("free")
		r.expectHistory("1 00:30 done")
	})
}

// occupy starts a run in the foreground that has the job's subject.
func (r *rig) occupy() *session.Lease {
	draft := testkit.Must(r.Draft(r.t.Context(), Occasion{Action: r.action()}))
	return testkit.Must(r.Sessions.Submit(r.t.Context(), draft.Run, draft.Message))
}

const watch = `"watch": {"tool": "tickets"}`

func (r *rig) shows(text string, err error) {
	r.look = func(context.Context) (string, error) { return text, err }
}

func TestAWatchRunsOnlyForAChange(t *testing.T) {
	simulate(t, "", func(r *rig) {
		r.shows("", nil)
		r.edit(job(every1h, watch))
		testkit.Equal(r.t, r.occasion().Before, nil)
		r.succeed("nothing yet")
		r.wait(time.Hour)
		r.restart()
		r.wait(time.Hour)
		r.idle()
		testkit.Equal(r.t, r.status().Note, "what it watches has not changed")

		r.shows("one ticket", nil)
		r.wait(time.Hour)
		r.fail("offline")
		r.wait(time.Hour) // the change has not been looked into
		testkit.Equal(r.t, *r.occasion().Before+" to "+r.occasion().Sight.Text, " to one ticket")
		r.succeed("one ticket")

		r.shows("", errors.New("the server is down"))
		r.wait(time.Hour)
		r.shows("one ticket", nil)
		r.wait(time.Hour)
		r.idle()
		r.expectHistory("1 00:00 done", "1 03:00 failed", "1 04:00 done", "1 05:00 failed")
		r.expectNews("job failed", "job works again", "job failed", "job works again")
	})
}

func TestASlowWatchHoldsUpNothing(t *testing.T) {
	simulate(t, "", func(r *rig) {
		looks := make(chan bool, 10)
		r.look = func(ctx context.Context) (string, error) {
			looks <- true
			<-ctx.Done()
			return "", ctx.Err()
		}
		r.edit(`{"name": "slow", "prompt": "Look", ` + every1h + `, ` + watch + `}, ` + job(hourly))
		r.wait(30 * time.Minute)
		r.succeed("on time")
		synctest.Wait()
		testkit.Equal(r.t, len(looks), 1)
	})
}
