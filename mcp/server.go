package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// A Transport is a way to reach a server.
type Transport string

// The transports.
const (
	Stdio          Transport = "stdio"           // a child process
	StreamableHTTP Transport = "streamable-http" // one HTTP endpoint
	SSE            Transport = "sse"             // the HTTP transport of revision 2024-11-05
)

// A Server says how to reach an MCP server. It needs a Command or a URL.
type Server struct {
	// Name is the prefix of the tools' names, and identifies the server in errors.
	Name string

	// Command is the program to run, without a shell. A leading "~" in Command
	// and Dir is the home folder.
	Command string
	Args    []string
	// Env is added to a minimal environment: PATH, HOME, the locale and the
	// like. The program inherits nothing else, and so none of our keys.
	Env map[string]string
	Dir string // the program's working folder; ours if empty

	URL string
	// Header is sent to the URL's host and to no other, even after a redirect.
	Header http.Header
	// HTTPClient replaces [http.DefaultClient]. Its Timeout, if it has one,
	// also cuts off long calls and event streams.
	HTTPClient *http.Client

	// Transport is normally empty. A Command then means [Stdio], and a URL
	// means [StreamableHTTP], or [SSE] if the server turns that down.
	Transport Transport

	// ReadOnlyTools marks tools as read-only, besides those that the server
	// marks. It holds patterns, such as "find_*", for the server's own names.
	// The syntax is that of [path.Match], but "/" is an ordinary character.
	ReadOnlyTools []string

	// StartTimeout limits each start. The default is two minutes, since a
	// launcher such as npx may have to download the server first.
	StartTimeout time.Duration
	// CallTimeout becomes each tool's [steward.Tool.Timeout].
	CallTimeout time.Duration

	// Stderr receives the program's standard error, whatever on its standard
	// output is not a message, and a line for each listed item that was left
	// out as malformed and each question that could not be put to the user.
	Stderr io.Writer

	// OnToolsChanged is called when the tools may have changed: the server
	// says so, or it was restarted. It runs on a goroutine of its own, one call
	// at a time, and may use the Client. [Client.Close] does not wait for it.
	OnToolsChanged func()

	// Elicit puts the server's questions to the user. If it is nil, the server
	// is told not to ask, and is declined if it does.
	//
	// It runs on the goroutine of the call that caused the question, and under
	// its context, so [steward.CallID] and [steward.Waiting] work. It should
	// return soon after ctx is done. An error ends the call if the question is
	// [Question.Resumable]. Otherwise the server gets [ActionCancel], and the
	// call goes on.
	//
	// Before revision 2026-07-28, a question does not say which call it is
	// about. It is declined unless exactly one is in flight.
	Elicit func(ctx context.Context, q Question) (Reply, error)
}

func (s Server) startTimeout() time.Duration {
	return cmp.Or(s.StartTimeout, 2*time.Minute)
}

func (s Server) validate() error {
	switch {
	case s.Command == "" && s.URL == "":
		return errors.New("it has no command and no URL; give it one of them")
	case s.Command != "" && s.URL != "":
		return errors.New("it has both a command and a URL; give it only one")
	case s.StartTimeout < 0:
		return errors.New("its start timeout is negative")
	}
	switch s.Transport {
	case "":
	case Stdio:
		if s.Command == "" {
			return fmt.Errorf("the transport %q needs a command, not a URL", s.Transport)
		}
	case StreamableHTTP, SSE:
		if s.URL == "" {
			return fmt.Errorf("the transport %q needs a URL, not a command", s.Transport)
		}
	default:
		return fmt.Errorf("unknown transport %q; use %q, %q or %q", s.Transport, Stdio, StreamableHTTP, SSE)
	}
	for _, pattern := range s.ReadOnlyTools {
		if _, err := match(pattern, ""); err != nil {
			return fmt.Errorf("read-only tools %q: %w", pattern, err)
		}
	}
	if s.URL != "" {
		_, err := s.endpoint()
		return err
	}
	return nil
}

func (s Server) endpoint() (*url.URL, error) {
	u, err := url.Parse(s.URL)
	if err != nil || !isWebAddress(u) {
		// The parser's error would quote the URL, password and all.
		return nil, errors.New("its URL is not valid; write it like https://example.com/mcp")
	}
	return u, nil
}

func isWebAddress(u *url.URL) bool {
	return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
