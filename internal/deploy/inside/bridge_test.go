package inside

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// bridge offers a command until the test ends, and returns its address.
func bridge(t *testing.T, command ...string) string {
	l := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := Bridge(t.Context(), l, "right", command, io.Discard); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(serving.Wait)
	return l.Addr().String()
}

func TestAServerIsReadyWhenItAnswers(t *testing.T) {
	echo := bridge(t, "cat")
	testkit.Check(t, probeServer(t.Context(), echo, "right"))
	testkit.Fails(t, probeServer(t.Context(), echo, "wrong"), "refused the token")
	testkit.Fails(t, probeServer(t.Context(), bridge(t, "sh", "-c", "read request"), "right"), "gave no answer")
}
