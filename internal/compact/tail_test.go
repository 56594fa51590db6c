package compact_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/stewardtest"
)

// dropHead leaves the rig with only the history that its newest checkpoint
// needs. That must have been made in the last turn.
func (r *rig) dropHead() (dropped int) {
	cp := &r.checkpoints[len(r.checkpoints)-1]
	stored := testkit.Must(r.history.Load(r.t.Context(), "s"))
	for i, seen := len(stored)-1, 0; seen < cp.Prompts; i-- {
		if compact.IsPrompt(stored[i]) {
			dropped, seen = i, seen+1
		}
	}
	r.history = steward.MemoryHistory{}
	for _, m := range stored[dropped:] {
		testkit.Check(r.t, r.history.Append(r.t.Context(), "s", m))
	}
	*cp = cp.Tail()
	return dropped
}

func TestTheTailOfAHistoryGivesTheSameRequestsAsTheWhole(t *testing.T) {
	for seed := range uint64(5) {
		play := func(drop bool) (requests []steward.Request, dropped int) {
			random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t, 8000)
			r.next = func() stewardtest.Step {
				requests = append(requests, r.last)
				step := stewardtest.Say(strings.Repeat("word ", 1+random.IntN(200)))
				for i := range random.IntN(3) {
					step = step.AndCall("read", fmt.Sprintf(`{"Size": %d, "N": %d}`, random.IntN(2500), 3*len(requests)+i))
					step.Reply.Parts[i+1].Call.ID = fmt.Sprint("call-", len(requests), "-", i)
				}
				return step
			}
			for range 40 {
				before := len(r.checkpoints)
				testkit.Check(t, r.ask())
				if drop && len(r.checkpoints) > before {
					dropped += r.dropHead()
				}
			}
			return requests, dropped
		}
		whole, _ := play(false)
		tail, dropped := play(true)
		testkit.Equal(t, dropped > 0, true)
		testkit.Equal(t, len(tail), len(whole))
		for i := range whole {
			if !reflect.DeepEqual(tail[i].Messages, whole[i].Messages) {
				t.Fatalf("seed %d: request %d differs", seed, i)
			}
		}
	}
}

// A log has a message for each result, and a request one for each reply's.
func TestCompactingByHandCountsMessagesAsARequestDoes(t *testing.T) {
	r, n := newRig(t, 100_000), 0
	r.next = func() stewardtest.Step {
		step := stewardtest.Say(strings.Repeat("word ", 100))
		if n++; n%2 == 1 {
			for i := range 5 {
				step = step.AndCall("read", fmt.Sprintf(`{"Size": 100, "N": %d}`, 5*n+i))
			}
		}
		return step
	}
	for range 12 {
		testkit.Check(t, r.ask())
	}
	c := &compact.Compactor{
		Window:     func() (int, error) { return r.window, nil },
		Summariser: func() (steward.Model, error) { return stewardtest.Script(r.summary()), nil },
		Save: func(_ context.Context, cp compact.Checkpoint) error {
			r.checkpoints = append(r.checkpoints, cp)
			return nil
		},
	}
	_, _, err := c.Now(t.Context(), testkit.Must(r.history.Load(t.Context(), "s")))
	testkit.Check(t, err)
	testkit.Check(t, r.ask())
	testkit.Contains(t, r.last.Messages[0].Text(), "the notes")
	testkit.Equal(t, slices.ContainsFunc(r.last.Messages, func(m steward.Message) bool { return m.Text() == "prompt-11-end" }), true)
}
