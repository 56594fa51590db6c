package steward_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

// The examples use a scripted model so that they run anywhere. A program
// would use anthropic.New or openai.New.
func Example() {
	type addArgs struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := func(_ context.Context, in addArgs) (int, error) { return in.A + in.B, nil }

	agent := &steward.Agent{
		Model:  stewardtest.Script(stewardtest.Call("add", `{"a": 3, "b": 5}`), stewardtest.Say("It is 8.")),
		System: "You are terse.",
		Tools:  []steward.Tool{steward.Func("add", "Add two numbers.", add).ReadOnly()},
	}
	for event, err := range agent.Stream(context.Background(), "What is 3 plus 5?") {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Kind == steward.EventToolResult:
			fmt.Printf("%s %s = %s\n", event.Call.Name, event.Call.Args, event.Result.Text)
		case event.Kind == steward.EventText:
			fmt.Print(event.Text)
		}
	}
	// Output:
	// add {"a":3,"b":5} = 8
	// It is 8.
}

func ExampleAgent_Conversation() {
	agent := &steward.Agent{Model: stewardtest.Script(stewardtest.Say("Noted."), stewardtest.Say("Miso."))}
	for _, prompt := range []string{"My cat is Miso.", "What is my cat's name?"} {
		answer, err := agent.Conversation("cats").Ask(context.Background(), prompt)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(answer.Text)
	}
	// Output:
	// Noted.
	// Miso.
}

func ExampleAskFor() {
	type ticket struct {
		Team   string `json:"team" jsonschema:"who should handle it"`
		Urgent bool   `json:"urgent"`
	}
	agent := &steward.Agent{Model: stewardtest.Script(stewardtest.Say(`{"team": "billing", "urgent": true}`))}
	triage, _, err := steward.AskFor[ticket](context.Background(), agent, "Triage: I was charged twice.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", triage)
	// Output: {Team:billing Urgent:true}
}

// A wrapper suspends the run until a person has approved the call.
func ExampleConversation_Resume() {
	send := steward.Func("send", "Send the invoice.", func(context.Context, struct{}) (string, error) {
		fmt.Println("sending")
		return "sent", nil
	})
	approved, unguarded := false, send.Run
	send.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		if !approved {
			return steward.Result{}, steward.ErrSuspended
		}
		return unguarded(ctx, args)
	}

	ctx := context.Background()
	agent := &steward.Agent{
		Model: stewardtest.Script(stewardtest.Call("send", "{}"), stewardtest.Say("It is on its way.")),
		Tools: []steward.Tool{send},
	}
	_, err := agent.Conversation("invoice").Ask(ctx, "Send the invoice.")
	fmt.Println("waiting:", errors.Is(err, steward.ErrSuspended))

	approved = true
	answer, err := steward.Collect(agent.Conversation("invoice").Resume(ctx))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Text)
	// Output:
	// waiting: true
	// sending
	// It is on its way.
}
