package workflow_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/workflow"
)

// A log keeps entries as a database would, which refuses a cancelled context.
type log []workflow.Entry

func (l *log) record(ctx context.Context, entry workflow.Entry) error {
	if ctx.Err() == nil {
		*l = append(*l, entry)
	}
	return ctx.Err()
}

func TestAJournalDoesOnlyWhatItLacks(t *testing.T) {
	var recorded log
	j := workflow.NewJournal(log{{Step: "2", Text: "old"}, {Step: "3", Text: "old"}}, recorded.record)
	j.Forget("3")
	once := func(step awl.Step) []any {
		entry, fresh, err := j.Once(t.Context(), step, func() (workflow.Entry, error) { return workflow.Entry{Text: "new"}, nil })
		testkit.Check(t, err)
		return []any{entry.Text, fresh}
	}
	testkit.Equal(t, once("2"), []any{"old", false})
	testkit.Equal(t, once("3"), []any{"new", true})
	testkit.Equal(t, recorded, log{{Step: "3", Text: "new"}})
}

func TestAStepIsRecordedIfAndOnlyIfItEnds(t *testing.T) {
	var recorded log
	j := workflow.NewJournal(nil, recorded.record)
	_, _, err := j.Once(t.Context(), "2", func() (workflow.Entry, error) { return workflow.Entry{}, errors.New("stopped") })
	testkit.Fails(t, err, "stopped")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _, err = j.Once(ctx, "3", func() (workflow.Entry, error) {
		cancel()
		return workflow.Entry{}, nil
	})
	testkit.Check(t, err)
	testkit.Equal(t, recorded, log{{Step: "3"}})
}

func TestSleepUntil(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		testkit.Check(t, workflow.SleepUntil(t.Context(), start.Add(-time.Hour)))
		testkit.Check(t, workflow.SleepUntil(t.Context(), start.Add(25*time.Second)))
		testkit.Equal(t, time.Since(start), 25*time.Second)

		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errors.New("stopped"))
		defer cancel()
		testkit.Fails(t, workflow.SleepUntil(ctx, start.Add(time.Hour)), "stopped")
		testkit.Equal(t, time.Since(start), 26*time.Second)
	})
}
