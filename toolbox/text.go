package toolbox

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	bom = "\uFEFF"

	// sniffSize is how much of a file's start decides what kind of file it is.
	sniffSize = 8 << 10
)

var (
	errBinary = errors.New("this is a binary file, not text; use a program that knows its format")
	errUTF16  = errors.New("this text is in UTF-16 or UTF-32; convert it to UTF-8 first")
	errPDF    = errors.New("this is a PDF; convert it to text first")
)

// checkText says why a file that starts with head is not plain text, if it is not.
func checkText(head []byte) error {
	switch head = head[:min(len(head), sniffSize)]; {
	case bytes.HasPrefix(head, []byte("\xFF\xFE")), bytes.HasPrefix(head, []byte("\xFE\xFF")):
		return errUTF16
	case bytes.HasPrefix(head, []byte("%PDF-")):
		return errPDF
	case bytes.IndexByte(head, 0) >= 0:
		return errBinary
	}
	return nil
}

// sniff returns the start of a file without consuming it.
func sniff(file *bufio.Reader) ([]byte, error) {
	head, err := file.Peek(sniffSize)
	if err == io.EOF {
		err = nil
	}
	return head, err
}

// textOf returns the text in a file. All that read_file and grep show comes
// through here, so this is where to convert other encodings and formats.
func textOf(file *bufio.Reader) (*lineReader, error) {
	head, err := sniff(file)
	if err != nil {
		return nil, err
	}
	if err := checkText(head); err != nil {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte(bom)) {
		_, err = file.Discard(len(bom))
	}
	return &lineReader{r: file}, err
}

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
