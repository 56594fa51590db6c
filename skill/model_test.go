package skill_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/skill"
	"github.com/steward/steward/stewardtest"
)

var three = []skill.Skill{
	{Name: "deploy", Description: "Ship it", Body: "deploy-body", UserOnly: true},
	{Name: "minutes", Description: "Write\nminutes", Body: "minutes-body"},
	{Name: "poems", Description: "Write poems", Body: "poems-body"},
}

func TestPromptKeepsToItsBudget(t *testing.T) {
	var skills []skill.Skill
	for i := range 20 {
		skills = append(skills, skill.Skill{Name: fmt.Sprint("s", i), Description: strings.Repeat("é", 400)})
	}
	for budget := 0; budget < 20_000; budget += 97 {
		text, omitted := skill.Prompt(skills, budget)
		if len(text) > budget || !utf8.ValidString(text) || strings.Count(text, "\n- ")+omitted != len(skills) {
			t.Fatalf("with %d bytes, %d are omitted from %q", budget, omitted, text)
		}
		if budget > 2300 && omitted > 0 {
			t.Fatalf("with %d bytes, %d are omitted where shortening would do", budget, omitted)
		}
	}
}

func TestAUserOnlySkillIsHiddenFromTheModel(t *testing.T) {
	text, _ := skill.Prompt(three, 1000)
	_, list, _ := strings.Cut(text, "\n")
	testkit.Equal(t, list, "- minutes: Write minutes\n- poems: Write poems")
	text, _ = skill.Prompt(three[:1], 1000)
	testkit.Equal(t, text, "")
	_, err := skill.Tool(three).Run(t.Context(), []byte(`{"name": "deploy"}`))
	testkit.Fails(t, err, `there is no skill "deploy"; choose from minutes, poems`)
}

func TestTheToolListsBundledFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "notes", "description: x")
	add := func(name string) { testkit.WriteFile(t, filepath.Join(dir, "notes", name), "") }
	for _, name := range []string{"forms.md", "scripts/tidy.py", ".env", ".git/HEAD", "node_modules/a/b.js"} {
		add(name)
	}
	tool := skill.Tool(testkit.Must(skill.Load(dir)))
	use := func() string { return testkit.Must(tool.Run(t.Context(), []byte(`{"name": "notes"}`))).Text }
	testkit.Equal(t, use(), "<skill name=\"notes\">\nBody.\n</skill>\nThe skill's paths are relative to its folder, "+
		filepath.Join(dir, "notes")+"\nFiles there:\nforms.md\nscripts/tidy.py")

	for i := range 60 {
		add(fmt.Sprintf("data/%02d", i))
	}
	testkit.Contains(t, use(), "data/49\nand more")
}

func TestRoutedBodiesKeepRequestsAppendOnly(t *testing.T) {
	chooser := stewardtest.Script(stewardtest.Say(`["minutes", "deploy", "made-up", "minutes"]`), stewardtest.Say(`["poems"]`), stewardtest.Say(`[]`))
	model := stewardtest.Script(stewardtest.Say("a"), stewardtest.Say("b"), stewardtest.Say("c"))
	chat := (&steward.Agent{Model: model}).Conversation("chat")
	for _, prompt := range []string{"Minutes", "A poem", "Thanks"} {
		parts := testkit.Must(skill.Attach(t.Context(), skill.ModelRouter(chooser), prompt, three))
		testkit.Must(chat.Ask(t.Context(), prompt, parts...))
	}
	requests := model.Requests()
	last := requests[2].Messages
	for _, request := range requests {
		testkit.Equal(t, request.Messages, last[:len(request.Messages)])
	}
	testkit.Equal(t, last[0].Text(), "Minutes\n\n<skill name=\"minutes\">\nminutes-body\n</skill>")
	testkit.Contains(t, last[2].Text(), "poems-body")
	testkit.Equal(t, last[4].Text(), "Thanks")
	if system := chooser.Requests()[0].System; strings.Contains(system, "deploy") || strings.Contains(system, "-body") {
		t.Errorf("the router was shown too much: %s", system)
	}
}

func TestRoutingReportsFailureAndAsksNothingWithoutSkills(t *testing.T) {
	router := skill.ModelRouter(stewardtest.Script(stewardtest.Fail(errors.New("down"))))
	testkit.Equal(t, testkit.Must(skill.Attach(t.Context(), router, "Hi", nil)), nil)
	_, err := skill.Attach(t.Context(), router, "Hi", three)
	testkit.Fails(t, err, "choosing skills: down")
}
