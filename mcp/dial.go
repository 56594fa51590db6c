package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A modern server is greeted with server/discover, and a legacy one with
// initialize. Revisions are dates, and so compare as text.
const (
	firstModern = "2026-07-28"
	lastLegacy  = "2025-11-25"
)

// dial makes a session, on whichever transport and revision the server speaks.
func (c *Client) dial(ctx context.Context) (*session, error) {
	limit := c.server.startTimeout()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf(
		"it was not ready after %s; if it is only slow, raise its start timeout (%w)", limit, context.DeadlineExceeded))
	defer cancel()

	switch {
	case c.server.Command != "":
		return c.dialStdio(ctx)
	case c.server.Transport == SSE:
		return c.open(ctx, SSE, &greeting{legacy: true})
	}
	s, err := c.negotiate(ctx, StreamableHTTP)
	if c.server.Transport == StreamableHTTP || !suggestsSSE(err) {
		return s, err
	}
	s, sseErr := c.open(ctx, SSE, &greeting{legacy: true})
	if sseErr != nil {
		return nil, fmt.Errorf("%w\nTried as a legacy SSE server, %w", err, sseErr)
	}
	return s, nil
}

func suggestsSSE(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && !isModernRefusal(err) &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status.code)
}

func isModernRefusal(err error) bool {
	return refusedWith(err, sdk.CodeUnsupportedProtocolVersion) ||
		refusedWith(err, sdk.CodeHeaderMismatch) ||
		refusedWith(err, sdk.CodeMissingRequiredClientCapabilities)
}

// dialStdio allows for a server that the probe has left deaf. From outside it
// looks like one that is still being downloaded, which must not be killed, so
// a spare that is not probed joins the race at half time.
func (c *Client) dialStdio(ctx context.Context) (*session, error) {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	spares := make(chan *session, 1)
	halfTime := time.AfterFunc(c.server.startTimeout()/2, func() {
		spare, err := c.open(ctx, Stdio, &greeting{legacy: true})
		if err == nil {
			finish()
		}
		spares <- spare
	})

	s, err := c.negotiate(ctx, Stdio)
	if halfTime.Stop() {
		return s, err
	}
	if err == nil {
		finish()
	}
	if spare := <-spares; spare != nil {
		if err != nil {
			return spare, nil
		}
		spare.close(errClosed)
	}
	return s, err
}

// negotiate probes for a modern server and falls back to initialize, on the
// same connection if it can and on a new one if it must.
func (c *Client) negotiate(ctx context.Context, transport Transport) (*session, error) {
	g := &greeting{patience: min(3*time.Second, c.server.startTimeout()/8)}
	s, err := c.open(ctx, transport, g)
	if err != nil && ctx.Err() == nil && g.unanswered && g.refused {
		// The silence was that of a slow modern server.
		g = &greeting{patience: c.server.startTimeout()}
		s, err = c.open(ctx, transport, g)
	}
	if err != nil && ctx.Err() == nil && transport == Stdio && g.probed && g.revisions == nil {
		// The probe may have killed or confused a legacy server.
		return c.open(ctx, transport, &greeting{legacy: true})
	}
	return s, err
}

// A greeting steers one run of the SDK's handshake, and records how it went.
type greeting struct {
	legacy   bool          // skip the probe
	patience time.Duration // how long the probe may take

	probed     bool
	unanswered bool     // the probe ran out of patience
	denied     error    // the probe failed for want of a login
	revisions  []string // what the server offered in place of the one we asked for
	refused    bool     // the server answered initialize with an error
}

func (g *greeting) options() *sdk.ClientSessionOptions {
	if g.legacy {
		return &sdk.ClientSessionOptions{ProtocolVersion: lastLegacy}
	}
	return nil
}

func (g *greeting) steer(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		switch params := req.GetParams().(type) {
		case *sdk.DiscoverParams:
			ctx, cancel := context.WithTimeout(ctx, g.patience)
			defer cancel()
			result, err := next(ctx, method, req)
			g.probed, g.unanswered = true, err != nil && ctx.Err() != nil
			if unauthorized(err) {
				g.denied = err
			}
			if r := handshakeRefusal(err); r != nil && r.Code == sdk.CodeUnsupportedProtocolVersion {
				var data sdk.UnsupportedProtocolVersionData
				if json.Unmarshal(r.Data, &data) == nil && len(data.Supported) > 0 {
					g.revisions = data.Supported
				}
				return nil, (*jsonrpc.Error)(r) // bare, so that the SDK finds it and picks a modern revision
			}
			return result, err

		case *sdk.InitializeParams:
			if g.revisions != nil {
				var err error
				if params.ProtocolVersion, err = pickLegacy(g.revisions); err != nil {
					return nil, err
				}
			}
			result, err := next(ctx, method, req)
			if err != nil && g.denied != nil {
				return nil, g.denied // a modern server refuses this greeting too, which would hide the cause
			}
			_, failed := errors.AsType[*statusError](err)
			g.refused = failed || handshakeRefusal(err) != nil
			return result, err
		}
		return next(ctx, method, req)
	}
}

// handshakeRefusal finds the server's JSON-RPC error in one from the SDK, which
// decodes the answers of the handshake itself.
func handshakeRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	r, _ := errors.AsType[*jsonrpc.Error](err)
	return (*refusal)(r)
}

func pickLegacy(offered []string) (string, error) {
	ours := sdk.SupportedProtocolVersions()
	for _, revision := range ours {
		if revision < firstModern && slices.Contains(offered, revision) {
			return revision, nil
		}
	}
	return "", fmt.Errorf("it offers the MCP revisions %v and we speak %v; use a version of the server that has one of ours", offered, ours)
}
