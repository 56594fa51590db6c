//go:build unix

package process

import (
	"os"
	"syscall"
	"time"
)

// maxPipe is the most that a program without privileges can make a pipe hold.
const maxPipe = 1 << 20

func expire(pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Now().Add(linger)) // fails only for a closed file
}

// unread returns what pipe holds, without waiting for more.
func unread(pipe *os.File) (data []byte) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return nil
	}
	_ = raw.Control(func(fd uintptr) { // fails only for a closed file
		data = make([]byte, maxPipe)
		n, _ := syscall.Read(int(fd), data) // fails if the pipe is empty
		data = data[:max(n, 0)]
	})
	return data
}
