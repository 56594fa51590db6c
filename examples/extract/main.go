// Extract has a model search the current folder, and gets its findings as Go values.
//
//	ANTHROPIC_API_KEY=... go run ./examples/extract
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/anthropic"
	"github.com/steward/steward/toolbox"
)

type task struct {
	File string `json:"file"`
	What string `json:"what" jsonschema:"one short sentence"`
}

func main() {
	tools, err := toolbox.New(toolbox.Config{Tools: []string{"grep", "read_file"}})
	if err != nil {
		log.Fatal(err)
	}
	agent := &steward.Agent{Model: anthropic.New("claude-sonnet-4-6"), Tools: tools}
	tasks, answer, err := steward.AskFor[[]task](context.Background(), agent, "List the unfinished tasks that the files here mention.")
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range tasks {
		fmt.Printf("%s: %s\n", t.File, t.What)
	}
	fmt.Printf("%d turns, %d output tokens\n", answer.Turns, answer.Usage.Output)
}
