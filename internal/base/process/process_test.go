//go:build unix

package process_test

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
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

// stalled is a writer that takes its first bytes only once it is let go.
type stalled struct {
	text          strings.Builder
	reached, free chan struct{}
}

func (s *stalled) Write(p []byte) (int, error) {
	if s.text.Len() == 0 {
		close(s.reached)
		<-s.free
	}
	return s.text.Write(p)
}

func TestOutputOutlastsAStallOfItsReader(t *testing.T) {
	out := &stalled{reached: make(chan struct{}), free: make(chan struct{})}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `echo first; read _; echo last; sleep 600 &`)
	cmd.Stdout = out
	stdin := testkit.Must(cmd.StdinPipe())
	group := testkit.Must(process.Start(cmd))
	defer group.Stop(0)

	<-out.reached
	stdin.Close()
	// A pipe's deadline is on the real clock.
	time.AfterFunc(500*time.Millisecond, func() { close(out.free) })

	testkit.Check(t, group.Wait())
	testkit.Equal(t, out.text.String(), "first\nlast\n")
}
