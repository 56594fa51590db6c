package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/clip"
)

// An Endpoint is where a model's requests go.
type Endpoint struct {
	Model   string // as "provider/name"
	BaseURL string
	Path    string // below BaseURL, escaped
	Header  http.Header
	Client  *http.Client // nil means http.DefaultClient
}

// Header returns the name and value pairs that have a value, with the user's
// own headers laid over them.
func Header(own http.Header, pairs ...string) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"steward"}}
	for pair := range slices.Chunk(pairs, 2) {
		// A key read from a file often ends in a newline.
		if value := strings.TrimSpace(pair[1]); value != "" {
			header.Set(pair[0], value)
		}
	}
	for name, values := range own {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header
}

// Bearer returns the Authorization value for token, or "" if there is none.
func Bearer(token string) string {
	if token = strings.TrimSpace(token); token == "" {
		return ""
	}
	return "Bearer " + token
}

func (e Endpoint) post(ctx context.Context, body any) (*http.Response, error) {
	base, err := url.Parse(e.BaseURL)
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The URL is not quoted: what cannot be parsed cannot be rid of its password.
		return nil, errors.New("the base URL is not of the form https://host/path or http://host:port/path")
	}
	for name, values := range e.Header {
		if name == "" || strings.ContainsAny(name, " :") || strings.ContainsFunc(name+strings.Join(values, ""), unicode.IsControl) {
			return nil, fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
	}
	data, err := json.Marshal(body)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the request: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(e.Path).String(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header = e.Header.Clone()
	// A server may close a kept connection just as it is used again, as
	// llama.cpp does. This entry, which is not sent while it is nil, lets
	// net/http take a new one at once.
	if _, ok := req.Header["Idempotency-Key"]; !ok {
		req.Header["Idempotency-Key"] = nil
	}
	resp, err := confined(cmp.Or(e.Client, http.DefaultClient)).Do(req)
	if err != nil {
		return nil, Unreachable(base.Host, err)
	}
	return resp, nil
}

// confined returns a client that follows a redirect only if it repeats the
// request to the same server. Left alone, net/http would hand X-Api-Key and
// the conversation to any host.
func confined(client *http.Client) *http.Client {
	const maxRedirects = 5
	c := *client
	c.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host ||
			next.Method != first.Method || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		if client.CheckRedirect != nil {
			return client.CheckRedirect(next, via)
		}
		return nil
	}
	return &c
}

// Explain turns err into what a [steward.Model] reports: ctx's error if ctx is
// done, or else a [steward.APIError] that names the model and no credential.
func (e Endpoint) Explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, ok := errors.AsType[*steward.APIError](err)
	if !ok {
		failure = &steward.APIError{Err: err}
	}
	redact := e.redactor()
	failure.Model = e.Model
	failure.Code = printable(redact(failure.Code))
	failure.Message = printable(redact(failure.Message))
	if failure.Err != nil {
		if text := redact(failure.Err.Error()); text != failure.Err.Error() {
			failure.Err = errors.New(text)
		}
	}
	return failure
}

// printable makes a server's words fit to show: one short line, with no
// terminal escapes.
func printable(s string) string {
	const limit = 1000
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	return strings.ToValidUTF8(clip.To(s, limit), "")
}
