package skill_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward"
	"github.com/steward/steward/skill"
	"github.com/steward/steward/stewardtest"
)

// The model sees names and descriptions, and fetches a body when it wants one.
func Example() {
	skills, err := skill.Load("testdata/skills")
	if err != nil {
		log.Print(err) // the skills that could be read are still there
	}
	system, _ := skill.Prompt(skills, 2000)
	agent := &steward.Agent{
		Model:  stewardtest.Script(stewardtest.Call("use_skill", `{"name": "minutes"}`), stewardtest.Say("Present: Ada.")),
		System: system,
		Tools:  []steward.Tool{skill.Tool(skills)},
	}
	answer, err := agent.Ask(context.Background(), "Write up today's meeting.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(system)
	fmt.Println(answer.Text)
	// Output:
	// Skills. When one fits the task, first call use_skill with its name, and follow what it says.
	// - minutes: Write the minutes of a meeting
	// Present: Ada.
}

func ExampleAttach() {
	skills := []skill.Skill{
		{Name: "minutes", Description: "Write the minutes of a meeting", Body: "Use three headings."},
		{Name: "poems", Description: "Write a poem", Body: "Do not rhyme."},
	}
	router := skill.ModelRouter(stewardtest.Script(stewardtest.Say(`["poems"]`)))
	agent := &steward.Agent{Model: stewardtest.Script(stewardtest.Say("Rain, again."))}

	ctx, prompt := context.Background(), "Something short about autumn, please."
	parts, err := skill.Attach(ctx, router, prompt, skills)
	if err != nil {
		log.Fatal(err)
	}
	answer, err := agent.Ask(ctx, prompt, parts...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts[0].Text)
	fmt.Println(answer.Text)
	// Output:
	// <skill name="poems">
	// Do not rhyme.
	// </skill>
	// Rain, again.
}

func ExampleSkill_Expand() {
	greet := skill.Skill{Body: "Greet $1 in $2, for $1.50."}
	fmt.Println(greet.Expand(`"Ada L" French`))
	// Output: Greet Ada L in French, for $1.50.
}
