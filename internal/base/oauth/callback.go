package oauth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A callback awaits the browser's return from an authorization server.
type callback struct {
	url       string
	state     string
	authority authority
	server    http.Server
	returned  chan url.Values // has room for one
}

func listen(ctx context.Context, port int, authority authority) (*callback, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("listening for the browser: %w", err)
	}
	c := &callback{
		url:       "http://" + listener.Addr().String() + "/callback",
		state:     rand.Text(),
		authority: authority,
		returned:  make(chan url.Values, 1),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /callback", c.receive)
	c.server.Handler = mux
	go func() { _ = c.server.Serve(listener) }() // it ends by close
	return c, nil
}

func (c *callback) receive(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	// Any page can send a browser here, so a stranger must not end the wait.
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) != 1 {
		http.Error(w, "This is not the login that Steward is waiting for.", http.StatusBadRequest)
		return
	}
	select {
	case c.returned <- query:
	default: // the page was reloaded
	}
	fmt.Fprintln(w, "You can close this page. Steward will tell you how the login went.")
}

// wait returns the authorization code. The issuer is checked first, since not
// even an error is to be believed from another one.
func (c *callback) wait(ctx context.Context) (string, error) {
	var query url.Values
	select {
	case query = <-c.returned:
	case <-ctx.Done():
		return "", fmt.Errorf("waiting for the browser: %w", context.Cause(ctx))
	}
	switch named := query.Has("iss"); {
	case named && query.Get("iss") != c.authority.Issuer:
		return "", fmt.Errorf("the browser came back from the issuer %q, not from %q", query.Get("iss"), c.authority.Issuer)
	case !named && c.authority.AuthorizationResponseIssParameterSupported:
		return "", fmt.Errorf("the browser came back without the issuer's name, which %q always gives", c.authority.Issuer)
	case query.Has("error"):
		return "", fmt.Errorf("the login was refused: %s", describe(query.Get("error"), query.Get("error_description")))
	case query.Get("code") == "":
		return "", errors.New("the browser came back without a code")
	}
	return query.Get("code"), nil
}

// close lets the page reach the browser, but does not wait out the spare
// connections that browsers open.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	if c.server.Shutdown(ctx) != nil {
		c.server.Close()
	}
}
