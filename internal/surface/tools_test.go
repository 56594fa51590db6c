package surface_test

import (
	"encoding/json"
	"log/slog"
	"slices"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/session"
)

// Users write these names in grants, agents' files, skills and workflows.
func TestTools(t *testing.T) {
	testkit.Isolate(t, testkit.NewAPI(t).Env())
	a := testkit.Must(assistant.Open(t.Context(), testkit.Must(home.Open("")), slog.New(slog.DiscardHandler)))
	defer a.Close()
	scene := testkit.Must(a.Rehearse(t.Context(), assistant.Message{Text: "Hello", Options: session.Options{Workspace: t.TempDir()}}))
	var lines []string
	for _, tool := range slices.Concat(scene.Declared, scene.Findable) {
		var schema struct{ Properties map[string]json.RawMessage }
		testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(tool.Schema)), &schema))
		lines = append(lines, tool.Name)
		for parameter := range schema.Properties {
			lines = append(lines, tool.Name+" "+parameter)
		}
	}
	slices.Sort(lines)
	record(t, "tools.txt", slices.Compact(lines))
}
