package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A client is who we are to an authorization server, with all that it takes to
// get a token there.
type client struct {
	Issuer   string `json:"issuer"`
	TokenURL string `json:"token_endpoint"`
	Resource string `json:"resource"`
	ID       string `json:"id"`
	Secret   string `json:"secret,omitempty"` // only one that the server issued to us
	Basic    bool   `json:"basic,omitempty"`  // the secret goes in a header, not in the form
}

// redeem trades a grant for a token. It borrows the client credentials flow,
// the only one in x/oauth2 that lets a refresh name its resource.
func (a Account) redeem(ctx context.Context, c client, grant url.Values) (*oauth2.Token, error) {
	server, err := a.server()
	if err != nil {
		return nil, err
	}
	web := guardFor(server).client()
	// A redirect would take the grant along to wherever it leads.
	web.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	grant.Set("resource", c.Resource)
	config := clientcredentials.Config{
		ClientID:       c.ID,
		ClientSecret:   c.Secret,
		TokenURL:       c.TokenURL,
		EndpointParams: grant,
		AuthStyle:      oauth2.AuthStyleInParams, // left to guess, it would send the grant twice
	}
	if c.ID == a.ClientID {
		config.ClientSecret = a.ClientSecret
	}
	if c.Basic {
		config.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, web))
	if r, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, &tokenError{status: r.Response.StatusCode, code: r.ErrorCode, description: r.ErrorDescription}
	}
	return token, err
}

// A tokenError is a token endpoint's refusal, less the body that x/oauth2 would
// quote, which may be a whole page or repeat our secrets.
type tokenError struct {
	status            int
	code, description string
}

func (e *tokenError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the authorization server answered HTTP %d %s", e.status, describe(e.code, e.description)))
}

// passing says that the same grant may be honoured later.
func (e *tokenError) passing() bool {
	return e.code == "" || e.code == "temporarily_unavailable" || e.code == "server_error" ||
		e.status == http.StatusTooManyRequests || e.status >= http.StatusInternalServerError
}

// describe quotes an OAuth error, so that a terminal can safely show it.
func describe(code, description string) string {
	if description != "" {
		code += ": " + description
	}
	if code == "" {
		return ""
	}
	return fmt.Sprintf("%.300q", code)
}

// refresh replaces a token that has expired or was turned down. Servers take a
// second use of a refresh token for theft and end the login, so it all happens
// under the lock, and whoever had to wait finds the work done.
func (a Account) refresh(ctx context.Context, stale *oauth2.Token) (record, error) {
	unlock, err := a.lock(ctx)
	if err != nil {
		return record{}, err
	}
	defer unlock()
	r, err := a.load()
	switch {
	case err != nil:
		return record{}, err
	case r.Token.Valid() && (r.Token.AccessToken != stale.AccessToken || !r.Token.Expiry.Equal(stale.Expiry)):
		return r, nil
	case r.Token == nil || r.Token.RefreshToken == "":
		return record{}, fmt.Errorf("%w: the last one has ended", ErrLoginNeeded)
	}
	// Find out about a full disk while the old token is still good.
	if err := a.save(r); err != nil {
		return record{}, err
	}

	r.Token, err = a.redeem(context.WithoutCancel(ctx), r.Client, url.Values{
		"grant_type":    {"refresh_token"},
		"refresh_token": {r.Token.RefreshToken},
	})
	if err == nil {
		return r, a.save(r)
	}
	refusal, ok := errors.AsType[*tokenError](err)
	if !ok || refusal.passing() {
		return record{}, fmt.Errorf("the login could not be refreshed just now: %w", err)
	}
	err = fmt.Errorf("%w: %w", ErrLoginNeeded, refusal)
	if refusal.code == "invalid_grant" { // other refusals, as of a mistyped secret, can be put right
		err = errors.Join(err, a.save(r))
	}
	return record{}, err
}
