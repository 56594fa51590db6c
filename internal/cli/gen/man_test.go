package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/base/testkit"
)

func TestAPageHasTheCommandsBelowItFitToCopy(t *testing.T) {
	run := func(*cobra.Command, []string) {}
	root, runs := &cobra.Command{Use: "steward"}, &cobra.Command{Use: "runs", Short: "See runs"}
	runs.AddCommand(&cobra.Command{Use: "show RUN", Long: ".env is read first.", Example: `steward runs show "a\b" --json`, Run: run})
	root.AddCommand(runs, &cobra.Command{Use: "old", Hidden: true, Run: run})

	pages := manPages(root)
	testkit.Equal(t, slices.Sorted(maps.Keys(pages)), []string{"steward", "steward-runs"})
	testkit.Contains(t, pages["steward"], `steward\-runs(1)`)
	testkit.Contains(t, pages["steward-runs"], "\n\\&.env is read first.\n")
	testkit.Contains(t, pages["steward-runs"], `steward runs show \(dqa\eb\(dq \-\-json`)
}
