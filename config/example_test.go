package config_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward/config"
)

func ExampleFromFile() {
	agent, err := config.FromFile(context.Background(), "testdata/agent.json")
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	fmt.Println(agent.System)
	for _, tool := range agent.Tools {
		fmt.Println(tool.Name)
	}
	// Output:
	// You are terse.
	// grep
	// read_file
}

func ExampleFromEnv() {
	ctx := context.Background()
	agent, err := config.FromEnv(ctx, "AIR_") // $AIR_MODEL, $AIR_API_KEY and so on
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()
	for _, warning := range agent.Warnings {
		log.Print(warning)
	}
	answer, err := agent.Ask(ctx, "What is in this folder?")
	fmt.Println(answer.Text, err)
}
