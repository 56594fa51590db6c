package crew_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/home"
)

// newHome returns a home with the given files: a name, its text, and so on.
func newHome(t *testing.T, files ...string) *home.Home {
	testkit.Isolate(t, nil)
	h := testkit.Must(home.Open(""))
	for i := 0; i < len(files); i += 2 {
		testkit.WriteFile(t, h.Path(files[i]), files[i+1])
	}
	return h
}

func load(h *home.Home, plugins ...crew.Plugin) (*crew.Roster, error) {
	return crew.Load(h, plugins, func(tool string) string { return strings.TrimPrefix(tool, "internal__") })
}

func agentFile(frontMatter string) string {
	return "---\ndescription: Work\n" + frontMatter + "\n---\nDo it.\n"
}

func named(r *crew.Roster, name string) crew.Agent {
	agent, _ := r.Named(name)
	return agent
}

func TestTheBuiltInAgents(t *testing.T) {
	r := testkit.Must(load(newHome(t)))
	testkit.Equal(t, r.Domains(), []string{"general", "k8s", "programmer", "sysadmin"})
	testkit.Equal(t, named(r, crew.FrontDoor).Agents, r.Domains())
	lead := testkit.Must(r.Find(" Programmer "))
	testkit.Equal(t, []string{lead.Name, lead.Level}, []string{"programmer", "high"})
	testkit.Contains(t, r.Team(lead.Agents).Prompt(), "\n- code-reviewer: Reviews")
	for _, agent := range r.Agents {
		testkit.Equal(t, agent.Warnings, nil)
	}
	_, err := r.Find("code-reviewer")
	testkit.Fails(t, err, "the known ones are general, k8s, programmer, sysadmin")
}

func TestListsOfTools(t *testing.T) {
	for frontMatter, want := range map[string]access.Kit{
		"model: inherit":                             {},
		"tools: *":                                   {},
		"tools:":                                     {Only: []string{}},
		"tools: NotebookEdit, Bash(git diff:*)":      {Only: []string{}},
		"tools: Read, Bash, WebFetch":                {Only: []string{"fetch_url", "read_file", "run_shell"}},
		`tools: ["Edit", "MultiEdit"]`:               {Only: []string{"edit_file"}},
		"tools:\n  - internal__grep\n  - Task(k8s)":  {Only: []string{"grep"}},
		"tools: mcp__jira__search mcp__Mail":         {Only: []string{"Mail__*", "jira__search"}},
		"tools: mcp__plugin_kit_desk__echo":          {Only: []string{"kit__desk__echo", "plugin_kit_desk__echo"}},
		"disallowedTools: Bash(rm:*), Edit, mcp__db": {Except: []string{"run_shell", "edit_file", "db__*"}},
	} {
		t.Run(frontMatter, func(t *testing.T) {
			kit := named(testkit.Must(load(newHome(t, "agents/a.md", agentFile(frontMatter)))), "a").Tools
			testkit.Equal(t, kit, want)
			var stored access.Kit // as in a run, where no tools must not turn into all
			testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(kit)), &stored))
			testkit.Equal(t, stored, want)
		})
	}
}

func TestAGlobForBuiltInToolsTakesInNoServer(t *testing.T) {
	kit := access.Kit{Only: []string{"kg_*"}}
	testkit.Equal(t, []bool{kit.Has("kg_stats"), kit.Has("kg__drop")}, []bool{true, false})
}

func TestClaudeCodesFilesLoadAsTheyAre(t *testing.T) {
	const rest = "model: claude-opus-4-1\ncolor: red\ntools: Read\nmaxTurns: 7\n---\n\nReview.\n"
	for _, description := range []string{
		`Use it for this: reviews. Examples:\n\n<example>\nContext: A change.\nuser: "Check it"\n</example>`,
		"Use it for this: reviews.\n\nExamples:\n\n<example>\nContext: It's done.\nuser: \"Check it\"\nassistant: \"I'll do so\"\n</example>",
		"|\n  Use it for this:\n  reviews.",
	} {
		text := "\ufeff" + strings.ReplaceAll("---\nname: Strict Reviewer\ndescription: "+description+"\n"+rest, "\n", "\r\n")
		a := named(testkit.Must(load(newHome(t, "agents/team/x.md", text, "agents/README.md", "Mine", "agents/.git/y.md", ""))), "strict-reviewer")
		testkit.Equal(t, fmt.Sprintln(a.Summary(), a.Domain, a.Level, a.Tools.Only, a.MaxTurns, a.Prompt, a.Warnings),
			"Use it for this: reviews. strict-reviewer high [read_file] 7 Review. []\n")
	}
}

func TestWhoTakesADomain(t *testing.T) {
	h := newHome(t, "agents/cluster.md", agentFile("domain: k8s"), "agents/code-reviewer.md", agentFile("tools: Read"),
		"agents/personal-assistant.md", agentFile("tools: Bash\nagents: k8s"),
		"kit/sysadmin.md", "---\ndescription: Mine\ndomain: sysadmin\nagents: helper, nobody\n---\nSee ${CLAUDE_PLUGIN_ROOT}",
		"kit/helper.md", agentFile("tools: mcp__plugin_kit_desk"), "kit/bad.md", "No front matter")
	r := testkit.Must(load(h, crew.Plugin{Name: "kit", Dir: "/kit", Files: []string{h.Path("kit/sysadmin.md"), h.Path("kit/helper.md"), h.Path("kit/bad.md")}}))
	for domain, want := range map[string]string{
		"k8s": "cluster", "programmer": "programmer", "sysadmin": "sysadmin", "kit:sysadmin": "kit:sysadmin", "helper": "kit:helper",
	} {
		testkit.Equal(t, testkit.Must(r.Find(domain)).Name, want)
	}
	testkit.Equal(t, named(r, "code-reviewer").Domain, "programmer")
	testkit.Equal(t, named(r, crew.FrontDoor).Tools.Only, []string{"ask_user"})
	testkit.Equal(t, named(r, "kit:helper").Tools.Only, []string{"kit__desk__*"})
	lead := named(r, "kit:sysadmin")
	testkit.Equal(t, append(lead.Agents, lead.Prompt), []string{"kit:helper", "See /kit"})
	testkit.Contains(t, lead.Warnings[0], `no specialist "nobody"`)
	testkit.Contains(t, r.Warnings[0], "bad.md:1: ")
}

