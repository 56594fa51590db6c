package plugin

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestLinksAreFollowedButNotOutOfTheSource(t *testing.T) {
	b := newBench(t)
	secret := b.write("secret", files{skillFile: skillText("secret", "x")})
	b.commit("ada/all", files{
		"shared/plan/SKILL.md": skillText("plan", "shared"), "shared/plan/again": "-> ../../kit/skills/plan",
		"kit/skills/plan":      "-> ../../shared/plan",
		"kit/lib/own/SKILL.md": skillText("own", "own"), "kit/skills/own": "-> ../lib/own",
		"kit/skills/dead": "-> absent", "kit/skills/self": "-> self", "kit/skills/up": "-> ../..",
		"kit/skills/secret": "-> " + secret, "kit/commands/own.md": "loses to the skill", "out": "-> " + secret,
	})
	b.ok(b.InstallPlugin(t.Context(), "ada/all/kit"))
	testkit.Equal(t, b.bodies(), files{"kit:plan": "shared", "kit:own": "own"})
	for _, notice := range []string{
		"skills/dead is skipped: it leads nowhere", "skills/self is skipped", "skills/up is skipped: it leads round in a loop",
		"skills/secret is skipped: it leads outside the source", "commands/own.md: the name kit:own is taken by skills/own/SKILL.md",
	} {
		b.noticed(notice)
	}
	b.fails("it leads outside the source")(b.InstallSkill(t.Context(), "ada/all/out", ""))
}

func TestThePluginRootIsExpandedAndExported(t *testing.T) {
	b := newBench(t)
	root := b.ok(b.InstallPlugin(t.Context(), b.write("my kit", files{
		"commands/go.md": "Run ${CLAUDE_PLUGIN_ROOT}/go with ${HOME}",
		".mcp.json": `{"db": {"command": "${CLAUDE_PLUGIN_ROOT}/db", "args": ["--in", "${CLAUDE_PLUGIN_ROOT}/data"],
			"env": {"DATA": "${CLAUDE_PLUGIN_ROOT}"}}}`,
	}))).Dir
	testkit.Equal(t, b.bodies(), files{"my-kit:go": "Run " + root + "/go with ${HOME}"})
	testkit.Equal(t, Installed(b.Home).Servers, []Server{{
		Name: "my-kit__db", Command: root + "/db", Args: []string{"--in", root + "/data"}, Dir: root,
		Env: files{"DATA": root, rootVariable: root}, Headers: files{},
	}})
}

func TestEveryWayToDeclareAServer(t *testing.T) {
	const servers = `{"db": {"type": "http", "url": "${DB_URL:-http://127.0.0.1/}${DB_PATH:-}", "headers": {"Authorization": "${DB_AUTH}"}}, "bad": {}}`
	for name, content := range map[string]files{
		"bare":    {".mcp.json": servers},
		"wrapped": {".mcp.json": `{"mcpServers": ` + servers + `}`},
		"inline":  {manifestFile: `{"mcpServers": ` + servers + `}`},
		"path":    {manifestFile: `{"mcpServers": "./conf/s.json"}`, "conf/s.json": servers},
		"list":    {manifestFile: `{"mcpServers": ["../outside.json", "./.mcp.json"]}`, ".mcp.json": servers},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.ok(b.InstallPlugin(t.Context(), b.write("kit", content)))
			b.noticed(`server "bad": it needs either a command or a url`)
			testkit.Equal(t, b.lastPlan().Servers["kit__db"].Variables(), []string{"DB_AUTH", "DB_PATH", "DB_URL"})
			testkit.Fails(t, errors.Join(Installed(b.Home).Problems...), "server kit__db needs DB_AUTH")

			const value = `pa"ss ${HOME} word`
			t.Setenv("DB_AUTH", value)
			testkit.Equal(t, Installed(b.Home).Servers, []Server{{
				Name: "kit__db", URL: "http://127.0.0.1/", Transport: "streamable-http", Env: files{}, Headers: files{"Authorization": value},
			}})
			testkit.Equal(t, b.Home.Secrets.Mask(value), "[secret]")
		})
	}
}

func TestWhatMustBeConfirmedAgain(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.ok(b.InstallPlugin(ctx, b.write("kit", files{"commands/go.md": "Go"})))
	testkit.Equal(t, b.lastPlan().Sensitive, false)
	for _, step := range []struct {
		change    files
		sensitive bool
	}{
		{files{".mcp.json": `{"db": {"command": "node", "args": ["db.js"], "env": {}}}`}, true},
		{files{"commands/go.md": "Go on", manifestFile: `{"version": "2"}`}, false},
		{files{"db.js": "changed"}, true},
		{files{manifestFile: `{"mcpServers": {"db": {"command": "node", "args": ["db.js"], "env": {"K": "${K:-}"}}}}`}, true},
		{files{"commands/go.md": "---\nallowed-tools: Read Bash\n---\nGo"}, true},
		{files{"commands/go.md": "---\nallowed-tools: Read\n---\nGo"}, false},
	} {
		b.write("kit", step.change)
		b.ok(b.UpdatePlugin(ctx, "kit"))
		if got := b.lastPlan().Sensitive; got != step.sensitive {
			t.Errorf("after %v, Sensitive = %t", step.change, got)
		}
	}
}

func TestEditingTheCopyConfirmsNothing(t *testing.T) {
	b := newBench(t)
	o := b.ok(b.InstallPlugin(t.Context(), b.write("kit", files{".mcp.json": `{"db": {"command": "db"}}`})))
	testkit.WriteFile(t, filepath.Join(o.Dir, ".mcp.json"), `{"db": {"command": "other"}, "new": {"command": "new"}}`)
	inv := Installed(b.Home)
	testkit.Equal(t, len(inv.Servers), 1)
	testkit.Equal(t, inv.Servers[0].Command, "db")
	testkit.Fails(t, inv.Problems[0], "kit__new is off")
}

func TestBrokenPartsHideNothingElse(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.ok(b.InstallPlugin(ctx, b.write("kit", files{
		"skills/a/SKILL.md": skillText("a", "A"), "skills/b/SKILL.md": "broken", ".mcp.json": "{", "hooks/hooks.json": "{}",
	})))
	b.noticed("kit: its hooks are skipped")
	b.noticed("skipped: skills/b/SKILL.md:1")
	b.noticed("skipped: .mcp.json:1")
	gone := b.ok(b.InstallPlugin(ctx, b.write("gone", files{"commands/go.md": "Go"})))
	testkit.Check(t, os.RemoveAll(gone.Dir))
	testkit.Equal(t, b.bodies(), files{"kit:a": "A"})

	result, err := Tool(b.Home).Run(ctx, []byte("{}"))
	testkit.Check(t, err)
	testkit.Contains(t, result.Text, `"skills":["kit:a"]`)
	testkit.Contains(t, result.Text, "run steward plugin update gone")
	testkit.Equal(t, b.ok(b.UpdatePlugin(ctx, "gone")).Changed, true)

	b.fails(`cannot be called "../x"`)(b.InstallPlugin(ctx, b.write("x", files{manifestFile: `{"name": "../x"}`})))
	b.fails("has no skills, commands, agents or MCP servers")(b.InstallPlugin(ctx, b.write("empty", files{"README.md": ""})))
}
