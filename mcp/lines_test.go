package mcp

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// Byte by byte, so that searching the line anew after each read would take minutes.
func TestALongLineMayComeInPieces(t *testing.T) {
	want := []string{"a", strings.Repeat("x", 4<<20), "", "last"}
	lines := scanLines(iotest.OneByteReader(strings.NewReader(strings.Join(want, "\r\n"))))
	var got []string
	for lines.Scan() {
		got = append(got, lines.Text())
	}
	if lines.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("got %.10q, %v", got, lines.Err())
	}
}