func TestPolicies(t *testing.T) {
	r := testkit.Must(load(newHome(t, "state/model-policy.json", `{"version": 1, "programmer": "haiku"}`,
		"state/autonomy-levels.json", "{\"programmer\": \"standard\",\n\"k9s\": \"conservative\"}")))
	testkit.Equal(t, named(r, "programmer").Level, "low")
	member := named(r, "code-implementer")
	testkit.Equal(t, []string{member.Capped("trusted"), member.Capped("conservative"), named(r, "k8s").Capped("trusted")}, []string{"standard", "conservative", "trusted"})
	testkit.Contains(t, r.Warnings[0], `autonomy-levels.json:2: there is no domain "k9s"`)
}

func TestFaultsHaveALine(t *testing.T) {
	for _, c := range [][3]string{
		{"agents/a.md", "---\nname: a\n", ":1: the front matter does not end"},
		{"agents/a.md", "Only a prompt", ":1: an agent needs a description"},
		{"agents/a.md", "---\ndescription: x\n---\n", ":3: the agent has no prompt"},
		{"agents/a.md", agentFile("maxTurns: many"), ":3: maxTurns is"},
		{"agents/a.md", agentFile("disallowedTools: [Bash, Edit"), ":3: disallowedTools has"},
		{"agents/b.md", agentFile("name: twin"), ":1: the name twin is taken"},
		{"state/model-policy.json", "{\n\"k8s\": 3}", ":2: k8s is 3, but must be low"},
		{"state/autonomy-levels.json", "{\n\"k8s\": \"\"}", ":2: k8s is"},
		{"state/general-instructions.json", "{\"items\": [\n{\"id\": \"a\", \"text\": \"x\",\n\"status\": \"gone\"}]}", ":3: status is"},
		{"state/general-instructions.json", "{\n\"items\": [null]}", ":2: item 1 needs"},
		{"state/projects.json", "{\"items\": [\n{\"name\": \"a\", \"path\": \"rel\"}]}", ":2: item 1 needs"},
	} {
		h := newHome(t, "agents/a-twin.md", agentFile("name: twin"), c[0], c[1])
		_, agents := load(h)
		_, instructions := crew.State{Home: h}.Remember(t.Context(), crew.Instruction{Text: "x"})
		_, projects := crew.State{Home: h}.Projects()
		testkit.Contains(t, fmt.Sprint(agents, instructions, projects), c[0]+c[2])
		testkit.Equal(t, testkit.ReadFile(t, h.Path(c[0])), c[1])
	}
}

func TestWritesTakeTurnsAndKeepWhatTheyDoNotKnow(t *testing.T) {
	const instructions = "state/general-instructions.json"
	h := newHome(t, instructions, "\ufeff"+`{"version": "1.0", "mine": 12345678901234567890, "items": [{"id": "old", "text": "a < b", "why": "because"}]}`,
		crew.PreferencesFile, `{"theme": "dark", "context_gathering": {"depth": 2}}`)
	s := crew.State{Home: h}
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() {
			testkit.Must(s.Remember(t.Context(), crew.Instruction{Text: fmt.Sprint("Rule ", i), Supersedes: []string{"ol"}}))
		})
	}
	wg.Wait()
	all := testkit.Must(s.Instructions())
	testkit.Equal(t, []int{len(all), len(all.Active())}, []int{11, 10})
	testkit.Check(t, s.SetDefaultContext(t.Context(), "none"))
	text := testkit.ReadFile(t, h.Path(instructions)) + testkit.ReadFile(t, h.Path(crew.PreferencesFile))
	for _, want := range []string{`"1.0"`, "12345678901234567890", "a < b", "because", "dark", `"depth": 2`, `"default_level": "none"`} {
		testkit.Contains(t, text, want)
	}
	_, err := s.Forget(t.Context(), "")
	testkit.Fails(t, err, "no instruction has the id")
}

func TestATurnsProjects(t *testing.T) {
	h := newHome(t, "src/x", "", "src/heron/cmd/x", "", "src/heron2/x", "", "other/heron/x", "")
	s := crew.State{Home: h}
	for _, dir := range []string{"src/heron", "src", "src/heron2"} {
		testkit.Must(s.AddProject(t.Context(), h.Path(dir), func(*crew.Project) {}))
	}
	_, err := s.AddProject(t.Context(), h.Path("other/heron"), func(*crew.Project) {})
	testkit.Fails(t, err, "the name heron is taken")

	testkit.Check(t, os.Symlink(h.Path("src/heron/cmd"), h.Path("link")))
	all := testkit.Must(s.Projects())
	testkit.Equal(t, all.For(h.Path("link"), "Port Heron2's parser to heron."), crew.Projects{all[0], all[2]})
	testkit.Equal(t, all.For(h.Path("other"), "Count the herons"), nil)
}
