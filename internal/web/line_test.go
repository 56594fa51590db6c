//go:build integration

package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/steward/steward/internal/base/testkit"
)

// A line is a proxy between the browser and the daemon, which a test can cut.
type line struct {
	server *httptest.Server
	down   atomic.Bool
}

// throughLine has the site reached through a line from now on.
func (s *site) throughLine() *line {
	l, proxy := &line{}, httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(s.URL)))
	l.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	s.t.Cleanup(func() { l.cut(); l.server.Close() })
	s.URL = l.server.URL
	return l
}

func (l *line) cut() {
	l.down.Store(true)
	l.server.CloseClientConnections()
}

func (l *line) mend() { l.down.Store(false) }
