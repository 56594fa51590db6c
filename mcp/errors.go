package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/lazy"
)

var (
	errClosed  = errors.New("the client is closed")
	errExpired = errors.New("the server has forgotten the session")
	errUnknown = errors.New("the outcome is unknown (the call may have taken effect)")
)

// A refusal is a JSON-RPC error that the server answered with. The SDK's type
// for these also stands for failures of its own, which mean something else.
type refusal jsonrpc.Error

func (r *refusal) Error() string {
	text := fmt.Sprintf("%s (error %d)", r.Message, r.Code)
	if !isNull(r.Data) {
		text += ": " + string(r.Data)
	}
	return text
}

// refusalIn reads the "error" member of a response, whatever its shape.
func refusalIn(raw json.RawMessage) *refusal {
	r := new(refusal)
	if json.Unmarshal(raw, r) != nil || r.Message == "" {
		r.Message, r.Data = string(raw), nil
	}
	return r
}

func refusedWith(err error, code int64) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

// A publicError is an error as it leaves the package.
type publicError struct {
	text  string
	cause error
}

func (e *publicError) Error() string { return e.text }
func (e *publicError) Unwrap() error { return e.cause }

// maxErrorText keeps an error page or a stack trace out of the model's context.
const maxErrorText = 8 << 10

// blame names the server in err and takes its secrets out. They get in when
// net/http quotes a URL, and when a server quotes what it was sent.
func (s Server) blame(err error) error {
	text := urlQuery().ReplaceAllString(err.Error(), "$1")
	for _, secret := range s.secrets() {
		text = strings.ReplaceAll(text, secret, "***")
	}
	text = clip.To(text, maxErrorText)
	if s.Name == "" {
		return &publicError{"MCP server: " + text, err}
	}
	return &publicError{fmt.Sprintf("MCP server %q: %s", s.Name, text), err}
}

var (
	urlQuery   = lazy.Regexp(`((?:https?://|["\s]/)[^\s"?]*)\?[^\s"]+`)
	secretName = lazy.Regexp(`(?i)key|token|secret|passw|credential`)
)

// secrets lists the values to hide, longest first so that none is left in pieces.
func (s Server) secrets() []string {
	var secrets []string
	header := s.Header
	if u, err := s.endpoint(); err == nil {
		header = headerFor(u, s.Header)
		password, _ := u.User.Password()
		secrets = append(secrets, cmp.Or(password, u.User.Username()), u.RawQuery)
		for _, values := range u.Query() {
			for _, value := range values {
				secrets = append(secrets, value, url.QueryEscape(value))
			}
		}
	}
	for _, values := range header {
		for _, value := range values {
			_, token, _ := strings.Cut(value, " ") // as in "Bearer token"
			secrets = append(secrets, value, token)
		}
	}
	for name, value := range s.Env {
		if secretName().MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	// Hiding every "1" or "en" would protect nothing and ruin the message.
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < 4 })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}
