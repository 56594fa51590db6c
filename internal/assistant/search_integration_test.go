//go:build integration

package assistant_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestFindToolsOverRealServers(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/mcp_servers.yaml", `servers:
  everything: {command: mcp-server-everything}
  files: {command: mcp-server-filesystem, args: [$WS]}
  time: {command: mcp-server-time, args: [--local-timezone, UTC]}`)
	found := regexp.MustCompile(`(?:^|\n\n)([\w-]+): `)
	requests, hits := 0, 0
	for line := range strings.Lines(testkit.ReadFile(t, "testdata/requests.tsv")) {
		query, right, ok := strings.Cut(line, "\t")
		if !ok {
			continue
		}
		requests++
		b.attempt("standard", fmt.Sprintf(`find_tools {"query": %q}`, query))
		var names []string
		for _, match := range found.FindAllStringSubmatch(b.result(), -1) {
			names = append(names, match[1])
		}
		if slices.ContainsFunc(strings.Fields(right), func(name string) bool { return slices.Contains(names, name) }) {
			hits++
		} else {
			t.Logf("missed %q, and found %v", query, names)
		}
	}
	t.Logf("%d of %d requests had a right tool in the top five", hits, requests)
	if requests != 40 || hits < 36 {
		t.Errorf("want 36 of 40; the notes were %q", b.notes)
	}

	b.attempt("standard", `read_mcp_resource {"server": "everything", "uri": "demo://resource/dynamic/text/1"}`)
	testkit.Contains(t, b.result(), "Resource 1")
}
