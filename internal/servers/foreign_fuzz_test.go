package servers

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

func FuzzStringsAndCommentsAddNoDepth(f *testing.F) {
	for _, seed := range []string{strings.Repeat("[", 2*maxForeignDepth), `\"` + strings.Repeat("{", 2*maxForeignDepth), "/* // \\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tooDeep(text)
		quoted, _ := json.Marshal(text)
		if line := tooDeep("[" + string(quoted) + "] // " + string(quoted)); line != 0 {
			t.Errorf("%s counts as too deep", quoted)
		}
	})
}

func FuzzAForeignFileIsReadOrHasALine(f *testing.F) {
	f.Add(`{"mcpServers": {"a b": {"command": "./run", "args": ["${workspaceFolder}/x", 1, true], "env": {"K": "${input:api-key}"}}}}`)
	f.Add("// VS Code\n" + `{"mcp": {"servers": {"b": {"type": "http", "url": "http://${env:HOST}/mcp", "headers": {"A": "${B:-c}"},},}}, /* end */}`)
	f.Add(`{"projects": {"/p": {"mcpServers": {"c": {"command": "x", "cwd": "..", "disabled": true, "envFile": ".env"}, "d": null}}}}`)
	path := filepath.Join(f.TempDir(), "mcp.json")
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := ReadForeign(&home.Home{Secrets: new(home.Secrets)}, testkit.WriteFile(t, path, text))
		if err != nil && !errors.As(err, new(*userfile.Error)) {
			t.Errorf("got %v", err)
		}
		for _, e := range entries {
			if name := SafeName(e.Name); name != "" && !serverName().MatchString(name) {
				t.Errorf("%q became %q", e.Name, name)
			}
		}
	})
}
