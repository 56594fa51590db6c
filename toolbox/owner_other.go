//go:build !unix

package toolbox

import (
	"io/fs"
	"os"
)

// keepOwner does nothing: only Unix has owners that a program can copy.
func keepOwner(*os.File, fs.FileInfo) {}
