package openai_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/openai"
)

func ExampleNew() {
	agent := &steward.Agent{Model: openai.New("gpt-5")} // reads OPENAI_API_KEY
	answer, err := agent.Ask(context.Background(), "Why is the sky blue?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Text)
}

// Any server that speaks Chat Completions will do.
func ExampleModel() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}`)
	}))
	defer server.Close()

	agent := &steward.Agent{Model: &openai.Model{Name: "local", BaseURL: server.URL + "/v1"}}
	answer, err := agent.Ask(context.Background(), "Hi")
	fmt.Println(answer.Text, err)
	// Output: Hello. <nil>
}

func ExamplePreset_New() {
	env := map[string]string{"OLLAMA_HOST": "gpu-box"}
	for _, preset := range openai.Presets() {
		if preset.Name == "ollama" {
			model := preset.New("qwen3:8b", func(name string) string { return env[name] }) // or os.Getenv
			fmt.Println(model.BaseURL)
		}
	}
	// Output: http://gpu-box:11434/v1
}
