package nonull_test

import (
	"encoding/json"
	"testing"

	"github.com/steward/steward/internal/base/nonull"
	"github.com/steward/steward/internal/base/testkit"
)

func encoded(value any) string { return string(testkit.Must(json.Marshal(value))) }

func TestListsAreFilledAtEveryDepthOfACopy(t *testing.T) {
	type leaf struct{ L []int }
	value := struct {
		leaf
		Rows         []leaf
		Some, Absent *leaf
		Counts       map[string]int
		Raw          json.RawMessage
		Unknown      []int `json:",omitzero"`
	}{Rows: []leaf{{}, {L: []int{1}}}, Some: &leaf{}}
	before := encoded(value)
	testkit.Equal(t, encoded(nonull.Filled(value)), `{"L":[],"Rows":[{"L":[]},{"L":[1]}],"Some":{"L":[]},"Absent":null,"Counts":{},"Raw":null}`)
	testkit.Equal(t, encoded(value), before)
	testkit.Equal(t, encoded(nonull.Filled([]leaf(nil))), "[]")
	testkit.Equal(t, encoded(nonull.Filled(nil)), "null")
}
