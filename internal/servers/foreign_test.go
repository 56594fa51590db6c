package servers_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/servers"
)

func TestReadForeign(t *testing.T) {
	testkit.Isolate(t, nil)
	h, dir := testkit.Must(home.Open("")), t.TempDir()
	for text, want := range map[string]string{
		"\uFEFF" + `{"mcpServers": {"a": {"command": "node", "args": ["./a.js", 80], "env": {"N": 1, "E": null}}}} // end`: "node [DIR/a.js 80] map[E: N:1]",
		`{"mcp": {"servers": {"a": {"command": "./a", "cwd": "${workspaceFolder}/x", "env": {"K": "${env:K}"}}}}}`:         "./a [] map[K:${K}] DIR/x",
		`{"projects": {"/p": {"mcpServers": {"a": {"command": "a", "args": ["."], "env": {"K": "${K:-k}"}}}}}}`:            "a [/p] map[K:${K:-k}]",
		`{"mcpServers": {"a": {"serverUrl": "https://example.com//mcp", "type": "streamableHttp", "disabled": true}}}`:     "https://example.com//mcp false",
		`{"servers": {"a": {"command": "a", "args": ["${input:key}"]}}}`:                                                   "would not be expanded",
		`{"servers": {"a": {"command": "a", "env": {"K": "${config:k}"}}}}`:                                                "only the editor knows",
		`{"servers": {"a": {"command": "a", "args": "b"}}}`:                                                                "args is a list",
		"{\"servers\": {\n\"a\": hunter2}}":                                                                                "mcp.json:2: this is not JSON",
		"\n" + strings.Repeat("[", 201):                                                                                    "mcp.json:2: this is nested more than 200 deep",
		`{"theme": "dark"}`:                                                                                                "there is nothing under",
	} {
		path := filepath.Join(dir, ".cursor", "mcp.json")
		testkit.WriteFile(t, path, text)
		entries, err := servers.ReadForeign(h, path)
		got := fmt.Sprintln(err)
		for _, e := range entries {
			got = fmt.Sprintln(e.Command, e.Args, e.Env, e.Dir, e.URL, e.Enabled, e.Err)
		}
		testkit.Contains(t, strings.ReplaceAll(got, dir, "DIR"), want)
	}
}
