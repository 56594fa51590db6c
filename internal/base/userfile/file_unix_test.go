//go:build unix

package userfile_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
)

func TestAFileWithNoEndIsRefused(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), ".env")
	testkit.Check(t, syscall.Mkfifo(pipe, 0o600))
	for _, path := range []string{pipe, "/dev/zero"} {
		_, err := userfile.Read(path)
		testkit.Fails(t, err, path+" is not a regular file")
	}
	_, err := userfile.ReadArgument("/dev/zero")
	testkit.Fails(t, err, "larger than 4 MB")
}
