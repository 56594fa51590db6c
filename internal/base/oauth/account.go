// Package oauth logs in to MCP servers that ask for it, and keeps the login
// alive.
//
// Describe an [Account], and give [Account.Client] to the MCP client, whether
// or not the server needs a login. When a request fails with [ErrLoginNeeded],
// have the user go through [Account.Login]. No request ever starts a login by
// itself, since nobody may be there to finish it.
//
// The account's file is the only state, so any number of processes can share a
// login, and each sees a new one at its next request.
//
// Only the authorization code flow is offered, with a client that is registered
// beforehand or on the spot.
package oauth

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// ErrLoginNeeded reports that only [Account.Login] can help: there is no login,
// it has ended, or it lacks a scope. The request was not acted on.
var ErrLoginNeeded = errors.New("a login is needed")

// An Account is the user's standing with one MCP server.
type Account struct {
	URL string // of the MCP server
	// File holds the tokens and the client's registration, for its owner's eyes
	// only. What it holds for another URL is ignored. A lock is kept beside it,
	// in File + ".lock".
	File string

	// ClientID and ClientSecret name a client that was registered beforehand.
	// Without them, each login registers one.
	ClientID, ClientSecret string
	// Scopes replaces those that the server suggests.
	Scopes []string
	// CallbackPort is the port in http://127.0.0.1:PORT/callback, to which the
	// browser returns. With 0, any free one will do.
	CallbackPort int

	// OnSecret is told each token and client secret before it is used, so that
	// it can be masked. It may be called concurrently.
	OnSecret func(string)
}

// Client returns a client that adds the account's token to requests for the
// origin of its URL, and refreshes it as needed. With no login, requests go out
// bare. One that has an Authorization header of its own is left alone.
//
// A refresh that has begun is seen through even if its request is cancelled,
// since the server may have retired the old token already.
func (a Account) Client() *http.Client {
	return &http.Client{Transport: &transport{account: a}}
}

// server returns the URL as OAuth names it, which is without any credentials.
func (a Account) server() (*url.URL, error) {
	u, err := url.Parse(a.URL)
	if err != nil || u.Host == "" {
		// The parser's error would quote the URL, password and all.
		return nil, errors.New("the server's URL is not valid; write it like https://example.com/mcp")
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: u.Path, RawPath: u.RawPath}, nil
}

func (a Account) tell(secrets ...string) {
	for _, secret := range secrets {
		if secret != "" && a.OnSecret != nil {
			a.OnSecret(secret)
		}
	}
}
