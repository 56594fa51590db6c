package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A link carries the messages of one session.
type link interface {
	sdk.Transport
	// explain turns a failure that the SDK reports into its cause and remedy.
	explain(err error) error
	// release ends all traffic and frees what the link holds. It may be called
	// many times, also concurrently.
	release()
}

// A session is one life of a server: one process, or one HTTP session.
type session struct {
	peer  *sdk.ClientSession
	link  link
	board *switchboard

	life    context.Context // ends when requests must stop waiting
	end     context.CancelCauseFunc
	retired atomic.Bool   // new requests need a new session
	over    chan struct{} // closed when it has ended and been cleaned up

	stallLimit time.Duration
	checking   sync.Mutex // held while we find out whether the server has stalled

	// mirrors says which arguments of each tool are repeated in HTTP headers.
	// It is nil until the tools have been listed.
	mirrors atomic.Pointer[map[string][]mirror]
}

// open makes one attempt at a session.
func (c *Client) open(ctx context.Context, transport Transport, g *greeting) (*session, error) {
	options := &sdk.ClientOptions{
		Capabilities:   c.server.capabilities(),
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	}
	if c.server.OnToolsChanged != nil {
		options.ToolListChangedHandler = func(context.Context, *sdk.ToolListChangedRequest) { c.toolsChanged() }
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "steward", Version: "1"}, options)
	client.AddSendingMiddleware(g.steer, relay)
	board := &switchboard{server: c.server, log: c.log}
	client.AddReceivingMiddleware(board.receive)
	if err := sdk.AddSendingCustomMethod[*request, *response](client, relayMethod); err != nil {
		return nil, err
	}

	wire := new(wire)
	link, err := c.newLink(transport, wire)
	if err != nil {
		return nil, err
	}
	// Parts of the SDK's handshake ignore ctx, but none survives its link.
	keep := context.AfterFunc(ctx, link.release)
	peer, err := client.Connect(ctx, link, g.options())
	if !keep() || ctx.Err() != nil {
		if err == nil {
			_ = peer.Close()
		}
		err = context.Cause(ctx)
	}
	if err != nil {
		link.release()
		return nil, fmt.Errorf("it did not start: %w", link.explain(err))
	}
	wire.sealing.Store(true)

	s := &session{peer: peer, link: link, board: board, over: make(chan struct{}), stallLimit: max(c.server.startTimeout(), c.server.CallTimeout)}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s, nil
}

func (c *Client) newLink(transport Transport, wire *wire) (link, error) {
	if transport == Stdio {
		return spawn(c.server, wire, c.log)
	}
	return newRemote(c.server, transport, wire)
}

// run returns when the session is over and cleaned up, by ctx or by itself.
func (s *session) run(ctx context.Context) {
	defer close(s.over)
	stop := context.AfterFunc(ctx, func() { s.close(context.Cause(ctx)) })
	defer stop()
	_ = s.peer.Wait() // the requests that it affects have been told why
	s.retired.Store(true)
	s.link.release()
}

// retire lets the requests in flight finish, and then ends the session.
func (s *session) retire() {
	if !s.retired.Swap(true) {
		go s.peer.Close()
	}
}

// farewellLimit is how long we try to tell a server that a session is over.
const farewellLimit = 500 * time.Millisecond

// close ends the session now, and fails the requests in flight with cause.
func (s *session) close(cause error) {
	s.retired.Store(true)
	s.end(cause)
	defer time.AfterFunc(farewellLimit, s.link.release).Stop()
	_ = s.peer.Close() // a server that missed the farewell drops the session in time
	s.link.release()
}

// A delivery travels in a request's context, between the session and its link.
type delivery struct {
	header http.Header // to add to the HTTP request
	sent   atomic.Bool // the server may have acted on the request

	refused atomic.Pointer[error] // the limit that ended the stream of its answer
}

type deliveryKey struct{}

// deliveryOf returns a blank for the messages that the SDK sends by itself.
func deliveryOf(ctx context.Context) *delivery {
	if d, ok := ctx.Value(deliveryKey{}).(*delivery); ok {
		return d
	}
	return new(delivery)
}

// An undeliveredError reports that a session was of no use for a request, which
// is therefore safe to send on another.
type undeliveredError struct{ error }

func (e *undeliveredError) Unwrap() error { return e.error }

// send makes one request and returns its result as the server wrote it.
func (s *session) send(ctx context.Context, req request) (json.RawMessage, error) {
	d := &delivery{header: req.header}
	resp, err := s.exchange(context.WithValue(ctx, deliveryKey{}, d), req)
	if err == nil {
		return resp.outcome()
	}

	status, answered := errors.AsType[*statusError](err)
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
		go s.checkPulse()
	case s.life.Err() != nil:
		err = context.Cause(s.life)
	case d.refused.Load() != nil:
		err = *d.refused.Load()
	case answered && status.code < http.StatusInternalServerError, unauthorized(err) && !d.sent.Load():
		return nil, s.link.explain(err)
	case !d.sent.Load():
		s.retire()
		return nil, &undeliveredError{s.link.explain(err)}
	default:
		err = s.link.explain(err)
	}
	if d.sent.Load() && req.method == methodCallTool {
		err = fmt.Errorf("%w: %w", errUnknown, err)
	}
	return nil, err
}

func (s *session) exchange(ctx context.Context, req request) (resp *response, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	call := func(ctx context.Context) {
		resp, err = sdk.CallCustomMethod[*request, *response](ctx, s.peer, relayMethod, &req)
	}
	if req.attended {
		s.board.attend(ctx, call)
	} else {
		call(ctx)
	}
	return resp, err
}

// checkPulse tells a slow request from a server that has hung, and ends the
// latter so that it is restarted. Modern servers have no ping, but any answer
// to any request will do.
func (s *session) checkPulse() {
	if !s.checking.TryLock() {
		return
	}
	defer s.checking.Unlock()
	ctx, cancel := context.WithTimeout(s.life, s.stallLimit)
	defer cancel()
	if _, err := s.exchange(ctx, request{method: toolList.method}); errors.Is(err, context.DeadlineExceeded) {
		s.close(fmt.Errorf("it has answered nothing for %s", s.stallLimit))
	}
}
