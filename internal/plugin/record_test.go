package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
)

func TestAiAssistsRecords(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	notes := b.write("notes", files{skillFile: "---\nname: notes\ndescription: x\nallowed-tools: Bash\n---\nmine"})
	kit := b.write("kit", files{"commands/go.md": "Go", ".mcp.json": `{"db": {"command": "db"}}`})
	market := b.write("shop", files{catalogFile: `{"plugins": [{"name": "tea", "source": "./tea"}]}`, "tea/commands/brew.md": "Brew"})
	const common = `"source": %[1]q, "cache_path": %[1]q, "branch": "main"`
	const installed = common + `, "source_type": "local", "installed_at": "2026-01-02T03:04:05.123456"`
	b.write("the home", files{
		skillShelf.file:  "\ufeff" + fmt.Sprintf(`{"theme": "dark", "skills": [7, {"name": "notes", "stars": 9007199254740993, `+installed+"}]}\r\n", notes),
		pluginShelf.file: fmt.Sprintf(`{"plugins": [{"name": "kit", "mcp_server_names": ["kit__db"], `+installed+`}]}`, kit),
		marketShelf.file: fmt.Sprintf(`{"marketplaces": [{"name": "shop", `+common+`}]}`, market),
	})
	inv := Installed(b.Home)
	testkit.Equal(t, b.bodies(), files{"notes": "mine", "kit:go": "Go"})
	testkit.Equal(t, len(inv.Servers)+len(inv.Skills[0].AllowedTools), 0)
	testkit.Fails(t, inv.Problems[0], "installed-skills.json: skill 1")
	testkit.Fails(t, inv.Problems[1], "kit__db is off until you confirm it")

	b.ok(b.UpdateSkill(ctx, "notes"))
	testkit.Equal(t, Installed(b.Home).Skills[0].AllowedTools, []string{"Bash"})
	for _, kept := range []string{`"theme": "dark"`, `"stars": 9007199254740993`, "7,"} {
		testkit.Contains(t, testkit.ReadFile(t, b.Home.Path(skillShelf.file)), kept)
	}
	b.ok(b.InstallPlugin(ctx, "tea"))
	b.ok(b.UninstallPlugin(ctx, "kit"))
	b.ok(b.RemoveMarketplace(ctx, "shop"))
	testkit.Equal(t, isDir(kit) && isDir(market) && isDir(notes), true)
}

func TestDamagedRecordsCostNoCopies(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	dir := b.write("notes", files{skillFile: skillText("notes", "x")})
	b.ok(b.InstallSkill(ctx, dir, ""))
	b.ok(b.InstallPlugin(ctx, b.write("kit", files{"commands/go.md": "Go"})))
	testkit.WriteFile(t, b.Home.Path(skillShelf.file), "{\n,")
	b.fails("installed-skills.json:2")(b.InstallSkill(ctx, dir, ""))
	testkit.Fails(t, Installed(b.Home).Problems[0], "installed-skills.json:2")
	testkit.Equal(t, b.bodies(), files{"kit:go": "Go"})
	testkit.Equal(t, b.copies(), 2)
}

func TestTheHomeCanMove(t *testing.T) {
	b := newBench(t)
	b.ok(b.InstallSkill(t.Context(), b.write("notes", files{skillFile: skillText("notes", "x")}), ""))
	moved := filepath.Join(b.dir, "moved")
	testkit.Check(t, os.Rename(b.Home.Dir, moved))
	t.Setenv("STEWARD_HOME", moved)
	b.Home = testkit.Must(home.Open(""))
	testkit.Equal(t, b.bodies(), files{"notes": "x"})
}
