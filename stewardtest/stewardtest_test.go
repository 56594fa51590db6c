package stewardtest_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

func ExampleScript() {
	model := stewardtest.Script(stewardtest.Say("Hello."))
	answer, err := (&steward.Agent{Model: model}).Ask(context.Background(), "Greet me.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Requests()[0].Messages[0].Text(), answer.Text)
	// Output: Greet me. Hello.
}

func TestARequestAfterTheScriptFailsAndIsShown(t *testing.T) {
	_, err := (&steward.Agent{Model: stewardtest.Script()}).Ask(t.Context(), "surprise")
	if err == nil || !strings.Contains(err.Error(), "surprise") {
		t.Errorf("got %v", err)
	}
}

func TestACassetteReplaysByTurnAndToolsReallyRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "testdata", "add.json")
	var got []int
	note := steward.Func("note", "", func(_ context.Context, in struct{ N int }) (string, error) {
		got = append(got, in.N)
		return "ok", nil
	})
	if _, err := stewardtest.Replay(path); err == nil || !strings.Contains(err.Error(), "Record") {
		t.Errorf("a missing cassette: %v", err)
	}
	recording := stewardtest.Record(path, stewardtest.Script(stewardtest.Call("note", `{"N": 7}`), stewardtest.Say("done")))
	if _, err := (&steward.Agent{Model: recording, Tools: []steward.Tool{note}}).Ask(t.Context(), "go"); err != nil {
		t.Fatal(err)
	}

	replay, err := stewardtest.Replay(path)
	if err != nil {
		t.Fatal(err)
	}
	agent := &steward.Agent{Model: replay, Tools: []steward.Tool{note}}
	for _, id := range []string{"a", "b"} {
		if answer, err := agent.Conversation(id).Ask(t.Context(), "reworded"); err != nil || answer.Text != "done" {
			t.Errorf("got %+v, %v", answer, err)
		}
	}
	if fmt.Sprint(got) != "[7 7 7]" {
		t.Errorf("the tool got %v", got)
	}
	if _, err := agent.Conversation("a").Ask(t.Context(), "more"); err == nil || !strings.Contains(err.Error(), "no reply for turn 2") {
		t.Errorf("past the end: %v", err)
	}
}
