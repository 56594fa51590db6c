package persona_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/persona"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/stewardtest"
)

type voice struct {
	persona.Voice
	t *testing.T
}

func newVoice(t *testing.T) voice {
	h := newHome(t)
	db := testkit.Must(store.Open(t.Context(), testkit.Database(h.Path("state.db"))))
	t.Cleanup(func() { testkit.Check(t, db.Close()) })
	return voice{persona.Voice{Home: h, DB: db}, t}
}

func (v voice) writeSoul(text string) { testkit.WriteFile(v.t, v.Home.Path(persona.SoulFile), text) }

// sounds checks the guidance, a part of the error, and that the model is asked once for each step.
func (v voice) sounds(want, fault string, steps ...stewardtest.Step) {
	v.t.Helper()
	model := stewardtest.Script(steps...)
	got, err := v.Soul(v.t.Context(), model)
	if fault != "" {
		testkit.Fails(v.t, err, fault)
	} else {
		testkit.Check(v.t, err)
	}
	testkit.Equal(v.t, got, want)
	testkit.Equal(v.t, len(model.Requests()), len(steps))
}

func TestSoulCostsACallOnlyWhenItChanges(t *testing.T) {
	v := newVoice(t)
	v.sounds("", "")
	v.writeSoul("Be salty.\nAlways.")
	v.sounds("Salt.", "", stewardtest.Say("Salt."))
	v.writeSoul("\ufeffBe salty.\r\nAlways.\r\n") // saved by another editor
	v.sounds("Salt.", "")
	testkit.Check(t, os.Remove(v.Home.Path(persona.SoulFile)))
	v.sounds("", "")
	v.writeSoul("Be sweet.")
	v.sounds("Sugar.", "", stewardtest.Say("Sugar."))
	v.writeSoul(strings.Repeat("x", 5<<20))
	v.sounds("Sugar.", "SOUL.md")
}

func TestSoulAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVoice(t)
		v.writeSoul("Be salty.")
		v.sounds("Salt.", "", stewardtest.Say("Salt."))
		v.writeSoul("Be sweet.")
		v.sounds("Salt.", "no request", stewardtest.Fail(persona.ErrNotAsked))
		v.sounds("Salt.", "down; it is tried again", stewardtest.Fail(errors.New("down")))
		time.Sleep(5 * time.Hour)
		v.sounds("Salt.", "")
		time.Sleep(time.Hour)
		v.sounds("Salt.", "still down", stewardtest.Fail(errors.New("still down")))
		v.writeSoul("Be sweeter.")
		v.sounds("Sugar.", "", stewardtest.Say("Sugar."))

		v.writeSoul("Be slow.")
		_, err := v.Soul(t.Context(), steward.ModelFunc(func(ctx context.Context, _ steward.Request) iter.Seq2[steward.Event, error] {
			return func(yield func(steward.Event, error) bool) {
				<-ctx.Done()
				yield(steward.Event{}, ctx.Err())
			}
		}))
		testkit.Fails(t, err, "within a minute")
		v.sounds("Sugar.", "")
	})
}

func TestSoulIsShortAndHoldsNoSecret(t *testing.T) {
	v := newVoice(t)
	v.Home.Secrets.Add("hunter2hunter2")
	v.writeSoul("hunter2hunter2 " + strings.Repeat("é", 100_000))
	model := stewardtest.Script(stewardtest.Say("x" + strings.Repeat("é", 5000)))
	guidance := testkit.Must(v.Soul(t.Context(), model))
	sent := model.Requests()[0].Messages[0].Text()
	if len(guidance) > 1200 || !utf8.ValidString(guidance) || len(sent) > 33_000 || strings.Contains(sent, "hunter2") {
		t.Errorf("sent %d bytes, starting %.40q, and kept %d", len(sent), sent, len(guidance))
	}
}

// slowly answers with what reply makes of the request, once others have had time to get in.
func slowly(reply func(input string) string) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		time.Sleep(time.Second)
		return stewardtest.Script(stewardtest.Say(reply(req.Messages[0].Text()))).Stream(ctx, req)
	})
}

func TestCallersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVoice(t)
		v.writeSoul("Be salty.")
		calls := 0
		soul := slowly(func(string) string { calls++; return "Salt." })
		appending := slowly(func(input string) string { return strings.Repeat("- rule\n", strings.Count(input, "- rule")+1) })
		var wg sync.WaitGroup
		for i := range 5 {
			wg.Go(func() {
				testkit.Equal(t, testkit.Must(v.Soul(t.Context(), soul)), "Salt.")
				testkit.Must(v.Revise(t.Context(), appending, fmt.Sprint("feedback ", i)))
			})
		}
		wg.Wait()
		testkit.Equal(t, []int{calls, strings.Count(testkit.Must(v.Playbook(t.Context())), "- rule")}, []int{1, 5})
	})
}

func TestPlaybook(t *testing.T) {
	v := newVoice(t)
	revise := func(feedback string, step stewardtest.Step) error {
		_, err := v.Revise(t.Context(), stewardtest.Script(step), feedback)
		return err
	}
	full := strings.Repeat("x", 64<<10)
	testkit.Check(t, revise("More", stewardtest.Say(full)))
	testkit.Fails(t, revise("More", stewardtest.Say(full+"x")), "stays as it was: it would pass 64 KiB")
	testkit.Fails(t, revise("More", stewardtest.Fail(errors.New("down"))), "down")
	testkit.Fails(t, revise(full+"x", stewardtest.Say("- Less")), "shorten it")
	testkit.Fails(t, revise(" ", stewardtest.Say("- Less")), "empty")
	testkit.Equal(t, testkit.Must(v.Playbook(t.Context())), full)

	testkit.Check(t, revise("Drop that", stewardtest.Say("NONE")))
	testkit.Equal(t, testkit.Must(v.Playbook(t.Context())), "")
}
