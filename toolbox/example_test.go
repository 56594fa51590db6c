package toolbox_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
	"github.com/steward/steward/toolbox"
)

// An agent that can look at one folder, and change nothing.
func Example() {
	tools, err := toolbox.New(toolbox.Config{
		Dir:   "testdata",
		Tools: []string{"read_file", "find_files", "grep"},
	})
	if err != nil {
		log.Fatal(err)
	}
	agent := &steward.Agent{
		Tools: tools,
		Model: stewardtest.Script( // in place of a real model
			stewardtest.Call("grep", `{"pattern": "(?i)milk"}`),
			stewardtest.Say("Yes, two litres."),
		),
	}
	for event, err := range agent.Stream(context.Background(), "Do we need milk?") {
		if err != nil {
			log.Fatal(err)
		}
		if event.Result != nil {
			fmt.Print(event.Result.Text)
		}
	}
	// Output: shopping.txt:2:Milk, two litres
}
