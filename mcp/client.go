package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	server  Server
	log     *serverLog
	changed chan struct{} // holds a token while OnToolsChanged is due

	life    context.Context // ends with Close
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	session  *session // the latest, which may have ended
	starting *restart // nil unless one is under way
	backoff  backoff
}

// A restart is the making of a new session, which many requests may wait for.
type restart struct {
	done    chan struct{}
	session *session
	err     error
}

// Connect starts or reaches a server, and waits until it is ready. The context
// bounds only that wait: the connection lasts until [Client.Close].
func Connect(ctx context.Context, server Server) (*Client, error) {
	if err := server.validate(); err != nil {
		return nil, server.blame(err)
	}
	c := &Client{server: server, log: &serverLog{w: server.Stderr}, changed: make(chan struct{}, 1)}
	s, err := c.dial(ctx)
	if err != nil {
		return nil, server.blame(err)
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.adopt(s)
	if server.OnToolsChanged != nil {
		go c.announceChanges()
	}
	return c, nil
}

// Instructions returns the server's advice to the model, if it has any.
func (c *Client) Instructions() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session.peer.InitializeResult().Instructions
}

// Lost returns a channel that is closed when the present connection has ended,
// as when the server dies. The next request makes a new one.
func (c *Client) Lost() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session.over
}

// Close fails the requests in flight and ends the connection. A server that we
// started is stopped, with all that it has started, within about a second.
func (c *Client) Close() error {
	c.mu.Lock() // so that no restart begins after the wait has
	c.end(errClosed)
	c.mu.Unlock()
	c.workers.Wait()
	return nil
}

func (c *Client) adopt(s *session) {
	c.session = s
	c.workers.Go(func() { s.run(c.life) })
}

// do sends a request and returns its result. It tries a second time only when
// the first attempt is known not to have been acted on.
func (c *Client) do(ctx context.Context, req request) (json.RawMessage, error) {
	for attempt := 1; ; attempt++ {
		s, err := c.ready(ctx)
		if err != nil {
			return nil, err
		}
		result, err := s.send(ctx, req)
		if _, refused := errors.AsType[*refusal](err); err == nil || refused {
			c.mu.Lock()
			c.backoff.reset()
			c.mu.Unlock()
		}
		if _, undelivered := errors.AsType[*undeliveredError](err); !undelivered || attempt == 2 {
			return result, err
		}
	}
}

// ready returns a session that is usable as far as we know.
func (c *Client) ready(ctx context.Context) (*session, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r := c.ensureSession()
	select {
	case <-r.done:
		return r.session, r.err
	case <-ctx.Done():
		return nil, fmt.Errorf("it is still restarting: %w", context.Cause(ctx))
	}
}

// ensureSession joins the restart that is under way, or begins one. If none is
// needed or allowed, it returns one that is done already.
func (c *Client) ensureSession() *restart {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &restart{done: make(chan struct{})}
	switch wait := c.backoff.remaining(); {
	case c.life.Err() != nil:
		r.err = errClosed
	case !c.session.retired.Load():
		r.session = c.session
	case c.starting != nil:
		return c.starting
	case wait > maxQuietWait:
		r.err = c.backoff.excuse()
	default:
		// The restart outlives the request that asked for it. Otherwise a server
		// that takes longer to start than a call may last would never come back.
		c.starting = r
		c.workers.Go(func() { c.restart(r, wait) })
		return r
	}
	close(r.done)
	return r
}

func (c *Client) restart(r *restart, wait time.Duration) {
	defer close(r.done)
	if r.err = sleep(c.life, wait); r.err == nil {
		r.session, r.err = c.dial(c.life)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.starting = nil
	c.backoff.record(r.err)
	if r.err == nil {
		c.adopt(r.session)
		c.toolsChanged()
	}
}

// toolsChanged never blocks, since it runs where the server's messages are read.
func (c *Client) toolsChanged() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *Client) announceChanges() {
	for c.life.Err() == nil {
		select {
		case <-c.changed:
			c.server.OnToolsChanged()
		case <-c.life.Done():
		}
	}
}
