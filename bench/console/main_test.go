package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

// The runs are written as plain SQL, which a change to their tables would break unseen.
func TestEveryPageIsMeasured(t *testing.T) {
	testkit.Isolate(t, map[string]string{"STEWARD_REPORTS_DIR": ""})
	var table strings.Builder
	if err := run(t.Context(), &table, filepath.Join(t.TempDir(), "home"), 10, time.Hour); err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		if !strings.Contains(table.String(), "| `"+page+"` |") {
			t.Errorf("no row for %s in:\n%s", page, &table)
		}
	}
}
