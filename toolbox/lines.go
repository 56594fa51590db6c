package toolbox

import (
	"bufio"
	"errors"
	"io"
)

// A lineReader reads lines of any length in bounded memory, which a
// [bufio.Scanner] cannot.
type lineReader struct {
	r *bufio.Reader

	number  int    // of the current line, from 1
	line    []byte // with its line end; valid until the next call
	clipped bool   // line is only the start
	err     error
}

// next moves to the next line, of which it keeps at most keep bytes. It returns
// false at the end of the text or on an error.
func (l *lineReader) next(keep int) bool {
	l.line = l.line[:0]
	for size := 0; ; {
		piece, err := l.r.ReadSlice('\n')
		size += len(piece)
		l.line = append(l.line, piece[:min(len(piece), keep-len(l.line))]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && err != io.EOF:
			l.err = err
			return false
		case size == 0:
			return false
		}
		l.number++
		l.clipped = size > keep
		return true
	}
}
