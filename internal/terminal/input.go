package terminal

import (
	"io"
	"os"
)

// DiscardInput drops what has been typed on a terminal and not yet read.
func DiscardInput(in io.Reader) error {
	if f, ok := in.(*os.File); ok {
		return discardInput(int(f.Fd()))
	}
	return nil
}
