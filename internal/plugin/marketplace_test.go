package plugin

import (
	"fmt"
	"os"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestEveryKindOfEntry(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	pinned := b.commit("ada/far", files{"commands/go.md": "root", "sub/commands/go.md": "old"})
	b.git("ada/far", "branch", "stable")
	b.commit("ada/far", files{"sub/commands/go.md": "new"})
	b.commit("ada/shop", files{"plugins/near/commands/go.md": "near", catalogFile: fmt.Sprintf(`{
		"name": "shop", "metadata": {"pluginRoot": "./plugins"}, "plugins": [
		{"name": "path", "source": "./plugins/near"},
		{"name": "rooted", "source": "near"},
		{"name": "github", "source": {"source": "github", "repo": "ada/far"}},
		{"name": "url", "source": {"source": "url", "url": "https://github.com/ada/far.git", "path": "sub", "ref": "trunk", "sha": %q}},
		{"name": "subdir", "source": {"source": "git-subdir", "url": "ada/far", "path": "./sub"}},
		{"name": "branch", "source": {"source": "git", "url": "ada/far", "path": "sub", "branch": "stable"}},
		{"name": "npm", "source": {"source": "npm", "package": "x"}},
		{"name": "command", "source": {"source": "command", "command": "true"}},
		{"name": "above", "source": "../.."},
		{"name": "absolute", "source": "/plugins/near"},
		{"name": "escape", "source": {"source": "github", "repo": "ada/far", "path": "../shop"}},
		{"name": "option", "source": {"source": "github", "repo": "ada/far", "ref": "--all"}},
		{"name": "unpinned", "source": {"source": "github", "repo": "ada/far", "sha": "trunk"}},
		{"name": "file", "source": {"source": "url", "url": "file://%s/hub/ada/far"}},
		{"name": "../bad"}, 7]}`, pinned, b.dir)})
	b.ok(b.AddMarketplace(ctx, "ada/shop", ""))
	for _, name := range []string{"path", "rooted", "github", "url", "subdir", "branch"} {
		b.ok(b.InstallPlugin(ctx, name+"@shop"))
	}
	for name, want := range map[string]string{
		"npm": `"npm" is not supported`, "command": `"command" is not supported`, "above": "outside", "absolute": "outside",
		"escape": "outside", "option": "is not a branch", "unpinned": "is pinned to", "file": "from this machine",
		"absent": "no marketplace has", "absent@shop": "has no plugin", "path@absent": `no marketplace "absent"`,
	} {
		b.fails(want)(b.InstallPlugin(ctx, name))
	}
	testkit.Equal(t, b.bodies(), files{
		"path:go": "near", "rooted:go": "near", "github:go": "root", "url:go": "old", "subdir:go": "new", "branch:go": "old",
	})
	b.noticed(`plugin 15: "../bad" cannot be`)
}

func TestAnEntryCanBeTheManifest(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	dir := b.write("shop", files{
		"skills/pdf/SKILL.md": skillText("pdf", "P"), "skills/art/SKILL.md": skillText("art", "A"),
		".mcp.json": `{"db": {"command": "db"}}`,
		catalogFile: `{"name": "shop", "plugins": [
			{"name": "docs", "source": "./", "strict": false, "skills": ["./skills/pdf"]},
			{"name": "fun", "source": "./", "strict": false, "skills": ["./skills/art"]}]}`,
	})
	b.fails("is a marketplace")(b.InstallPlugin(ctx, dir))
	b.ok(b.AddMarketplace(ctx, dir, ""))
	b.ok(b.InstallPlugin(ctx, "docs"))
	b.ok(b.InstallPlugin(ctx, "fun"))
	testkit.Equal(t, b.ok(b.UpdatePlugin(ctx, "fun")).Changed, false)
	testkit.Equal(t, b.bodies(), files{"docs:pdf": "P", "fun:art": "A"})
	testkit.Equal(t, len(Installed(b.Home).Servers), 0)
}

func TestNicknamesAndUpdates(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	for _, repo := range []string{"ada/shop", "bob/shop"} {
		b.commit(repo, files{
			catalogFile:          `{"name": "shop", "plugins": [{"name": "kit", "description": "Trip tools", "source": "./kit"}]}`,
			"kit/commands/go.md": repo,
		})
	}
	b.ok(b.AddMarketplace(ctx, "ada/shop", ""))
	testkit.Equal(t, b.ok(b.AddMarketplace(ctx, "https://github.com/ada/shop.git", "")).Changed, false)
	b.fails(`already a marketplace "shop", from ada/shop`)(b.AddMarketplace(ctx, "bob/shop", ""))
	b.ok(b.AddMarketplace(ctx, "bob/shop", "bobs"))
	offers, _ := SearchPlugins(b.Home, []string{"TRIP", "bobs"})
	testkit.Equal(t, len(offers), 1)

	b.fails("kit@bobs, kit@shop")(b.InstallPlugin(ctx, "kit"))
	b.ok(b.InstallPlugin(ctx, "kit@bobs"))
	b.fails("uninstall it first")(b.InstallPlugin(ctx, "kit@shop"))
	commit := b.commit("bob/shop", files{"kit/commands/go.md": "newer"})
	testkit.Equal(t, b.ok(b.UpdatePlugin(ctx, "kit")).Commit, commit)

	testkit.Check(t, os.RemoveAll(b.dir+"/hub/ada"))
	b.fails("shop is left as it was")(b.UpdateMarketplace(ctx, "shop"))
	b.ok(b.RemoveMarketplace(ctx, "bobs"))
	testkit.Equal(t, b.bodies(), files{"kit:go": "newer"})
	testkit.Equal(t, b.copies(), 2)
}
