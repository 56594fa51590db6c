package compact_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/tokens"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/stewardtest"
)

// A rig is a session whose model has a real window, and checks each request.
type rig struct {
	t              *testing.T
	window, stated int
	next           func() stewardtest.Step
	summary        func() stewardtest.Step

	history             steward.MemoryHistory
	checkpoints         []compact.Checkpoint
	last                steward.Request
	breaks, rejected    int
	summarised, prompts []string
	warnings            []error
}

func newRig(t *testing.T, window int) *rig {
	testkit.Isolate(t, nil)
	return &rig{t: t, window: window, stated: window, checkpoints: []compact.Checkpoint{{}},
		summary: func() stewardtest.Step { return stewardtest.Say("the notes") }}
}

func (r *rig) Stream(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
	if tokens.In(req) > r.window {
		r.rejected++
		return stewardtest.Script(stewardtest.Fail(&steward.APIError{Status: 400, Err: steward.ErrContextWindow})).Stream(ctx, req)
	}
	var text strings.Builder
	for i, m := range req.Messages {
		text.WriteString(m.Text())
		if calls := len(m.Calls()); calls > 0 && len(req.Messages[i+1].Parts) != calls || m.Role == steward.RoleTool && len(req.Messages[i-1].Calls()) == 0 {
			r.t.Errorf("message %d is parted from its call or result", i)
		}
	}
	testkit.Equal(r.t, req.Messages[0].Role, steward.RoleUser)
	testkit.Contains(r.t, text.String(), r.prompts[len(r.prompts)-1])
	if n := len(r.last.Messages); n > len(req.Messages) || n > 0 && !reflect.DeepEqual(req.Messages[:n], r.last.Messages) {
		r.breaks++
	}
	r.last = req
	return stewardtest.Script(r.next()).Stream(ctx, req)
}

// ask runs one turn with a new compactor, as a new process would.
func (r *rig) ask() error {
	c := &compact.Compactor{
		Limits: compact.LimitsFrom(&home.Reader{Home: testkit.Must(home.Open(""))}), Last: r.checkpoints[len(r.checkpoints)-1],
		Window: func() (int, error) { return r.stated, nil },
		Warn:   func(err error) { r.warnings = append(r.warnings, err) },
		Save: func(_ context.Context, cp compact.Checkpoint) error {
			r.checkpoints = append(r.checkpoints, cp)
			return nil
		},
		Summariser: func() (steward.Model, error) {
			return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
				r.summarised = append(r.summarised, req.Messages[0].Text())
				return stewardtest.Script(r.summary()).Stream(ctx, req)
			}), nil
		},
	}
	read := steward.Func("read", "", func(_ context.Context, in struct{ Size, N int }) (string, error) {
		return strings.Repeat("x", in.Size), nil
	})
	r.prompts = append(r.prompts, fmt.Sprintf("prompt-%d-end", len(r.prompts)))
	agent := &steward.Agent{Model: c.Wrap(r), Tools: []steward.Tool{read}, History: &r.history, MaxTurns: 500}
	_, err := agent.Conversation("s").Ask(r.t.Context(), r.prompts[len(r.prompts)-1])
	return err
}

func TestAnySessionStaysInItsWindowAndBreaksTheCacheOnlyAtCheckpoints(t *testing.T) {
	for seed := range uint64(10) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t, 8000)
		if seed%2 == 1 {
			r.stated = 0 // only the server's errors tell
		}
		requests := 0
		r.next = func() stewardtest.Step {
			requests++
			step := stewardtest.Say(strings.Repeat("word ", 1+random.IntN(200)))
			for i := range random.IntN(3) {
				step = step.AndCall("read", fmt.Sprintf(`{"Size": %d, "N": %d}`, random.IntN(2500), 3*requests+i))
			}
			return step
		}
		for range 40 {
			testkit.Check(t, r.ask())
		}
		testkit.Equal(t, r.breaks, len(r.checkpoints)-1)
		testkit.Equal(t, r.rejected > 0, r.stated == 0)
		if r.breaks == 0 || r.breaks > requests/5 {
			t.Errorf("seed %d: %d checkpoints in %d requests", seed, r.breaks, requests)
		}
		testkit.Contains(t, r.summarised[0], "prompt-0-end")
		testkit.Contains(t, r.summarised[len(r.summarised)-1], "the notes")
	}
}

func TestMaskingComesFirstAndCostsNoCall(t *testing.T) {
	r, n := newRig(t, 8000), 0
	r.next = func() stewardtest.Step {
		if n++; n > 20 {
			return stewardtest.Say("done")
		}
		return stewardtest.Call("read", fmt.Sprintf(`{"Size": 4000, "N": %d}`, n))
	}
	testkit.Check(t, r.ask())
	testkit.Equal(t, len(r.summarised), 0)
	testkit.Contains(t, r.last.Messages[2].Parts[0].Result.Text, "left out")
	testkit.Equal(t, len(r.last.Messages[len(r.last.Messages)-1].Parts[0].Result.Text), 4000)
}

func TestAFailedSummaryLosesNothing(t *testing.T) {
	r := newRig(t, 8000)
	r.next = func() stewardtest.Step { return stewardtest.Say(strings.Repeat("word ", 400)) }
	r.summary = func() stewardtest.Step { return stewardtest.Fail(&steward.APIError{Status: 401}) }
	var err error
	for err == nil {
		err = r.ask()
	}
	testkit.Fails(t, err, "compacting failed")
	testkit.Equal(t, []bool{len(r.warnings) > 0, len(r.checkpoints) == 1}, []bool{true, true})

	r.summary = func() stewardtest.Step { return stewardtest.Say("the notes") }
	testkit.Check(t, r.ask())
	testkit.Contains(t, r.last.Messages[0].Text(), "the notes")
}
