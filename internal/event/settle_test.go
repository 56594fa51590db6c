package event

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func TestAFileSettlesWhenItStopsGrowing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, path := newSettler(time.Second), testkit.WriteFile(t, filepath.Join(t.TempDir(), "a"), "")
		s.touch(path)
		for size := 1; size <= 3; size++ { // with no word from the kernel
			testkit.WriteFile(t, path, strings.Repeat("x", size))
			<-s.alarm
			testkit.Equal(t, len(s.settled()), 0)
		}
		<-s.alarm
		if got := s.settled(); len(got) != 1 || got[0] != (change{path, 3, true}) || s.alarm != nil {
			t.Errorf("got %v and the alarm %v, want one change and no alarm", got, s.alarm)
		}
	})
}

func TestAnAbandonedPartialFileHoldsItsSiblingForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, path := newSettler(time.Second), testkit.WriteFile(t, filepath.Join(t.TempDir(), "a.txt"), "text")
		start := time.Now()
		testkit.Check(t, os.Chtimes(testkit.WriteFile(t, path+".tmp", "x"), start, start))
		s.notePartial(path + ".tmp")
		s.touch(path)
		for len(s.settled()) == 0 {
			<-s.alarm
		}
		testkit.Equal(t, time.Since(start), time.Minute)
	})
}
