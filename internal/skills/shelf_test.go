package skills_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"testing/synctest"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/skill"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

// A bot is a home with a database, a workspace and a log.
type bot struct {
	*testing.T
	home      *home.Home
	db        *store.DB
	workspace string
	log       strings.Builder
}

func newBot(t *testing.T, env map[string]string) *bot {
	testkit.Isolate(t, env)
	b := &bot{T: t, home: testkit.Must(home.Open("")), workspace: t.TempDir()}
	b.db = testkit.Must(store.Open(t.Context(), testkit.Database(b.home.Path("state.db")), skills.Schema))
	t.Cleanup(func() { b.db.Close() })
	return b
}

func (b *bot) add(name, front, body string) string {
	return testkit.WriteFile(b, b.home.Path("skills", name, "SKILL.md"), "---\ndescription: About "+name+"\n"+front+"\n---\n"+body)
}

func (b *bot) shelf(installed ...skill.Skill) *skills.Shelf {
	log := slog.New(slog.NewTextHandler(&b.log, nil))
	shelf, problems := skills.Open(b.home, b.db, log, installed)
	for _, problem := range problems {
		log.Warn("skipping a skill", "error", problem)
	}
	return shelf
}

func (b *bot) tools() map[string]access.Tool {
	tools := map[string]access.Tool{}
	for _, tool := range b.shelf().Tools(access.Bounds{Workspace: b.workspace, Never: []string{b.home.Dir, "/proc"}}) {
		tools[tool.Name] = tool
	}
	return tools
}

func (b *bot) call(tool, args string) (steward.Result, error) {
	return b.tools()[tool].Run(b.Context(), []byte(args))
}

func TestTheUsersOwnSkillWinsAndABrokenOneHidesNone(t *testing.T) {
	b := newBot(t, nil)
	b.add("notes", "", "mine")
	testkit.WriteFile(t, b.home.Path("skills", "broken", "SKILL.md"), "Oops")
	list := b.shelf(skill.Skill{Name: "notes", Path: "/cache/SKILL.md"}, skill.Skill{Name: "kit:plan"}).List()
	testkit.Equal(t, len(list), 2)
	testkit.Equal(t, []string{list[0].Name, list[1].Body}, []string{"kit:plan", "mine"})
	testkit.Contains(t, b.log.String(), "broken/SKILL.md:1: there is no front matter")
	testkit.Contains(t, b.log.String(), "/cache/SKILL.md:1: the name")
}

func TestThePromptIsSmallAndDoesNotChangeWithUse(t *testing.T) {
	b := newBot(t, nil)
	testkit.Equal(t, b.shelf().Prompt(), "")
	b.add("first", "", "")
	if prompt := b.shelf().Prompt(); !strings.HasSuffix(prompt, "\n- first: About first") {
		t.Errorf("the prompt for one skill is %q", prompt)
	}
	for i := range 300 {
		b.add(fmt.Sprintf("skill-%03d", i), "", "")
	}
	prompt := b.shelf().Prompt()
	if len(prompt) > 1200 {
		t.Errorf("the prompt has %d bytes", len(prompt))
	}
	testkit.Contains(t, prompt, fmt.Sprintf("There are %d more skills; search for them with find_tools.", 301-strings.Count(prompt, "\n- ")))
	testkit.Must(b.call("use_skill", `{"name": "skill-299"}`))
	testkit.Equal(t, b.shelf().Prompt(), prompt)
	testkit.Contains(t, testkit.Must(b.call("list_skills", `{}`)).Text, "skill-299: About")
}

func TestDirsAreResolvedAndNeverHoldTheHome(t *testing.T) {
	b := newBot(t, nil)
	target := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	testkit.Check(t, os.Symlink(target, b.home.Path("link")))
	shelf := b.shelf(
		skill.Skill{Name: "linked", Dir: b.home.Path("link")}, skill.Skill{Name: "command"},
		skill.Skill{Name: "home", Dir: b.home.Dir}, skill.Skill{Name: "above", Dir: filepath.Dir(b.home.Dir)})
	testkit.Equal(t, shelf.Dirs(), []string{target})
}

func TestInvoke(t *testing.T) {
	b := newBot(t, nil)
	b.add("greet", "disable-model-invocation: true", "Greet <$1> in <$2>.")
	b.add("quiet", "user-invocable: false", "")
	shelf := b.shelf(skill.Skill{Name: "kit:pack", Body: "Pack for $ARGUMENTS"})
	for text, want := range map[string]string{
		`/greet "Ada L" French`: "Greet <Ada L> in <French>.\n\n(From the skill greet. Its paths are relative to its folder, " + b.home.Path("skills", "greet") + ")",
		" /kit:pack\nOslo":      "Pack for Oslo",
		"greet Ada":             "", "/greeting": "", "/greet/x is a path": "", "/": "", "": "",
	} {
		prompt, _, ok, err := shelf.Invoke(t.Context(), text)
		if prompt != want || ok != (want != "") || err != nil {
			t.Errorf("%q gives %q, %v, %v; want %q", text, prompt, ok, err, want)
		}
	}
	_, _, _, err := shelf.Invoke(t.Context(), "/quiet")
	testkit.Fails(t, err, "user-invocable: false")
}

func TestUsesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // so that a slow machine cannot outlast the wait for a count
		b := newBot(t, nil)
		b.add("idle", "", "")
		b.add("notes", "", "")
		testkit.Must(b.call("use_skill", `{"name": "notes"}`))
		_, _, _, err := b.shelf().Invoke(t.Context(), "/notes")
		testkit.Check(t, err)
		_, err = b.call("use_skill", `{"name": "none"}`)
		testkit.Fails(t, err, "there is no skill")

		stats := testkit.Must(b.shelf().Stats(t.Context()))
		testkit.Equal(t, stats, []skills.Stat{{Name: "notes", Uses: 2, LastUsed: stats[0].LastUsed}, {Name: "idle"}})
	})
}

func TestCountingNeitherFailsNorBlocksAUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // so that a slow machine cannot outlast the wait for a count
		b := newBot(t, nil)
		b.add("notes", "", "Tidy them.")
		use := func() { testkit.Contains(t, testkit.Must(b.call("use_skill", `{"name": "notes"}`)).Text, "Tidy them.") }
		testkit.Must(b.db.Exec(t.Context(), `DROP TABLE skill_uses`))
		use()
		testkit.Contains(t, b.log.String(), "not counted")
		testkit.Check(t, b.db.Write(t.Context(), func(*sql.Tx) error { use(); return nil }))
	})
}
