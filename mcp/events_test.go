package mcp

import (
	"strings"
	"testing"
)

func FuzzEventsDoNotDependOnLineEnds(f *testing.F) {
	f.Add("event: message\nid: 1\ndata: {\ndata:}\n\n: comment\nretry: 5\ndata: last")
	f.Fuzz(func(t *testing.T, stream string) {
		read := func(lineEnd string) (all []string) {
			text := strings.NewReplacer("\r", "", "\n", lineEnd).Replace(stream)
			for e, err := range events(strings.NewReader(text)) {
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, e.name, e.id, e.retry, string(e.data))
			}
			return all
		}
		if lf, crlf := strings.Join(read("\n"), "\r"), strings.Join(read("\r\n"), "\r"); lf != crlf {
			t.Errorf("got %q and %q", lf, crlf)
		}
	})
}
