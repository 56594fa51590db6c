package mcp

import (
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A statusError is an HTTP response that is not what was asked for.
type statusError struct {
	code    int
	detail  string   // the server's words, if they are fit to be read
	refusal *refusal // set if the body is a JSON-RPC error
}

// newStatusError consumes resp.
func newStatusError(resp *http.Response) *statusError {
	defer resp.Body.Close()
	e := &statusError{code: resp.StatusCode}
	if kind := mediaType(resp); kind == "text/html" || kind == eventStream {
		return e
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 2*maxErrorText)) // the status will do without it
	if answer := salvage[response](body); strings.HasPrefix(string(answer.Error), "{") {
		e.refusal = refusalIn(answer.Error)
		e.detail = e.refusal.Error()
	} else {
		e.detail = strings.ToValidUTF8(strings.TrimSpace(string(body)), "")
	}
	return e
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("it answered HTTP %d %s", e.code, http.StatusText(e.code))
	if e.detail != "" {
		text += ": " + e.detail
	}
	switch {
	case e.code == http.StatusUnauthorized, e.code == http.StatusForbidden:
		text += "; check the credentials in its headers"
	case e.code == http.StatusTooManyRequests:
		text += "; try again later"
	case e.code >= http.StatusInternalServerError:
		text += "; look in the server's log" // not "try again": the call may have taken effect
	case e.refusal == nil:
		text += "; check that the URL is an MCP endpoint, which often ends in /mcp or /sse"
	}
	return text
}

func (e *statusError) Unwrap() error {
	if e.refusal == nil {
		return nil
	}
	return e.refusal
}

// meansExpiry reads the answer to a request that named a session. The protocol
// asks for 404, but the many servers built on the TypeScript samples say 400.
func (e *statusError) meansExpiry() bool {
	return e.code == http.StatusNotFound ||
		e.code == http.StatusBadRequest && strings.Contains(strings.ToLower(e.detail), "session")
}
