package oauth

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// requestLimit bounds each request that we make on our own account.
const requestLimit = 30 * time.Second

// A guard vets the addresses that a server sends us to, redirects included.
type guard struct {
	// local allows plain HTTP to this machine. Only a server that is itself on
	// this machine gets that, or any could point us at a local service.
	local bool
}

func guardFor(server *url.URL) guard { return guard{local: isLoopback(server)} }

func (g guard) check(u *url.URL) error {
	if u.Scheme == "https" || u.Scheme == "http" && g.local && isLoopback(u) {
		return nil
	}
	return fmt.Errorf("a login needs https, which %s://%s is not", u.Scheme, u.Host)
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := g.check(req.URL); err != nil {
		closeBody(req)
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(req)
}

func (g guard) client() *http.Client {
	return &http.Client{Transport: g, Timeout: requestLimit}
}

// closeBody is the duty of a RoundTripper, even one that sends nothing.
func closeBody(req *http.Request) {
	if req.Body != nil {
		req.Body.Close()
	}
}

func isLoopback(u *url.URL) bool {
	ip, err := netip.ParseAddr(u.Hostname())
	return err == nil && ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

func sameOrigin(a, b *url.URL) bool {
	usual := map[string]string{"http": "80", "https": "443"}[a.Scheme]
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), usual) == cmp.Or(b.Port(), usual)
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }
