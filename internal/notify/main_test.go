package notify

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

// markup is text that means something to one channel or another.
const markup = `<!channel> <b>&amp;</b> *x* [y](z) "q" =?UTF-8?B?eA==?= é`

// A box is an outbox as one process has it.
type box struct {
	*Outbox
	t        testing.TB
	warnings *list[string]
}

func newBox(t *testing.T, env map[string]string) box {
	t.Helper()
	testkit.Isolate(t, env)
	return openBox(t)
}

// openBox stands for another process in the same home.
func openBox(t testing.TB) box {
	h, warnings := testkit.Must(home.Open("")), new(list[string])
	db := testkit.Must(store.Open(t.Context(), testkit.Database(h.Path("state.db")), Schema))
	t.Cleanup(func() { testkit.Check(t, db.Close()) })
	return box{&Outbox{Home: h, DB: db, Log: testkit.Must(h.Logger(warnings.add))}, t, warnings}
}

// add posts n, and returns its number.
func (b box) add(n Notification, channels ...string) int64 {
	b.t.Helper()
	n.Channels = channels
	testkit.Check(b.t, b.Post(b.t.Context(), n))
	return testkit.Must(b.Latest(b.t.Context()))
}

// try posts n to one channel, and makes the first attempt.
func (b box) try(n Notification, channel string) Delivery {
	b.t.Helper()
	seq := b.add(n, channel)
	testkit.Check(b.t, b.Flush(b.t.Context(), n.Run))
	return b.delivery(seq)
}

func (b box) delivery(seq int64) Delivery {
	return testkit.Must(b.Deliveries(b.t.Context(), seq))[0]
}

func (b box) expect(d Delivery, state State, attempts int, problem string) {
	b.t.Helper()
	if d.State != state || d.Attempts != attempts || !strings.Contains(d.Error, problem) || problem == "" && d.Error != "" {
		b.t.Errorf("%s is %s after %d attempts (%q), want %s after %d (%q)", d.Channel, d.State, d.Attempts, d.Error, state, attempts, problem)
	}
}

// serve delivers until stop is called or the test ends. It collects the console's titles.
func (b box) serve() (console *list[string], stop func()) {
	ctx, cancel := context.WithCancel(b.t.Context())
	console = new(list[string])
	var server sync.WaitGroup
	server.Go(func() { b.Serve(ctx, func(n Notification) { console.add(n.Title) }) })
	stop = func() { cancel(); server.Wait() }
	b.t.Cleanup(stop)
	return console, stop
}

func channelNamed(name string) channel {
	all := channels(nil)
	return all[slices.IndexFunc(all, func(c channel) bool { return c.name == name })]
}

// A list is a slice that goroutines share.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

type request struct {
	*http.Request
	body string
	at   time.Time
}

// A receiver notes each request, and lets answer reply to it.
type receiver struct {
	list[request]
	answer func(http.ResponseWriter, request)
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	got := request{in, string(testkit.Must(io.ReadAll(in.Body))), time.Now()}
	r.add(got)
	if r.answer != nil {
		r.answer(w, got)
	}
}

// RoundTrip stands in for the network, which a synctest bubble cannot wait for.
func (r *receiver) RoundTrip(in *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, in)
	if err := in.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

// listen serves on loopback, and returns the URL.
func (r *receiver) listen(t *testing.T) string {
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	return server.URL
}

func (r *receiver) last() request {
	all := r.all()
	return all[len(all)-1]
}
