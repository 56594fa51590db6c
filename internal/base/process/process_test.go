//go:build unix

package process_test

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/testkit"
)

func TestEnvironHasNoSecrets(t *testing.T) {
	for entry, kept := range map[[2]string]bool{
		{"LC_TIME", "C"}: true, {"no_proxy", "x"}: true, {"OPENAI_API_KEY", "k"}: false, {"https_proxy", "http://u:p@h"}: false,
	} {
		t.Setenv(entry[0], entry[1])
		testkit.Equal(t, slices.Contains(process.Environ(), entry[0]+"="+entry[1]), kept)
	}
}

func TestStopEndsDescendantsThatIgnoreTheRequest(t *testing.T) {
	read, write, err := os.Pipe()
	testkit.Check(t, err)
	defer read.Close()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `trap "" TERM; sleep 600 & echo; wait`)
	cmd.Stdout = write
	group := testkit.Must(process.Start(cmd))
	write.Close()
	testkit.Must(read.Read(make([]byte, 1)))

	group.Stop(time.Millisecond)
	testkit.Fails(t, group.Wait(), "killed")
	// The pipe ends only when no descendant is left to hold it.
	testkit.Check(t, read.SetReadDeadline(time.Now().Add(time.Minute)))
	testkit.Equal(t, string(testkit.Must(io.ReadAll(read))), "")
}
