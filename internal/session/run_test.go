package session

import (
	"encoding/json"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
)

func TestWorkingsAreStoredAndNotPrinted(t *testing.T) {
	s := newStore(t)
	options := Options{Workspace: "/w", Workings: Workings{NoHistory: true, Planning: true, Role: Role{Agent: "a"}, Scratch: "/s", Depth: 2}}
	l := testkit.Must(s.Submit(t.Context(), Run{Session: "s", Options: options}, steward.Message{Role: steward.RoleUser}))
	defer die(t, l)
	run := testkit.Must(s.Run(t.Context(), l.Run.ID))
	testkit.Equal(t, run.Options, options)
	testkit.Equal(t, string(testkit.Must(json.Marshal(run.Options))), `{"workspace":"/w","autonomy":""}`)
}
