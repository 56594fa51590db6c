package assistant_test

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/session"
)

// reloads checks what a reload names as changed, and a part of each problem. A second must find nothing.
func (b *bot) reloads(changes string, problems ...string) {
	b.t.Helper()
	changed, found := b.Reload(b.t.Context())
	testkit.Equal(b.t, strings.Join(changed, " "), changes)
	if len(found) != len(problems) {
		b.t.Fatalf("the problems are %q, want %q", found, problems)
	}
	for i, problem := range problems {
		testkit.Fails(b.t, found[i], problem)
	}
	if changed, found = b.Reload(b.t.Context()); len(changed)+len(found) > 0 {
		b.t.Errorf("a second reload found %q and %q", changed, found)
	}
}

// deskWith writes a servers file in which desk has the variable V.
func (b *bot) deskWith(v string) {
	b.write("$BOT/mcp_servers.yaml", fmt.Sprintf("servers: {desk: {command: %q, args: [desk, $OUT], env: {V: %q}}}", testkit.Must(os.Executable()), v))
}

func (b *bot) deskHas(v string) {
	b.t.Helper()
	b.attempt("trusted", `desk__variable {"text": "V"}`)
	testkit.Contains(b.t, b.result(), fmt.Sprintf("V=%q", v))
}

func TestReloadLeavesARunItsServers(t *testing.T) {
	b := newBot(t)
	b.deskWith("old")
	b.reloads("")
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		switch r.Round {
		case 1:
			b.deskWith("new")
		case 2:
			b.write("$BOT/mcp_servers.yaml", "")
		case 3:
			return testkit.Say("finished")
		}
		b.Reload(t.Context())
		return testkit.Use("desk__variable", `{"text": "V"}`+strings.Repeat(" ", r.Round))
	})
	testkit.Equal(t, b.ask("", "trusted").Status, session.Done)
	testkit.Equal(t, []int{strings.Count(strings.Join(b.api.Last().Results, ""), `V="old"`), b.starts()}, []int{3, 1})
	b.attempt("trusted", `desk__variable {}`)
	testkit.Contains(t, b.result(), "unknown tool")
}

