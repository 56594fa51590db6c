package report

import (
	"strconv"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func FuzzAppendingLosesNoRow(f *testing.F) {
	f.Add("name,n\ncafé,1\n", "bar,2", false)
	f.Add("a\tb\n\"x\ty", `[{"c": 1, "a": "=1+1"}]`, true)
	f.Add("", "a,b\n1,\"2\n3\"", false)
	f.Fuzz(func(t *testing.T, old, content string, tabs bool) {
		format := map[bool]Format{false: CSV, true: TSV}[tabs]
		add, err := newAddition(format, content, "")
		if err != nil {
			return
		}
		text, err := add(old)
		if err != nil {
			return
		}
		before, _ := readRows(format, old)
		if after, err := readRows(format, text); len(before) > 0 && format == CSV && (err != nil || len(after) < len(before)) {
			t.Errorf("%q and %q make %q: %v", old, content, text, err)
		}
	})
}

// So wide that comparing each name with every other would take minutes.
func TestATableFarTooWideIsRefused(t *testing.T) {
	var header strings.Builder
	for i := range 200_000 {
		header.WriteString(strconv.Itoa(i) + ",")
	}
	_, err := testkit.Must(newAddition(CSV, header.String(), ""))(header.String())
	testkit.Fails(t, err, "200001 columns")
}
