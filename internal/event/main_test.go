package event

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/trigger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 30 * time.Second

// A rig is a hub whose events and troubles a test can wait for. A test shows
// that something is no event by expecting a later one next.
type rig struct {
	*Hub
	t        testing.TB
	dir      string
	events   chan stored
	troubles chan string
}

type stored struct {
	Event
	names string
}

// newRig asks c.Store, if there is one, before it records an event.
func newRig(t testing.TB, c Config) *rig {
	r := &rig{t: t, dir: t.TempDir(), events: make(chan stored, 1000), troubles: make(chan string, 100)}
	gate := c.Store
	c.Store = func(ctx context.Context, e Event, names []string) error {
		if gate != nil {
			if err := gate(ctx, e, names); err != nil {
				return err
			}
		}
		r.events <- stored{e, strings.Join(names, ",")}
		return nil
	}
	c.Trouble = func(source string, err error) { r.troubles <- fmt.Sprint(source, ": ", err) }
	if c.Getenv == nil {
		c.Getenv = func(string) string { return "" }
	}
	r.Hub = NewHub(c)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) subscribe(name string, t trigger.Trigger) Subscription {
	return Subscription{name, testkit.Must(trigger.Parse(testkit.Must(json.Marshal(t)))), r.dir}
}

func (r *rig) set(s Settings, subscriptions ...Subscription) { r.Set(r.t.Context(), s, subscriptions) }

func (r *rig) next() stored {
	r.t.Helper()
	return receive(r.t, r.events)
}

// expect waits for events, each written as "names: payload".
func (r *rig) expect(events ...string) {
	r.t.Helper()
	for _, want := range events {
		e := r.next()
		if got := e.names + ": " + strings.ReplaceAll(e.Payload, r.dir+"/", ""); got != want {
			r.t.Fatalf("got the event %q, want %q", got, want)
		}
	}
}

func (r *rig) expectTrouble(want string) {
	r.t.Helper()
	testkit.Contains(r.t, receive(r.t, r.troubles), want)
}

func receive[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}
