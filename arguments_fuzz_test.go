package steward_test

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"

	"github.com/steward/steward"
)

func FuzzArgumentsAreAnObjectThatStoringKeeps(f *testing.F) {
	for _, seed := range []string{``, `null`, `[1]`, `"{\"n\": 1e3}"`, `{"n": 3.0, "s": "<1.0\"\u2028", "x": [0.5, -2E2]}`, "{\"s\": \"\xff\", \"n\": null}"} {
		f.Add(seed)
	}
	type input struct {
		N int       `json:"n,omitempty"`
		S string    `json:"s,omitempty"`
		X []float64 `json:"x,omitempty"`
	}
	echo := steward.Func("echo", "", func(_ context.Context, in input) (string, error) { return in.S, nil })
	f.Fuzz(func(t *testing.T, arguments string) {
		args := steward.CallPart("id", "echo", arguments).Call.Args
		if stored, err := json.Marshal(args); err != nil || args[0] != '{' || !bytes.Equal(stored, args) {
			t.Fatalf("%s is stored as %s, %v", args, stored, err)
		}
		var want struct{ S string }
		if result, err := echo.Run(t.Context(), args); err == nil && json.Unmarshal(args, &want) == nil && result.Text != want.S {
			t.Errorf("the tool got %q from %s", result.Text, args)
		}
	})
}
