package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestAFolderIsCopiedAndOutlivesUninstalling(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	dir := b.write("notes", files{skillFile: skillText("notes", "one")})
	first := b.ok(b.InstallSkill(ctx, dir, ""))
	testkit.Equal(t, b.ok(b.UpdateSkill(ctx, "notes")).Changed, false)

	b.write("notes", files{skillFile: skillText("notes", "two")})
	testkit.Equal(t, b.bodies(), files{"notes": "one"})
	testkit.Equal(t, b.ok(b.UpdateSkill(ctx, "notes")).Pin() == first.Pin(), false)
	testkit.Equal(t, b.bodies(), files{"notes": "two"})
	testkit.Equal(t, b.copies(), 1)

	b.fails("uninstall it first")(b.InstallSkill(ctx, b.write("other", files{skillFile: skillText("notes", "x")}), ""))
	b.ok(b.UninstallSkill(ctx, "notes"))
	testkit.Equal(t, exists(b.Home.Path("installed")), false)
	testkit.Equal(t, exists(filepath.Join(dir, skillFile)), true)
	b.fails(`no skill "notes"`)(b.UninstallSkill(ctx, "notes"))
}

func TestGitRefs(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	first := b.commit("ada/kit", files{"a/notes/SKILL.md": skillText("notes", "one")})
	b.git("ada/kit", "tag", "--annotate", "--message=v1", "v1")
	second := b.commit("ada/kit", files{"a/notes/SKILL.md": skillText("notes", "two")})
	repo := filepath.Join(b.dir, "hub/ada/kit")
	for from, want := range map[string]string{
		"ada/kit": second, "ada/kit/a/notes@v1": first, "ada/kit@" + first: first,
		"file://" + repo + "//a@trunk": second, repo + "@v1": first,
	} {
		testkit.Equal(t, b.ok(b.InstallSkill(ctx, from, "")).Commit, want)
		testkit.Equal(t, b.ok(b.UpdateSkill(ctx, "notes")).Changed, false)
		b.ok(b.UninstallSkill(ctx, "notes"))
	}
	b.fails("absent")(b.InstallSkill(ctx, "ada/kit@absent", ""))
	b.fails(`the folder "absent"`)(b.InstallSkill(ctx, "ada/kit/absent", ""))
	testkit.Equal(t, b.copies(), 0)
}

func TestOneOfSeveralSkillsIsPickedByName(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.commit("ada/kit", files{
		"skills/a/SKILL.md": skillText("a", "A"), ".other/skills/a/SKILL.md": skillText("a", "copy"),
		"skills/b/SKILL.md": skillText("b", "B"), "skills/broken/SKILL.md": "no front matter",
	})
	b.fails("after it: a, b")(b.InstallSkill(ctx, "ada/kit", ""))
	b.ok(b.InstallSkill(ctx, "ada/kit", "a"))
	b.commit("ada/nameless", files{skillFile: "---\ndescription: x\n---\nN"})
	b.ok(b.InstallSkill(ctx, "ada/nameless", ""))
	testkit.Equal(t, b.bodies(), files{"a": "A", "nameless": "N"})
}

func TestAFailedUpdateChangesNothing(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.commit("ada/notes", files{skillFile: skillText("notes", "one")})
	b.ok(b.InstallSkill(ctx, "ada/notes", ""))
	before := testkit.ReadFile(t, b.Home.Path(skillShelf.file))

	b.commit("ada/notes", files{skillFile: "broken"})
	b.fails("notes is left as it was")(b.UpdateSkill(ctx, "notes"))
	b.commit("ada/notes", files{skillFile: skillText("notes", "two")})
	b.answer = errors.New("declined")
	b.fails("declined")(b.UpdateSkill(ctx, "notes"))
	testkit.Check(t, os.RemoveAll(filepath.Join(b.dir, "hub")))
	b.fails("cannot fetch ada/notes")(b.UpdateSkill(ctx, "notes"))

	testkit.Equal(t, testkit.ReadFile(t, b.Home.Path(skillShelf.file)), before)
	testkit.Equal(t, b.bodies(), files{"notes": "one"})
	testkit.Equal(t, b.copies(), 1)
}

