package anthropic_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/anthropic"
)

func ExampleNew() {
	model := anthropic.New("claude-sonnet-5-5") // reads ANTHROPIC_API_KEY
	model.Effort = steward.EffortLow

	agent := &steward.Agent{Model: model}
	answer, err := agent.Ask(context.Background(), "Why is the sky blue?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Text)
}

// Any server that speaks the Messages API will do.
func ExampleModel() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"content": [{"type": "text", "text": "Hello."}], "stop_reason": "end_turn"}`)
	}))
	defer server.Close()

	agent := &steward.Agent{Model: &anthropic.Model{Name: "local", BaseURL: server.URL}}
	answer, err := agent.Ask(context.Background(), "Hi")
	fmt.Println(answer.Text, err)
	// Output: Hello. <nil>
}

func ExampleVertex() {
	agent := &steward.Agent{Model: &anthropic.Model{
		Name:   "claude-sonnet-5-5",
		Vertex: &anthropic.Vertex{Project: "my-project", Region: "eu"},
	}}
	answer, err := agent.Ask(context.Background(), "Why is the sky blue?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Text)
}