func TestReloadOfServers(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/mcp_servers.yaml", "servers: [")
	b.Warm(t.Context())
	b.reloads("", "mcp_servers.yaml:1")

	b.deskWith("${COLOUR:-none}")
	b.reloads("mcp_servers.yaml")
	for b.starts() == 0 { // with no run to ask for it
		time.Sleep(5 * time.Millisecond)
	}
	b.write("$BOT/.env", "OTHER=1")
	b.reloads(".env")
	for text, problem := range map[string]string{"servers: [": "mcp_servers.yaml:1", "servers: {desk: {args: []}}": "either a command or a url"} {
		b.write("$BOT/mcp_servers.yaml", text)
		b.reloads("", problem)
		b.deskHas("none")
	}
	testkit.Equal(t, b.starts(), 1)

	// The last good version still follows .env, and a restart from elsewhere.
	b.write("$BOT/.env", "COLOUR=red")
	b.reloads(".env mcp_servers.yaml")
	b.deskHas("red")
	b.deskWith("${COLOUR:-none}")
	b.reloads("")

	command := testkit.Must(assistant.Open(t.Context(), testkit.Must(home.Open("")), b.Log))
	testkit.Must(testkit.Must(command.Servers()).Restart(t.Context(), "desk"))
	testkit.Check(t, command.Close())
	b.reloads("mcp_servers.yaml")
	b.deskHas("red")
	testkit.Equal(t, b.starts(), 4)
}

func TestReloadOfSettings(t *testing.T) {
	b := newBot(t)
	b.reloads("")
	for _, step := range []struct {
		text, changes, turns string
		problems             []string
	}{
		{"\uFEFFSTEWARD_MAX_TURNS=7\r\n", ".env", "7", nil},
		{"# fewer\nSTEWARD_MAX_TURNS=few", "", "7", []string{".env:2"}},
		{"STEWARD_MAX_TURNS='8", "", "7", []string{".env:1"}},
		{"", ".env", "", nil},
		{"STEWARD_MAX_TURNS='8", "", "", []string{".env:1"}}, // it was mended in between
	} {
		b.write("$BOT/.env", step.text)
		b.reloads(step.changes, step.problems...)
		testkit.Equal(t, b.Home.Getenv("STEWARD_MAX_TURNS"), step.turns)
	}

	for _, text := range []string{"WIKI_TOKEN=first-secret", "WIKI_TOKEN=second-secret"} {
		b.write("$BOT/.env", text)
		b.reloads(".env")
	}
	testkit.Equal(t, b.Home.Secrets.Mask("first-secret second-secret"), "[secret] [secret]")
}

func TestReloadOfPrices(t *testing.T) {
	b := newBot(t)
	b.reloads("")
	name := testkit.Must(b.Models.Main("")).Name
	b.write("$BOT/models.yaml", fmt.Sprintf("models: {%q: {input: 10000, output: 0}}", name))
	b.reloads("models.yaml")
	b.write("$BOT/models.yaml", fmt.Sprintf("models: {%q: {inptu: 1}}", name))
	b.reloads("", "inptu")
	testkit.Equal(t, *b.attempt("standard").Cost, 1)
}

func TestReloadOfVariables(t *testing.T) {
	b := newBot(t)
	b.reloads("")
	b.write("$BOT/variables.yaml", "city: ${CITY:-Paris}")
	b.reloads("variables.yaml")
	b.write("$BOT/.env", "CITY=Oslo")
	b.reloads(".env variables.yaml")

	b.write("$BOT/variables.yaml", "city: [")
	testkit.Equal(t, b.Variables(t.Context())["city"].String(), "Oslo") // a run finds it first
	b.reloads("", "variables.yaml:1")
	testkit.Equal(t, len(b.notes), 0)
}

func TestReloadOfSkills(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/skills/bad/SKILL.md", "No front matter")
	b.Skills() // which only logs it
	b.reloads("", "no front matter")

	const path = "$BOT/skills/minutes/SKILL.md"
	b.write(path, "---\ndescription: Write minutes\n---\nBe brief.")
	b.reloads("skills")
	b.write(path, "---\ndescription: Write minutes\nBe long.")
	for range 2 {
		b.attempt("standard", `use_skill {"name": "minutes"}`)
		testkit.Contains(t, b.result(), "Be brief.")
	}
	b.reloads("", "does not end")

	testkit.Check(t, os.Remove(b.expand(path)))
	b.reloads("skills")
	testkit.Equal(t, len(b.Skills().List()), 0)
}

func TestReloadWaitsForAFileToBeWritten(t *testing.T) {
	b := newBot(t)
	b.deskWith("kept")
	b.reloads("")
	b.write("$BOT/mcp_servers.yaml", "")
	synctest.Test(t, func(t *testing.T) {
		time.AfterFunc(time.Millisecond, func() { b.deskWith("kept") })
		changed, _ := b.Reload(t.Context())
		testkit.Equal(t, changed, nil)
	})
	b.reloads("")
}

func TestReloadsAmidRuns(t *testing.T) {
	b := newBot(t)
	b.deskWith("${N}")
	b.reloads("")
	b.Warm(t.Context())
	b.api.Follow(testkit.Steps(testkit.Use("desk__echo", `{"text": "hi"}`), testkit.Say("finished")))
	var all sync.WaitGroup
	for i := range 5 {
		b.write("$BOT/.env", fmt.Sprint("N=", i))
		for range 2 {
			all.Go(func() { b.Reload(t.Context()) })
			all.Go(func() { testkit.Equal(t, b.ask("", "trusted").Status, session.Done) })
		}
		b.Reload(t.Context())
	}
	all.Wait()
	for _, request := range b.api.Requests() {
		for _, result := range request.Results {
			testkit.Contains(t, result, "echo: hi")
		}
	}
	b.deskHas("4")
}

// BenchmarkIdleReload measures a reload that finds nothing changed.
func BenchmarkIdleReload(b *testing.B) {
	for _, skills := range []int{0, 100} {
		b.Run(fmt.Sprint(skills, "skills"), func(b *testing.B) {
			b.Setenv("STEWARD_HOME", b.TempDir())
			h := testkit.Must(home.Open(""))
			for i := range skills {
				testkit.WriteFile(b, h.Path("skills", fmt.Sprint("s", i), "SKILL.md"), "---\ndescription: A skill\n---\n")
			}
			a := testkit.Must(assistant.Open(b.Context(), h, slog.New(slog.DiscardHandler)))
			a.Reload(b.Context())
			for b.Loop() {
				a.Reload(b.Context())
			}
			testkit.Check(b, a.Close())
		})
	}
}
