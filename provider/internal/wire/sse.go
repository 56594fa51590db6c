package wire

import (
	"bufio"
	"bytes"
	"io"
	"iter"
)

// These are against a server that never stops.
const (
	maxBody   = 64 << 20  // of one event, or one whole answer
	maxStream = 256 << 20 // of all events, which spend some hundred bytes on each token
)

// An event is one server-sent event. Its data is valid until the next is read.
type event struct {
	name string
	data []byte
}

// events parses a text/event-stream. It departs from the standard in one way:
// the last event needs no blank line after it, since some servers send none.
func events(r io.Reader) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxBody)
		lines.Split(splitLines())

		var ev event
		flush := func() bool {
			whole := event{ev.name, bytes.TrimSuffix(ev.data, []byte("\n"))}
			ev = event{data: ev.data[:0]}
			return len(whole.data) == 0 || yield(whole, nil)
		}
		for lines.Scan() {
			line := bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark))
			field, value, _ := bytes.Cut(line, []byte(":"))
			value = bytes.TrimPrefix(value, []byte(" "))
			switch {
			case len(line) == 0:
				if !flush() {
					return
				}
			case string(field) == "event":
				ev.name = string(value)
			case string(field) != "data":
			case len(ev.data)+len(value) > maxBody:
				yield(event{}, bufio.ErrTooLong)
				return
			default:
				ev.data = append(append(ev.data, value...), '\n')
			}
		}
		if err := lines.Err(); err != nil {
			yield(event{}, err)
			return
		}
		flush()
	}
}

const byteOrderMark = "\uFEFF"

// splitLines ends a line at LF, CR or CRLF. It does not wait to see what
// follows a CR, which would hold an event back until the next one arrives.
func splitLines() bufio.SplitFunc {
	afterCR := false
	searched := 0 // without it, a long line would be searched again after every read
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		rest := data[start:]
		last, _, ended := bytes.Cut(rest[searched:], []byte("\n"))
		last, _, atCR := bytes.Cut(last, []byte("\r"))
		switch {
		case ended || atCR:
			line = rest[:searched+len(last)]
			afterCR, searched = atCR, 0
			return start + len(line) + 1, line, nil
		case atEOF && len(rest) > 0:
			searched = 0
			return len(data), rest, nil
		}
		searched = len(rest)
		return 0, nil, nil
	}
}
