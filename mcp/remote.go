package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const eventStream = "text/event-stream"

// A remote is the link to a server on HTTP. It works beneath the SDK's
// transports, as their [http.RoundTripper]: a wrapper around the streamable
// one would hide a hook that the SDK does not export.
type remote struct {
	transport Transport
	endpoint  url.URL
	client    *http.Client
	wire      *wire

	life context.Context // bounds every HTTP request
	end  context.CancelFunc

	refused atomic.Pointer[error] // the limit that ended the one stream of the SSE transport
}

func newRemote(server Server, transport Transport, wire *wire) (*remote, error) {
	endpoint, err := server.endpoint()
	if err != nil {
		return nil, err
	}
	client := *cmp.Or(server.HTTPClient, http.DefaultClient)
	client.Transport = &credentials{
		origin: endpoint,
		header: headerFor(endpoint, server.Header),
		next:   cmp.Or(client.Transport, http.DefaultTransport),
	}
	r := &remote{transport: transport, endpoint: *endpoint, client: &client, wire: wire}
	r.endpoint.User = nil // it is in the header now
	r.life, r.end = context.WithCancel(context.Background())
	return r, nil
}

func (r *remote) Connect(context.Context) (sdk.Connection, error) {
	const unlimited = -1 // what reaches the SDK is within maxMessage already
	client := &http.Client{Transport: r}
	if r.transport == SSE {
		t := &sdk.SSEClientTransport{Endpoint: r.endpoint.String(), HTTPClient: client, MaxEventSize: unlimited}
		return t.Connect(r.life)
	}
	// The retries resume a broken answer, and so delay the news of a dead server.
	t := &sdk.StreamableClientTransport{Endpoint: r.endpoint.String(), HTTPClient: client, MaxEventSize: unlimited, MaxRetries: 2}
	return t.Connect(r.life)
}

func (r *remote) release() { r.end() }

func (r *remote) explain(err error) error {
	if refused := r.refused.Load(); refused != nil {
		return *refused
	}
	if status, ok := errors.AsType[*statusError](err); ok {
		return status
	}
	failure, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok:
		return err
	case unauthorized(failure):
	case neverConnected(failure):
		return fmt.Errorf("%w; check the URL, and that the server is running", failure.Err)
	}
	return failure.Err
}

func neverConnected(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// unauthorized recognises the failure of an HTTP client that logs in: it had no
// token to send, or the server turned its token down. Either way nothing ran,
// and the session is as good as before.
func unauthorized(err error) bool {
	var e interface{ Unauthorized() bool }
	return errors.As(err, &e) && e.Unauthorized()
}

func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	switch {
	case req.Method == http.MethodPost:
		return r.post(req)
	case req.Method == http.MethodGet && r.transport == StreamableHTTP && req.Header.Get("Last-Event-ID") == "":
		return r.listen(req), nil
	}
	resp, err := r.do(req)
	if err != nil {
		return nil, err
	}
	switch {
	case r.transport != SSE:
		return r.translate(resp, &deliveryOf(req.Context()).refused)
	case !isEventStream(resp):
		return nil, newStatusError(resp)
	}
	return r.translate(resp, &r.refused)
}

// post turns a failure into an error of ours. The SDK would lose the status and
// the server's words, and give up the whole session over one bad request.
func (r *remote) post(req *http.Request) (*http.Response, error) {
	d := deliveryOf(req.Context())
	req = req.Clone(req.Context())
	maps.Copy(req.Header, d.header)

	before := d.sent.Swap(true) // a cancellation shares the delivery of its request
	resp, err := r.do(req)
	if err != nil {
		d.sent.Store(before || !neverConnected(err) && !unauthorized(err))
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices && (r.transport == SSE || !isWebPage(resp)) {
		return r.translate(resp, &d.refused)
	}
	status := newStatusError(resp)
	if (r.transport == SSE || req.Header.Get("Mcp-Session-Id") != "") && status.meansExpiry() {
		d.sent.Store(before)
		return nil, fmt.Errorf("%w (HTTP %d)", errExpired, status.code)
	}
	return nil, status
}

// do makes a request that ends, at the latest, with the link.
func (r *remote) do(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	unhook := context.AfterFunc(r.life, cancel)
	finish := func() { unhook(); cancel() }
	resp, err := r.client.Do(req.WithContext(ctx))
	if err != nil {
		finish()
		return nil, errors.Unwrap(err) // without the URL
	}
	resp.Body = hookedBody{resp.Body, finish}
	return resp, nil
}

// A hookedBody calls a function when it has been closed.
type hookedBody struct {
	io.ReadCloser
	closed func()
}

func (b hookedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}

// translate passes the messages in a body through the wire. If a stream passes
// a limit, that is stored in refused, since the SDK says only that it ended.
func (r *remote) translate(resp *http.Response, refused *atomic.Pointer[error]) (*http.Response, error) {
	body := resp.Body
	if isEventStream(resp) {
		out, in := io.Pipe()
		go func() {
			err := r.forward(in, body, func(event) {})
			if overLimit(err) {
				refused.Store(&err)
			}
			in.CloseWithError(err)
		}()
		resp.Body = hookedBody{out, func() { body.Close() }}
		return resp, nil
	}
	if mediaType(resp) != "application/json" {
		return resp, nil
	}

	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxMessage+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxMessage {
		return nil, errTooLarge
	}
	messages, err := r.wire.decode(data)
	if err != nil {
		return nil, err
	}
	for _, msg := range messages {
		if _, ok := msg.(*jsonrpc.Response); ok {
			if data, err = jsonrpc.EncodeMessage(msg); err != nil {
				return nil, err
			}
		}
	}
	resp.Body = io.NopCloser(bytes.NewReader(data))
	return resp, nil
}

// forward copies an event stream, less all that would make the SDK hang up:
// stray lines, events of other kinds, and data that is not JSON-RPC.
func (r *remote) forward(w io.Writer, stream io.Reader, seen func(event)) error {
	for e, err := range events(stream) {
		if err != nil {
			return err
		}
		seen(e)
		var out bytes.Buffer
		switch e.name {
		case "endpoint":
			if !r.wire.sealing.Load() {
				event{name: e.name, data: e.data}.writeTo(&out)
			}
		case "", "message":
			messages, err := r.wire.decode(e.data)
			if err != nil {
				return err
			}
			for _, msg := range messages {
				data, err := jsonrpc.EncodeMessage(msg)
				if err != nil {
					return err
				}
				event{data: data}.writeTo(&out)
			}
		}
		if r.transport == StreamableHTTP { // only it can resume
			event{id: e.id, retry: e.retry}.writeTo(&out)
		}
		if _, err := out.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}

func mediaType(resp *http.Response) string {
	name, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return name
}

func isEventStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && mediaType(resp) == eventStream
}

// isWebPage spots a home page or a login form where a server should be.
func isWebPage(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && resp.ContentLength != 0 && mediaType(resp) == "text/html"
}
