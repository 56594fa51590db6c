package terminal

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// A Stream shows Markdown on a terminal while it arrives.
//
// A finished block is rendered once and scrolls away like any other output.
// The block that is still arriving is previewed below as plain text, and only
// that preview is ever erased, so scrollback and copying keep working.
type Stream struct {
	out     io.Writer
	size    func() (width, height int)
	pending string
	preview int  // rows
	spaced  bool // a block has been printed, so the next needs a blank line
}

// NewStream returns a stream to a terminal that is [Styled].
func NewStream(w io.Writer) *Stream {
	return &Stream{out: colorprofile.NewWriter(w, os.Environ()), size: func() (int, int) { return Size(w) }}
}

// Add shows the next piece of text.
func (s *Stream) Add(piece string) {
	var finished string
	finished, s.pending = splitBlocks(s.pending + piece)
	s.draw(finished)
}

// Flush renders what is pending, so that other output can follow.
func (s *Stream) Flush() {
	finished := s.pending
	s.pending = ""
	s.draw(finished)
}

// Drop forgets what is pending.
func (s *Stream) Drop() {
	s.pending = ""
	s.draw("")
}

// draw writes one frame in one call, so that nothing flickers.
func (s *Stream) draw(finished string) {
	width, height := s.size()
	var frame strings.Builder
	if s.preview > 0 {
		frame.WriteString(ansi.CursorUp(s.preview) + "\r" + ansi.EraseScreenBelow)
	}
	if strings.TrimSpace(finished) != "" {
		if s.spaced {
			frame.WriteString("\n")
		}
		frame.WriteString(Markdown(finished, width) + "\n")
		s.spaced = true
	}
	var rows []string
	if text := strings.Trim(Safe(s.pending), "\n"); text != "" {
		if s.spaced {
			text = "\n" + text
		}
		rows = strings.Split(ansi.Wrap(strings.ReplaceAll(text, "\t", "    "), max(1, min(width-1, widestText)), ""), "\n")
		// Rows that scrolled off the top could not be erased.
		rows = rows[max(0, len(rows)-max(1, height-2)):]
		frame.WriteString(strings.Join(rows, "\n") + "\n")
	}
	s.preview = len(rows)
	fmt.Fprint(s.out, frame.String())
}

var (
	fence    = regexp.MustCompile("^\\s*(```+|~~~+)")
	listItem = regexp.MustCompile(`^([-*+]|\d+[.)])\s`)
)

// splitBlocks cuts text before the last block that has certainly begun: at an
// unindented line after a blank one, outside code, and not within a list.
func splitBlocks(text string) (finished, rest string) {
	var cut, offset int
	var open string // the fence of the code block that we are in
	var afterBlank, inList bool
	for line := range strings.Lines(text) {
		blank := strings.TrimSpace(line) == ""
		// A line's first few characters tell what it is.
		known := strings.HasSuffix(line, "\n") || len(line) > 8
		if open == "" && known && !blank && line[0] != ' ' && line[0] != '\t' {
			item := listItem.MatchString(line)
			if afterBlank && (!inList || !item) {
				cut, inList = offset, false
			}
			inList = inList || item
		}
		if match := fence.FindStringSubmatch(line); match != nil {
			if rest := line[len(match[0]):]; open == "" && !strings.Contains(rest, "`") {
				open = match[1]
			} else if strings.HasPrefix(match[1], open) && strings.TrimSpace(rest) == "" {
				open = ""
			}
		}
		afterBlank, offset = blank, offset+len(line)
	}
	return text[:cut], text[cut:]
}
