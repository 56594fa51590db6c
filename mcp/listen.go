package mcp

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

// listen stands in for the stream on which a legacy server speaks unasked.
// That stream is optional, but the SDK would wait for ever for it to open, and
// end the session when a proxy has closed it a few times.
func (r *remote) listen(req *http.Request) *http.Response {
	out, in := io.Pipe()
	context.AfterFunc(r.life, func() { in.Close() })
	tried := make(chan struct{})
	go r.keepListening(in, req.Clone(req.Context()), sync.OnceFunc(func() { close(tried) }))
	await(tried, time.Second) // so that what follows the first call is not missed
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStream}}, Body: out}
}

func (r *remote) keepListening(w io.Writer, req *http.Request, tried func()) {
	resumeAfter := func(e event) {
		if e.id != "" {
			req.Header.Set("Last-Event-ID", e.id)
		}
	}
	var pause backoff
	for sleep(r.life, pause.remaining()) == nil {
		began := time.Now()
		resp, err := r.do(req.Clone(req.Context()))
		tried()
		switch {
		case err != nil:
		case isEventStream(resp):
			err = r.forward(w, resp.Body, resumeAfter)
			resp.Body.Close()
		default:
			resp.Body.Close()
			if resp.StatusCode < http.StatusInternalServerError {
				return // it has no such stream
			}
		}
		if time.Since(began) > maxBackoff {
			pause.reset()
		}
		pause.record(err)
	}
}
