package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// Login has the user log in, and saves the result. It calls visit with the page
// to open in a browser on this machine, and then waits for the browser's return
// as long as ctx allows. A login that fails leaves the earlier one as it was.
func (a Account) Login(ctx context.Context, visit func(authorizeURL string) error) error {
	if a.File == "" {
		return errors.New("the account has no file to keep a login in")
	}
	server, err := a.server()
	if err != nil {
		return err
	}
	before, err := a.load()
	if err != nil {
		return err
	}
	authority, err := a.discover(ctx, server)
	if err != nil {
		return err
	}
	if a.ClientID != "" && a.ClientID == before.Client.ID && authority.Issuer != before.Client.Issuer {
		return fmt.Errorf("the client %q belongs to %q, but the server now logs in at %q; if that is right, log out first",
			a.ClientID, before.Client.Issuer, authority.Issuer)
	}
	callback, err := listen(ctx, a.CallbackPort, authority)
	if err != nil {
		return err
	}
	defer callback.close()

	scopes := a.scopes(authority, before.Demanded)
	c, err := a.register(ctx, guardFor(server).client(), authority, callback.url, scopes)
	if err != nil {
		return err
	}
	a.tell(a.ClientSecret, c.Secret)

	verifier := oauth2.GenerateVerifier()
	config := oauth2.Config{ClientID: c.ID, Endpoint: oauth2.Endpoint{AuthURL: authority.AuthorizationEndpoint}, RedirectURL: callback.url, Scopes: scopes}
	page := config.AuthCodeURL(callback.state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", c.Resource))
	if err := visit(page); err != nil {
		return err
	}
	code, err := callback.wait(ctx)
	if err != nil {
		return err
	}
	token, err := a.redeem(ctx, c, url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {code},
		"code_verifier": {verifier},
		"redirect_uri":  {callback.url},
	})
	if err != nil {
		return fmt.Errorf("getting the token: %w", err)
	}
	a.tell(token.AccessToken, token.RefreshToken)
	return a.update(context.WithoutCancel(ctx), func(r *record) { r.Client, r.Token = c, token })
}

func (a Account) scopes(authority authority, demanded []string) []string {
	scopes := a.Scopes
	if len(scopes) == 0 {
		scopes = authority.scopes
	}
	scopes = union(scopes, demanded)
	// Some servers give no refresh token without it. Asked for alone, though,
	// it would displace their default scopes.
	const offline = "offline_access"
	if len(scopes) > 0 && slices.Contains(authority.ScopesSupported, offline) {
		scopes = union(scopes, []string{offline})
	}
	return scopes
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// The ways for a client to prove itself at the token endpoint.
const (
	proofNone  = "none"
	proofBasic = "client_secret_basic"
	proofPost  = "client_secret_post"
)

// register never reuses an earlier registration. The port or the scopes may
// have changed, and a server that has forgotten it would tell only the browser.
func (a Account) register(ctx context.Context, web *http.Client, authority authority, redirectURL string, scopes []string) (client, error) {
	c := client{Issuer: authority.Issuer, TokenURL: authority.TokenEndpoint, Resource: authority.resource, ID: a.ClientID}
	if c.ID != "" {
		c.Basic = a.ClientSecret != "" && authority.firstOffered(proofBasic, proofPost) == proofBasic
		return c, nil
	}
	const advice = "register one with the server's owner, and configure its id"
	if authority.RegistrationEndpoint == "" {
		return client{}, fmt.Errorf("the authorization server %q does not register clients by itself; %s", c.Issuer, advice)
	}
	issued, err := oauthex.RegisterClient(ctx, authority.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName:              "Steward",
		ApplicationType:         "native",
		RedirectURIs:            []string{redirectURL},
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		Scope:                   strings.Join(scopes, " "),
		TokenEndpointAuthMethod: authority.firstOffered(proofNone, proofBasic, proofPost),
	}, web)
	if err != nil {
		// Quoted and cut short, since the SDK's error may hold a whole page.
		return client{}, fmt.Errorf("registering a client at %q: %.300q; if the server needs a login at all, %s", c.Issuer, err.Error(), advice)
	}
	c.ID = issued.ClientID
	proof := issued.TokenEndpointAuthMethod
	if proof == "" {
		proof = authority.firstOffered(proofBasic, proofPost)
	}
	if proof != proofNone {
		c.Secret, c.Basic = issued.ClientSecret, issued.ClientSecret != "" && proof == proofBasic
	}
	return c, nil
}

// firstOffered picks a proof. If the server lists none of them, it is the first.
func (a authority) firstOffered(proofs ...string) string {
	i := slices.IndexFunc(proofs, func(p string) bool { return slices.Contains(a.TokenEndpointAuthMethodsSupported, p) })
	return proofs[max(i, 0)]
}
