package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// A challenge is what a server says about the token that it wants.
type challenge struct {
	code        string
	metadataURL string
	scopes      []string
}

func challengeIn(resp *http.Response) challenge {
	all, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // one that is malformed says nothing
	for _, c := range all {
		if c.Scheme == "bearer" {
			return challenge{c.Params["error"], c.Params["resource_metadata"], strings.Fields(c.Params["scope"])}
		}
	}
	return challenge{}
}

// An authority is where and how to log in to a server.
type authority struct {
	*oauthex.AuthServerMeta
	resource string   // the server's name for itself
	scopes   []string // that the server suggests
}

func (a Account) discover(ctx context.Context, server *url.URL) (authority, error) {
	g := guardFor(server)
	c, err := probe(ctx, g.client(), a.URL)
	if err != nil {
		return authority{}, fmt.Errorf("reaching the server: %w", err)
	}
	resource, err := findResource(ctx, g.client(), server, c)
	if err != nil {
		return authority{}, err
	}
	found := authority{resource: server.String(), scopes: c.scopes}
	issuer := origin(server) // as in revision 2025-03-26, which has no resource metadata
	if resource != nil {
		found.resource, issuer = resource.Resource, resource.AuthorizationServers[0]
		if len(found.scopes) == 0 {
			found.scopes = resource.ScopesSupported
		}
	}

	found.AuthServerMeta, err = auth.GetAuthServerMetadata(ctx, strings.TrimSuffix(issuer, "/"), g.client())
	switch {
	case err != nil:
		return authority{}, fmt.Errorf("reading about the authorization server %q: %w", issuer, err)
	case found.AuthServerMeta == nil && resource != nil:
		return authority{}, fmt.Errorf("the authorization server %q publishes no metadata", issuer)
	case found.AuthServerMeta == nil:
		found.AuthServerMeta = &oauthex.AuthServerMeta{ // that revision's defaults
			Issuer:                issuer,
			AuthorizationEndpoint: issuer + "/authorize",
			TokenEndpoint:         issuer + "/token",
			RegistrationEndpoint:  issuer + "/register",
		}
	case !slices.Contains(found.CodeChallengeMethodsSupported, "S256"):
		return authority{}, fmt.Errorf("the authorization server %q lacks PKCE with S256, without which a login can be stolen", issuer)
	}
	// The browser goes there, so the guard would not see it.
	page, err := url.Parse(found.AuthorizationEndpoint)
	if err != nil {
		return authority{}, err
	}
	return found, g.check(page)
}

// probe draws the server's challenge. It asks for the tools, since a greeting
// may be open to all, and would leave a session behind.
func probe(ctx context.Context, web *http.Client, endpoint string) (challenge, error) {
	const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(listTools))
	if err != nil {
		return challenge{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := web.Do(req)
	if err != nil {
		return challenge{}, errors.Unwrap(err) // without the URL, whose query may be secret
	}
	defer resp.Body.Close()
	return challengeIn(resp), nil
}

// findResource returns nil if the server has no metadata. The SDK's function
// for this cannot tell that from metadata that is wrong, and insists on the
// exact URL, where many servers name only their origin.
func findResource(ctx context.Context, web *http.Client, server *url.URL, c challenge) (*oauthex.ProtectedResourceMetadata, error) {
	root := origin(server) + "/.well-known/oauth-protected-resource"
	places := slices.Compact([]string{root + strings.TrimSuffix(server.EscapedPath(), "/"), root})
	if c.metadataURL != "" {
		places = []string{c.metadataURL}
	}
	for _, place := range places {
		meta, err := fetchResource(ctx, web, place)
		switch {
		case err != nil:
			return nil, fmt.Errorf("reading the server's metadata: %w", err)
		case meta == nil:
			continue
		case !covers(meta.Resource, server):
			return nil, fmt.Errorf("the server wants a token that is meant for %q, which is not its own URL", meta.Resource)
		case len(meta.AuthorizationServers) == 0:
			return nil, errors.New("the server names no authorization server")
		}
		return meta, nil
	}
	if c.metadataURL != "" {
		return nil, fmt.Errorf("the server's metadata is not at %q, where it says that it is", c.metadataURL)
	}
	return nil, nil
}

func fetchResource(ctx context.Context, web *http.Client, place string) (*oauthex.ProtectedResourceMetadata, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
	if err != nil {
		return nil, err
	}
	resp, err := web.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("%q answered HTTP %d", place, resp.StatusCode)
	}
	// Some sites answer every path with their home page.
	meta := new(oauthex.ProtectedResourceMetadata)
	if resp.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(meta) != nil {
		return nil, nil
	}
	return meta, nil
}

// covers reports whether resource is the server's URL or a parent of it. If any
// name would do, a server could have us fetch it another server's token.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && sameOrigin(u, server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}
