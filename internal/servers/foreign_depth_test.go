package servers

import (
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestOnlyRealBracketsCountAsDepth(t *testing.T) {
	deep := strings.Repeat("[", 300)
	testkit.Equal(t, tooDeep(`{"a": "\"`+deep+`" /* `+deep+" */ // "+deep+"\n}"), 0)
	testkit.Equal(t, tooDeep("// \"\n"+deep), 2)
}
