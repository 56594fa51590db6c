package shell

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// ends is a writer that keeps the start and the end of what it is given. The
// first error of a build is at the one and its verdict at the other.
type ends struct {
	keep       int // bytes at each end
	head, tail []byte
	total      int64
}

func (e *ends) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	e.head = append(e.head, p[:min(len(p), e.keep-len(e.head))]...)
	e.tail = append(e.tail, p...)
	// Letting the tail grow to twice its size makes the copying linear.
	if len(e.tail)/2 > e.keep {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.keep:]...)
	}
	return len(p), nil
}

// text returns valid UTF-8 of at most limit bytes, where limit <= e.keep.
func (e *ends) text(limit int) string {
	if e.total <= int64(max(limit, 0)) {
		return valid(e.head)
	}
	const notice = "\n[%d bytes cut here. To see them, filter the output with grep, head or tail.]\n"
	half := max(limit-len(fmt.Sprintf(notice, e.total)), 0) / 2
	stop, start := half, len(e.tail)-half
	for stop > 0 && !utf8.RuneStart(e.head[stop]) {
		stop--
	}
	for start < len(e.tail) && !utf8.RuneStart(e.tail[start]) {
		start++
	}
	head, tail := e.head[:stop], e.tail[start:]
	return valid(head) + fmt.Sprintf(notice, e.total-int64(len(head)+len(tail))) + valid(tail)
}

// valid uses a one-byte replacement, so that the text cannot outgrow its limit.
func valid(b []byte) string { return strings.ToValidUTF8(string(b), "?") }