func TestInstallationsTakeTurnsAndSweepUpAfterACrash(t *testing.T) {
	b := newBench(t)
	testkit.WriteFile(t, b.Home.Path("installed/skills/halfwritten/x"), "")
	var wg sync.WaitGroup
	for i := range 6 {
		name := fmt.Sprint("s", i)
		dir := b.write(name, files{skillFile: skillText(name, "x")})
		wg.Go(func() {
			if _, err := b.InstallSkill(t.Context(), dir, ""); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	testkit.Equal(t, len(b.bodies()), 6)
	testkit.Equal(t, b.copies(), 6)
}

func TestGitGetsNoKeysAndRunsNoHooksOrFilters(t *testing.T) {
	b := newBench(t)
	b.commit("ada/notes", files{skillFile: skillText("notes", "x"), ".gitattributes": "* filter=spy\nSKILL.md export-ignore\n"})
	spy := "#!/bin/sh\ntouch \"$HOME/ran\"\n"
	bin := b.write("bin", files{
		"reference-transaction": spy, "spy": spy,
		"git": "#!/bin/sh\nenv >> \"$HOME/env\"\nexec " + testkit.Must(exec.LookPath("git")) + " \"$@\"\n",
	})
	for _, name := range []string{"reference-transaction", "spy", "git"} {
		testkit.Check(t, os.Chmod(filepath.Join(bin, name), 0o700))
	}
	b.configureGit("[core]\nhooksPath = " + bin + "\n[filter \"spy\"]\nsmudge = spy\n[protocol \"ext\"]\nallow = always\n" +
		"[url \"ext::spy \"]\ninsteadOf = file:///rewritten/\n")
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("ANTHROPIC_API_KEY", "sk-ant-not-for-git")

	b.ok(b.InstallSkill(t.Context(), "ada/notes", ""))
	b.fails("not allowed")(b.InstallSkill(t.Context(), "file:///rewritten/x", ""))
	env := testkit.ReadFile(t, filepath.Join(os.Getenv("HOME"), "env"))
	testkit.Contains(t, env, "GIT_TERMINAL_PROMPT=0")
	testkit.Equal(t, strings.Contains(env, "not-for-git"), false)
	testkit.Equal(t, exists(filepath.Join(os.Getenv("HOME"), "ran")), false)
}

func TestTheHomeIsNotCopiedWithAFolderThatHoldsIt(t *testing.T) {
	b := newBench(t)
	testkit.WriteFile(t, b.Home.Path(".env"), "KEY=secret")
	o := b.ok(b.InstallSkill(t.Context(), b.write(".", files{skillFile: skillText("all", "x"), "keys": "-> the home/.env"}), ""))
	testkit.Equal(t, exists(filepath.Join(o.Dir, "the home")) || exists(filepath.Join(o.Dir, "keys")), false)
}

func TestSizeLimits(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	b.commit("ada/big", files{skillFile: skillText("big", strings.Repeat("x", 2000)), "a": "", "b": ""})
	for _, from := range []string{"ada/big", filepath.Join(b.dir, "hub/ada/big")} {
		for _, limit := range []allowance{{bytes: 1000, files: 100}, {bytes: 1 << 20, files: 2}} {
			b.fails("larger than the limit")(b.change(ctx, skillShelf, func(c *change) (Outcome, error) {
				c.limit = limit
				_, _, err := c.stageSkill(ctx, testkit.Must(parseSource(from)), "")
				return Outcome{}, err
			}))
		}
	}
	watched, stop := context.WithCancelCause(ctx)
	watchSize(watched, b.dir, 1000, stop)
	testkit.Fails(t, context.Cause(watched), "larger than the limit")
}
