package memory_test

import (
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
)

func TestATimeMayBeWrittenAsModelsWriteIt(t *testing.T) {
	for _, text := range []string{
		"2024-06-01T09:30:00Z", "2024-06-01T09:30Z", "2024-06-01 11:30+02:00", "2024-06-01 11:30:00 +0200", "2024-06-01 09:30 UTC",
	} {
		at, err := memory.ParseTime(text)
		testkit.Check(t, err)
		testkit.Equal(t, at.Format(time.RFC3339), "2024-06-01T09:30:00Z")
	}
}
