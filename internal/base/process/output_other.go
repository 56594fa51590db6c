//go:build !unix

package process

import (
	"os"
	"time"
)

// Pipes have no deadlines here, so what has not been read in time is lost.
func expire(pipe *os.File)   { time.AfterFunc(linger, func() { pipe.Close() }) }
func unread(*os.File) []byte { return nil }
