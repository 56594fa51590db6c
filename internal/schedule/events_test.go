package schedule

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

const quiet = 3 * time.Second

func TestABurstIsOneRunAndLaterEventsGoToTheNext(t *testing.T) {
	simulate(t, job(hooked), func(r *rig) {
		r.send("a", "b")
		r.wait(2 * time.Second)
		r.send("c")
		r.wait(2 * time.Second)
		r.restart()
		r.idle()
		r.wait(time.Second)
		testkit.Equal(r.t, r.heard(), "a b c")

		lease := r.take()
		r.send("d")
		r.wait(time.Minute)
		r.send("e")
		r.wait(time.Minute)
		r.idle()
		r.end(lease, "done")
		testkit.Equal(r.t, r.heard(), "d e")
		r.fail("offline")
		r.wait(time.Hour)
		r.idle()
	})
}

func TestABurstThatNeverPausesStillFires(t *testing.T) {
	simulate(t, job(hooked), func(r *rig) {
		for range 30 {
			r.idle()
			r.send("x")
			r.wait(time.Second)
		}
		testkit.Equal(r.t, len(r.occasion().Events), 30)
	})
}

func TestAHugeBurstIsSplit(t *testing.T) {
	simulate(t, job(hooked), func(r *rig) {
		for range 7 {
			r.send(strings.Repeat("x", event.MaxPayload))
		}
		r.wait(quiet)
		for _, want := range []int{3, 3, 1} {
			testkit.Equal(r.t, len(r.occasion().Events), want)
			r.succeed("done")
		}
		r.idle()
	})
}

func TestARepeatedEventIsIgnored(t *testing.T) {
	simulate(t, job(hooked), func(r *rig) {
		accept := func() {
			testkit.Check(r.t, r.Accept(r.t.Context(), event.Event{ID: "1", Payload: "once"}, []string{"job"}))
		}
		accept()
		accept()
		r.wait(quiet)
		testkit.Equal(r.t, r.heard(), "once")
		r.succeed("done")
		accept()
		r.wait(quiet)
		r.idle()
	})
}

func TestEventsWaitUntilTheirActionCanStart(t *testing.T) {
	simulate(t, job(hooked), func(r *rig) {
		r.unable = errors.New("no model")
		r.send("a")
		for range 10 {
			r.wait(time.Second)
		}
		testkit.Equal(r.t, len(r.occasions), 2) // and then it backs off
		r.unable = nil
		r.edit(job(hooked, `"enabled": false`))
		r.wait(day)
		r.idle()
		r.edit(job(hooked))
		testkit.Equal(r.t, r.heard(), "a")
		r.succeed("done")
	})
}

func TestPruningKeepsWhatIsOpen(t *testing.T) {
	simulate(t, job(hooked), func(r *rig) {
		r.send("old")
		r.wait(quiet)
		r.succeed("done")
		r.send("taken")
		r.wait(quiet)
		lease := r.take()
		r.send("waiting")
		r.wait(40 * day)
		testkit.Check(r.t, r.Agenda.Prune(r.t.Context(), store.Now()))
		r.end(lease, "done")
		testkit.Equal(r.t, r.heard(), "waiting")
		testkit.Equal(r.t, len(r.status().History), 2)
	})
}

func TestAnActionDoesNotHearItsOwnWrites(t *testing.T) {
	simulate(t, job(onFile), func(r *rig) {
		r.authors = map[string]string{"/in/own": "job", "/in/theirs": "another"}
		r.send("/in/own", "/in/theirs", "/in/new")
		r.wait(quiet)
		testkit.Equal(r.t, r.heard(), "/in/theirs /in/new")
	})
}

func TestAFileLoopIsCapped(t *testing.T) {
	for pace, runs := range map[time.Duration]int{quiet: 6, 20 * time.Second: 20} {
		simulate(t, job(onFile), func(r *rig) {
			for range runs {
				r.send("/in/again")
				r.wait(pace)
				r.succeed("done")
			}
			r.send("/in/last")
			r.wait(pace)
			r.wait(loopPause - time.Second)
			r.idle()
			r.expectNews("job fires too often")
			r.wait(time.Second)
			testkit.Equal(r.t, r.heard(), "/in/last")
		})
	}
}

func TestWaitingForAScriptIsNoFileLoop(t *testing.T) {
	simulate(t, job(onFile), func(r *rig) {
		other := r.occupy()
		r.send("/in/a")
		for range 10 {
			r.wait(busyPause)
		}
		testkit.Check(r.t, other.Release(r.t.Context(), session.Done, ""))
		r.wait(busyPause)
		r.succeed("done")
		r.expectNews()
	})
}
