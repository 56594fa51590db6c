package servers

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzStringsAndCommentsAddNoDepth(f *testing.F) {
	for _, seed := range []string{strings.Repeat("[", 2*maxForeignDepth), `\"` + strings.Repeat("{", 2*maxForeignDepth), "/* // \\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tooDeep(text)
		quoted, _ := json.Marshal(text)
		if line := tooDeep("[" + string(quoted) + "] // " + string(quoted)); line != 0 {
			t.Errorf("%s counts as too deep", quoted)
		}
	})
}
