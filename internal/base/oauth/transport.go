package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// A transport authorizes the requests for one account's server. It sees each
// hop of a redirect, and so no token follows one to another origin.
type transport struct {
	account Account
	told    sync.Map // the secrets that OnSecret has had, as keys
}

// An unauthorizedError reports a request that was not sent for want of a token,
// or was turned away at the door.
type unauthorizedError struct{ error }

func (e unauthorizedError) Unwrap() error { return e.error }

// Unauthorized tells the MCP client that the call has not run.
func (unauthorizedError) Unauthorized() bool { return true }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	server, err := t.account.server()
	if err != nil || !sameOrigin(req.URL, server) || req.Header.Get("Authorization") != "" {
		return http.DefaultTransport.RoundTrip(req)
	}
	r, err := t.account.load()
	if err == nil && r.Token != nil && !r.Token.Valid() {
		t.tell(r)
		r, err = t.account.refresh(req.Context(), r.Token)
	}
	if err != nil {
		closeBody(req)
		return nil, unauthorizedError{err}
	}

	resp, err := t.send(req, r)
	if err == nil && resp.StatusCode == http.StatusUnauthorized && r.Token != nil {
		resp.Body.Close()
		if r, err = t.account.refresh(req.Context(), r.Token); err == nil {
			req, err = rewind(req)
		}
		if err != nil {
			return nil, unauthorizedError{err}
		}
		resp, err = t.send(req, r)
	}
	if err != nil {
		return nil, err
	}
	if err := t.denial(req, resp); err != nil {
		resp.Body.Close()
		return nil, unauthorizedError{err}
	}
	return resp, nil
}

func (t *transport) send(req *http.Request, r record) (*http.Response, error) {
	if r.Token != nil {
		t.tell(r)
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+r.Token.AccessToken)
	}
	return http.DefaultTransport.RoundTrip(req)
}

func (t *transport) tell(r record) {
	for _, secret := range []string{r.Token.AccessToken, r.Token.RefreshToken, r.Client.Secret, t.account.ClientSecret} {
		if _, told := t.told.Load(secret); !told {
			t.account.tell(secret)
			t.told.Store(secret, true) // only now, or another request could use it first
		}
	}
}

// denial returns an error for a response that calls for a login.
func (t *transport) denial(req *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%w (HTTP 401)", ErrLoginNeeded)
	}
	c := challengeIn(resp)
	if resp.StatusCode != http.StatusForbidden || c.code != "insufficient_scope" {
		return nil
	}
	err := fmt.Errorf("%w: the server wants a wider scope, %q", ErrLoginNeeded, strings.Join(c.scopes, " "))
	if t.account.File == "" {
		return err
	}
	return errors.Join(err, t.account.update(req.Context(), func(r *record) {
		r.Demanded = union(r.Demanded, c.scopes)
	}))
}

// rewind returns a request that has been sent, ready to be sent again.
func rewind(req *http.Request) (*http.Request, error) {
	if req.Body == nil || req.Body == http.NoBody {
		return req, nil
	}
	if req.GetBody == nil {
		return nil, errors.New("the token had to be refreshed, and the request's body cannot be read twice; try again")
	}
	again := req.Clone(req.Context())
	var err error
	again.Body, err = req.GetBody()
	return again, err
}
