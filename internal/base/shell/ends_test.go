package shell

import (
	"flag"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// Properties get the same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestEndsStayWithinTheirLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(100, 300).Draw(t, "limit")
		e := &ends{keep: limit}
		var all string
		for _, piece := range rapid.SliceOf(rapid.String()).Draw(t, "pieces") {
			if _, err := e.Write([]byte(piece)); err != nil {
				t.Fatal(err)
			}
			all += piece
			if held := len(e.head) + len(e.tail); held > 3*limit+1 {
				t.Fatalf("holds %d bytes", held)
			}
		}
		text := e.text(limit)
		if len(text) > limit || !utf8.ValidString(text) {
			t.Fatalf("text has %d bytes: %q", len(text), text)
		}
		head, notice, _ := strings.Cut(text, " bytes cut here")
		if len(all) <= limit {
			if text != all {
				t.Fatalf("text = %q, want %q", text, all)
			}
			return
		}
		head = head[:strings.LastIndex(head, "\n[")]
		_, tail, _ := strings.Cut(notice, "]\n")
		if !strings.HasPrefix(all, head) || !strings.HasSuffix(all, tail) {
			t.Fatalf("%q does not show the ends of %q", text, all)
		}
	})
}
