package memory_test

import (
	"testing"
	"time"

	"github.com/steward/steward/internal/memory"
)

func FuzzATimeReadsBack(f *testing.F) {
	for _, seed := range []string{"2024-06-01", " 2024-06-01 09:30", "9999-12-31t23:59:59.9999999-01:00", "0001-01-01T00:00:00.0000001Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := memory.ParseTime(text)
		if err != nil || text == "" {
			return
		}
		if again, err := memory.ParseTime(at.Format(time.RFC3339Nano)); err != nil || !again.Equal(at) {
			t.Errorf("%v came back as %v, %v", at, again, err)
		}
	})
}
