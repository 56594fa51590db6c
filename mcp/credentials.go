package mcp

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// headerFor returns the configured header, with the login that is in the URL.
func headerFor(endpoint *url.URL, configured http.Header) http.Header {
	req := http.Request{Header: http.Header{}}
	if user := endpoint.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	for name, values := range configured {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	return req.Header
}

// credentials adds the configured header to requests for one origin. It sees
// each hop of a redirect, whereas net/http would carry most headers anywhere.
type credentials struct {
	origin *url.URL
	header http.Header
	next   http.RoundTripper
}

func (c *credentials) RoundTrip(req *http.Request) (*http.Response, error) {
	if from := req.Response; from != nil && from.Request != nil && from.Request.Method != req.Method {
		// After a 301, 302 or 303, net/http drops the message and sends a GET.
		target := url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host, Path: req.URL.Path}
		return nil, fmt.Errorf("it redirects to %s; if that is the server, use that URL", &target)
	}
	req = req.Clone(req.Context())
	req.Header.Del("Referer") // after a redirect, it holds the URL's query
	if req.URL.Scheme == c.origin.Scheme && strings.EqualFold(req.URL.Host, c.origin.Host) {
		for name, values := range c.header {
			if _, protocolOwn := req.Header[name]; !protocolOwn {
				req.Header[name] = values
			}
		}
	}
	return c.next.RoundTrip(req)
}
