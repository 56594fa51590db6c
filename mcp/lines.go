package mcp

import (
	"bufio"
	"bytes"
	"io"
)

// scanLines reads lines of up to maxMessage bytes. [bufio.ScanLines] alone would
// search a long line from its start after every read, which takes quadratic time.
func scanLines(r io.Reader) *bufio.Scanner {
	lines, searched := bufio.NewScanner(r), 0
	lines.Buffer(nil, maxMessage)
	lines.Split(func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}
