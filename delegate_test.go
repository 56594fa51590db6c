package steward_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
)

func TestDelegate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The task says how long its reply takes, or is nonsense.
		model := steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
			equal(t, len(req.Messages), 1)
			d, err := time.ParseDuration(req.Messages[0].Text())
			if err != nil {
				return script(failing(400, 0)).Stream(ctx, req)
			}
			select {
			case <-time.After(d):
			case <-ctx.Done():
			}
			return script(say("after "+d.String())).Stream(ctx, req)
		})
		start := time.Now()
		var got []string
		for _, r := range (&steward.Agent{Model: model}).Delegate(t.Context(), []string{"1h", "nonsense", "8s", "9s"},
			steward.DelegateOptions{MaxParallel: 2, Timeout: 10 * time.Second}) {
			got = append(got, fmt.Sprint(r.Task, " ", r.Status, " ", r.Answer.Text, " ", r.Err != nil))
		}
		equal(t, got, []string{"1h timeout  true", "nonsense error  true", "8s success after 8s false", "9s success after 9s false"})
		equal(t, time.Since(start), 17*time.Second)
	})
}
