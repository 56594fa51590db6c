package mcp

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// A serverLog guards [Server.Stderr], which several goroutines write to. It
// never fails, since a full disk must not break the server's pipe.
type serverLog struct {
	mu sync.Mutex
	w  io.Writer // may be nil
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.w != nil {
		_, _ = l.w.Write(p)
	}
	return len(p), nil
}

const (
	tailBytes = 4 << 10
	tailLines = 20
)

// A tail logs the output of one process, and keeps the end of it for errors.
type tail struct {
	log *serverLog

	mu   sync.Mutex
	last []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	t.last = append(t.last, p...)
	if extra := len(t.last) - tailBytes; extra > 0 {
		t.last = bytes.Clone(t.last[extra:])
	}
	t.mu.Unlock()
	return t.log.Write(p)
}

// String returns the last lines, indented.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines []string
	for line := range strings.Lines(strings.ToValidUTF8(string(t.last), "")) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, "  "+line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
