package steward_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

func TestIncompleteRuns(t *testing.T) {
	times := func(n int, step stewardtest.Step) []stewardtest.Step {
		return slices.Repeat([]stewardtest.Step{step}, n)
	}
	for name, c := range map[string]struct {
		steps []stewardtest.Step
		want  error
		ran   int
	}{
		"loop":          {times(6, call("a", "")), steward.ErrLoop, 5},
		"empty replies": {[]stewardtest.Step{say(""), say("\n")}, steward.ErrNoProgress, 0},
		"cut-off calls": {times(3, stopping(call("a", `{"path":"a`), steward.StopLength)), steward.ErrNoProgress, 0},
		"cut before the arguments": {
			[]stewardtest.Step{stopping(call("a", ""), steward.StopLength), stopping(say("long"), steward.StopLength)},
			steward.ErrOutputLimit, 0,
		},
		"endless pauses": {times(5, stopping(say("wait"), steward.StopPause)), steward.ErrNoProgress, 0},
		"refusal":        {times(1, stopping(say("partial").AndCall("a", ""), steward.StopRefusal)), steward.ErrRefused, 0},
		"full window":    {times(1, stopping(call("a", "").AndCall("a", ""), steward.StopWindow)), steward.ErrContextWindow, 0},
		"turn limit":     {distinctCalls("a", 31), steward.ErrTurnLimit, 30},
	} {
		t.Run(name, func(t *testing.T) {
			ran := 0
			model := script(append(c.steps, say("fine"))...)
			conversation := (&steward.Agent{Model: model, Tools: []steward.Tool{
				tool("a", func(context.Context) (string, error) { ran++; return "ok", nil }),
			}}).Conversation("c")

			answer, err := conversation.Ask(t.Context(), "go")
			if !errors.Is(err, c.want) || !errors.As(err, new(*steward.IncompleteError)) {
				t.Fatalf("got %v, want %v", err, c.want)
			}
			equal(t, []int{answer.Turns, ran}, []int{len(c.steps), c.ran})
			if _, err := steward.Collect(conversation.Resume(t.Context())); !errors.Is(err, c.want) {
				t.Errorf("resuming: got %v", err)
			}
			equal(t, mustAsk(t, conversation, "again").Text, "fine")
			equal(t, fault(last(model).Messages), "")
		})
	}
}

func TestAModelThatHeedsANudgeGoesOn(t *testing.T) {
	a, b := call("a", `{"x":1}`), call("a", `{"x":2}`)
	model := script(a, b, a, b, a, a, say(""), say("ok"))
	mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{counter("a")}}, "go")
	equal(t, notices(last(model)), []string{"loop", "empty"})
	equal(t, notices(model.Requests()[4]), nil)
}

func TestARepeatableToolIsNoLoop(t *testing.T) {
	poll := counter("poll")
	poll.Repeatable = true
	model := script(append(slices.Repeat([]stewardtest.Step{call("poll", "")}, 10), say("ok"))...)
	mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{poll}}, "go")
	equal(t, notices(last(model)), nil)
}

func TestAPauseIsResentWithNoNewText(t *testing.T) {
	model := script(stopping(say("searching"), steward.StopPause), say("found"))
	equal(t, mustAsk(t, &steward.Agent{Model: model}, "go").Text, "found")
	equal(t, len(last(model).Messages), 2)
}

func TestTheTurnLimitWindsDownAcrossResumes(t *testing.T) {
	model := script(append(distinctCalls("a", 6), say("so far"))...)
	suspend := false
	a := tool("a", func(context.Context) (string, error) {
		if suspend = !suspend; suspend {
			return "", steward.ErrSuspended
		}
		return "ok", nil
	})
	conversation := (&steward.Agent{Model: model, Tools: []steward.Tool{a}, MaxTurns: 4}).Conversation("c")
	answer, err := conversation.Ask(t.Context(), "go")
	for errors.Is(err, steward.ErrSuspended) {
		answer, err = steward.Collect(conversation.Resume(t.Context()))
	}
	equal(t, answer, steward.Answer{Text: "so far", Turns: 7, Hurried: true})

	var told []string
	for _, req := range model.Requests() {
		told = append(told, strings.Join(append(notices(req), string(req.ToolChoice)), " "))
		equal(t, len(req.Tools), 1)
	}
	equal(t, told, []string{"", "", "", "", "wrap_up ", "wrap_up ", "wrap_up turn_limit none"})
}

func TestTheTimeLimit(t *testing.T) {
	run := func(t *testing.T, work func(ctx context.Context)) (*stewardtest.Model, error) {
		t.Helper()
		model := script(call("work", ""), say("ok"))
		_, err := (&steward.Agent{Model: model, TimeLimit: 10 * time.Second, Tools: []steward.Tool{
			tool("work", func(ctx context.Context) (string, error) { work(ctx); return "worked", ctx.Err() }),
		}}).Ask(t.Context(), "go")
		return model, err
	}
	t.Run("gives a last turn", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			model, err := run(t, func(context.Context) { time.Sleep(11 * time.Second) })
			equal(t, err, nil)
			equal(t, notices(last(model)), []string{"time_limit"})
			equal(t, last(model).ToolChoice, steward.ToolChoiceNone)
		})
	})
	t.Run("stops hard at one and a half", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := run(t, func(ctx context.Context) { <-ctx.Done() })
			equal(t, errors.Is(err, steward.ErrTimeLimit), true)
			equal(t, time.Since(start), 15*time.Second)
		})
	})
	t.Run("does not count waiting for a person", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			model, err := run(t, func(ctx context.Context) {
				defer steward.Waiting(ctx)()
				time.Sleep(time.Hour)
			})
			equal(t, err, nil)
			equal(t, notices(last(model)), nil)
			equal(t, results(last(model)), []string{"worked"})
		})
	})
}
