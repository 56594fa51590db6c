// Tool gives a model a typed Go function, and streams the answer.
//
//	OPENAI_API_KEY=... go run ./examples/tool
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/openai"
)

func add(_ context.Context, in struct{ A, B int }) (int, error) { return in.A + in.B, nil }

func main() {
	tools := []steward.Tool{steward.Func("add", "Add two numbers.", add)}
	agent := &steward.Agent{Model: openai.New("gpt-5"), Tools: tools}
	for event, err := range agent.Stream(context.Background(), "What is 3 plus 5?") {
		if err != nil {
			log.Fatal(err)
		} else if event.Kind == steward.EventText {
			fmt.Print(event.Text)
		}
	}
	fmt.Println()
}
