package chat

import (
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
)

func TestAGistHasNoEscapesForHTML(t *testing.T) {
	_, got := Gist(*steward.CallPart("1", "tool", `{"a": "<", "b": {"c": ["<&>", "\\u003c"]}}`).Call)
	testkit.Equal(t, got, `a=< b={"c":["<&>","\\u003c"]}`)
}
