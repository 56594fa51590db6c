package web

import (
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func TestEachRateAllowsItsBurstAndThenItsShareOfASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := newLimits()
		admitted := func(l limit) (n int) {
			for refusal := httptest.NewRecorder(); l.allow(refusal); {
				n++
			}
			return n
		}
		all := func() []int { return []int{admitted(limits.owner), admitted(limits.hooks), admitted(limits.strangers)} }
		testkit.Equal(t, all(), []int{2000, 20_000, 60})
		time.Sleep(time.Second)
		testkit.Equal(t, all(), []int{100, 500, 1})
	})
}
