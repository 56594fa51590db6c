package steward_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

func failing(status int, retryAfter time.Duration) stewardtest.Step {
	return stewardtest.Fail(&steward.APIError{Status: status, Temporary: status == 429 || status >= 500, RetryAfter: retryAfter})
}

func TestADroppedStreamIsRetriedAndUsesNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dropped := say("half").AndCall("a", "")
		dropped.Err = &steward.APIError{Temporary: true}
		model := script(dropped, dropped, say("whole"))
		agent := &steward.Agent{Model: model, MaxTurns: 1, Tools: []steward.Tool{counter("a")}}
		equal(t, kinds(t, agent.Stream(t.Context(), "go")),
			[]steward.EventKind{"text", "retry", "text", "retry", "text", "reply", "done"})
		equal(t, len(last(model).Messages), 1)
	})
}

func TestRetry(t *testing.T) {
	busy := failing(529, 0)
	for name, c := range map[string]struct {
		steps    []stewardtest.Step
		retries  int
		want     string
		min, max time.Duration
	}{
		"waits as asked":      {[]stewardtest.Step{failing(429, 2*time.Second), say("ok")}, 2, "", 2 * time.Second, 2 * time.Second},
		"not for a day":       {[]stewardtest.Step{failing(429, 25*time.Hour)}, 2, "a wait of 25h", 0, 0},
		"not a rejected key":  {[]stewardtest.Step{failing(401, 0)}, 2, "HTTP 401", 0, 0},
		"not a bad request":   {[]stewardtest.Step{failing(400, 0)}, 2, "HTTP 400", 0, 0},
		"does not multiply":   {[]stewardtest.Step{busy, busy, busy, busy}, 3, "attempts: 4", 9 * time.Second, 13 * time.Second},
		"can be switched off": {[]stewardtest.Step{busy}, 0, "HTTP 529", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				model, start := script(c.steps...), time.Now()
				_, err := (&steward.Agent{Model: steward.Retry(model, c.retries)}).Ask(t.Context(), "go")
				if c.want == "" {
					equal(t, err, nil)
				} else if !errors.As(err, new(*steward.APIError)) || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want an APIError with %q", err, c.want)
				}
				equal(t, len(model.Requests()), len(c.steps))
				if took := time.Since(start); took < c.min || took > c.max {
					t.Errorf("took %v, want %v to %v", took, c.min, c.max)
				}
			})
		})
	}
}

func TestTheWaitForARetryCanBeCancelledAndThePromptIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errFull)
		defer cancel()
		model := script(failing(429, time.Minute), say("ok"))
		conversation := (&steward.Agent{Model: model}).Conversation("c")
		if _, err := conversation.Ask(ctx, "precious"); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, errFull) {
			t.Fatalf("got %v", err)
		}
		answer, err := steward.Collect(conversation.Resume(t.Context()))
		equal(t, err, nil)
		equal(t, answer.Text, "ok")
		equal(t, last(model).Messages[0].Text(), "precious")
	})
}
