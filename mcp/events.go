package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
)

// An event is a server-sent event.
type event struct {
	name, id, retry string
	data            []byte
}

// events reads a stream. A last event counts even without its blank line.
func events(stream io.Reader) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		lines := scanLines(stream)
		var e event
		for lines.Scan() {
			if len(lines.Bytes()) == 0 {
				if !yield(e, nil) {
					return
				}
				e = event{}
			} else if e.add(lines.Bytes()); len(e.data) > maxMessage {
				break
			}
		}
		if len(e.data) > maxMessage || errors.Is(lines.Err(), bufio.ErrTooLong) {
			yield(event{}, errTooLarge)
			return
		}
		yield(e, lines.Err())
	}
}

func (e *event) add(line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		e.name = string(value)
	case "id":
		e.id = string(value)
	case "retry":
		e.retry = string(value)
	case "data":
		if len(e.data) > 0 {
			e.data = append(e.data, '\n')
		}
		e.data = append(e.data, value...)
	}
}

// writeTo encodes an event whose data is one line.
func (e event) writeTo(out *bytes.Buffer) {
	for _, field := range [][2]string{{"event", e.name}, {"id", e.id}, {"retry", e.retry}, {"data", string(e.data)}} {
		if field[1] != "" {
			fmt.Fprintf(out, "%s: %s\n", field[0], field[1])
		}
	}
	out.WriteByte('\n')
}
