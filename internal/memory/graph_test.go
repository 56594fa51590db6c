package memory_test

import (
	"fmt"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
)

func TestAGraphIsBounded(t *testing.T) {
	f := setUp(t)
	f.add("hub", "The centre", now)
	for i := range 2 * memory.MaxEntities {
		f.add(fmt.Sprint("spoke", i), "Around it", now)
		testkit.Check(t, f.Link(t.Context(), fmt.Sprint("spoke", i), "part_of", "hub", user))
	}
	g := testkit.Must(f.Graph(t.Context(), memory.Focus{Entity: "hub"}))
	testkit.Equal(t, []any{len(g.Nodes), len(g.Links), g.Partial, g.Nodes[0].Focused, g.Nodes[1].Focused},
		[]any{memory.MaxEntities, memory.MaxEntities - 1, true, true, false})
}

func TestAGraphHasWhatIsOverAndNoLinkToNowhere(t *testing.T) {
	f := setUp(t)
	f.add("office", "In Lyon", year(2020))
	f.add("gym", "Opens at six", year(2020))
	testkit.Must(f.load(`{"from": "project_context:office", "relation": "near", "to": "place:gone"}`))
	testkit.Must(f.Retract(t.Context(), "office", now, user))
	g := testkit.Must(f.Graph(t.Context(), memory.Focus{Query: "Lyon"}))
	testkit.Equal(t, []any{len(g.Nodes), texts(g.Nodes[0].Versions), len(g.Links), g.Partial}, []any{1, "In Lyon", 0, false})
}
