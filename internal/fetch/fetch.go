// Package fetch has the tool that reads web pages.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
)

const (
	timeLimit    = 30 * time.Second
	maxRedirects = 10
)

// A Resolver looks up a host's addresses. [net.DefaultResolver] is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

type args struct {
	URL    string `json:"url"`
	Offset uint32 `json:"offset,omitempty"`
}

// Tool returns fetch_url, which must be called through the gate.
func Tool(resolver Resolver) access.Tool {
	tool := steward.Func("fetch_url", "Read a web page as Markdown.", func(ctx context.Context, in args) (steward.Result, error) {
		desk := access.DeskOf(ctx)
		v := &visit{resolver: resolver, desk: desk, permitted: []access.Need{desk.Granted()}}
		return v.follow(ctx, in)
	})
	tool.Timeout, tool.OpenWorld = timeLimit, true
	return access.Tool{Tool: tool, Outside: true, Explores: true, Need: access.NeedOf(func(in args) (access.Need, error) {
		target, err := parse(nil, in.URL)
		if err != nil {
			return access.Need{}, err
		}
		// The name is not looked up yet: a lookup is a message to whoever owns it.
		return hop{target: target}.need(plainlyPrivate(target.Hostname()), ""), nil
	})}
}

// parse returns the URL with its host in the one form that grants use.
func parse(base *url.URL, text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	if base != nil {
		u = base.ResolveReference(u)
	}
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("%q is not an address that starts with https:// or http://", text)
	}
	if u.User != nil {
		return nil, errors.New("an address with a user name or password in it is not fetched")
	}
	host, port := strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")), u.Port()
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	} else if host, err = idna.Punycode.ToASCII(host); err != nil { // so that a look-alike shows as one
		return nil, err
	}
	if u.Host = host; port != "" && port != usualPort(u) {
		u.Host += ":" + port
	}
	return u, nil
}

func usualPort(u *url.URL) string {
	if u.Scheme == "https" {
		return "443"
	}
	return "80"
}

// A hop is an address, and the one that redirected to it if there was one.
type hop struct {
	target *url.URL
	from   string
}

func (h hop) need(private bool, note string) access.Need {
	if h.from != "" {
		note = "\nThat is where " + h.from + " redirects to." + note
	}
	return access.Need{
		Host: h.target.Host, Private: private, Bookmark: h.from + "\n" + h.target.String(),
		Show: func() string { return "Fetch " + h.target.String() + note },
	}
}

// A visit is one call, with all its redirects.
type visit struct {
	resolver  Resolver
	desk      access.Desk
	permitted []access.Need
}

func (v *visit) follow(ctx context.Context, in args) (steward.Result, error) {
	// After a wait, go on from there: a link may work only once, or lead somewhere new each time.
	bookmark, err := v.desk.Bookmark(ctx)
	if err != nil {
		return steward.Result{}, err
	}
	from, address, _ := strings.Cut(bookmark, "\n")
	target, err := parse(nil, cmp.Or(address, in.URL))
	for hops := 0; err == nil; hops++ {
		if hops > maxRedirects {
			return steward.Result{}, fmt.Errorf("%s redirects more than %d times", in.URL, maxRedirects)
		}
		var resp *http.Response
		if resp, err = v.get(ctx, hop{target, from}); err != nil {
			break
		}
		location := resp.Header.Get("Location")
		if resp.StatusCode/100 != 3 || location == "" {
			return read(resp, int(in.Offset))
		}
		resp.Body.Close()
		from = target.String()
		target, err = parse(target, location)
	}
	return steward.Result{}, err
}

func (v *visit) permit(ctx context.Context, need access.Need) error {
	if slices.ContainsFunc(v.permitted, func(p access.Need) bool { return p.Host == need.Host && (p.Private || !need.Private) }) {
		return nil
	}
	v.permitted = append(v.permitted, need)
	return v.desk.Permit(ctx, need)
}

// get makes one request, to the very addresses that the gate has been told of.
// It uses no proxy, which would look the name up again.
func (v *visit) get(ctx context.Context, h hop) (*http.Response, error) {
	target := h.target
	if err := v.permit(ctx, h.need(plainlyPrivate(target.Hostname()), "")); err != nil {
		return nil, err
	}
	addresses, err := v.resolver.LookupNetIP(ctx, "ip", target.Hostname())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(addresses, private) {
		if err := v.permit(ctx, h.need(true, "\nIts name leads to a private address.")); err != nil {
			return nil, err
		}
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "Steward")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	transport := &http.Transport{
		DisableKeepAlives: true, ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, _, hostPort string) (net.Conn, error) { return dial(ctx, addresses, hostPort) },
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target, err)
	}
	return resp, nil
}

func dial(ctx context.Context, addresses []netip.Addr, hostPort string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: timeLimit / 4}
	failure := errors.New("the name has no address")
	for _, address := range addresses {
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
		failure = err
	}
	return nil, failure
}
