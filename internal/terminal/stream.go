package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// A Stream shows a [Flow] on a terminal that nothing else draws on. Only the
// preview of its tail is ever erased, so scrollback and copying keep working.
type Stream struct {
	out     io.Writer
	size    func() (width, height int)
	flow    Flow
	preview int // rows
}

// NewStream returns a stream to a terminal that is [Styled].
func NewStream(w io.Writer) *Stream {
	return &Stream{out: &colorprofile.Writer{Forward: w, Profile: Profile()}, size: func() (int, int) { return Size(w) }}
}

// Add shows the next piece of text.
func (s *Stream) Add(piece string) {
	width, _ := s.size()
	s.draw(s.flow.Add(piece, width-1))
}

// Flush renders what is pending, so that other output can follow.
func (s *Stream) Flush() {
	width, _ := s.size()
	s.draw(s.flow.Flush(width - 1))
}

// Drop forgets what is pending.
func (s *Stream) Drop() {
	s.flow.Drop()
	s.draw(nil)
}

// draw writes one frame in one call, so that nothing flickers.
func (s *Stream) draw(finished []string) {
	width, height := s.size()
	var frame strings.Builder
	if s.preview > 0 {
		frame.WriteString(ansi.CursorUp(s.preview) + "\r" + ansi.EraseScreenBelow)
	}
	tail := s.flow.Tail(width-1, max(1, height-2)) // rows that scrolled off the top could not be erased
	for _, line := range append(finished, tail...) {
		frame.WriteString(line + "\n")
	}
	s.preview = len(tail)
	fmt.Fprint(s.out, frame.String())
}
