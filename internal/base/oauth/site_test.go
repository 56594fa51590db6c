package oauth_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/steward/steward/internal/base/oauth"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/mcp" //nolint:depguard // the errors must survive the real client
)

type object = map[string]any

// A site is an MCP server with a strict authorization server, which ends the
// login when a refresh token is used twice.
type site struct {
	account oauth.Account
	issuer  string
	routes  *http.ServeMux // of the MCP server

	mu sync.Mutex
	siteState
}

type siteState struct {
	resourceMeta, issuerMeta object
	needs                    string           // the scope that requests must have
	lifetime                 int              // of a token, in seconds
	secret                   string           // that the client must show
	onReturn                 func(url.Values) // changes what the browser takes back
	onToken                  func(http.ResponseWriter) (handled bool)

	asked           url.Values // at the last login
	access, refresh string     // the only ones that are good
	refreshes       int
}

func newSite(t *testing.T) *site {
	s := &site{routes: http.NewServeMux()}
	issuer := http.NewServeMux()
	s.issuer = serve(t, issuer)
	s.account = oauth.Account{URL: serve(t, s.routes) + "/mcp", File: filepath.Join(t.TempDir(), "logins", "site.json")}
	s.needs, s.lifetime = "read", 3600
	s.resourceMeta = object{"resource": s.account.URL, "authorization_servers": []string{s.issuer}, "scopes_supported": []string{"read"}}
	s.issuerMeta = object{
		"issuer":                           s.issuer,
		"authorization_endpoint":           s.issuer + "/authorize",
		"token_endpoint":                   s.issuer + "/token",
		"registration_endpoint":            s.issuer + "/register",
		"code_challenge_methods_supported": []string{"S256"},

		"authorization_response_iss_parameter_supported": true,
	}

	handle := func(mux *http.ServeMux, pattern string, h http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.with(func() { h(w, r) }) })
	}
	handle(s.routes, "GET /about", func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, s.resourceMeta) })
	handle(issuer, "GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, s.issuerMeta) })
	handle(issuer, "POST /register", func(w http.ResponseWriter, _ *http.Request) { reply(w, 201, object{"client_id": "issued"}) })
	handle(issuer, "GET /authorize", s.authorize)
	handle(issuer, "POST /token", s.token)

	server := sdk.NewServer(&sdk.Implementation{Name: "site"}, nil)
	server.AddTool(&sdk.Tool{Name: "work", InputSchema: object{"type": "object"}},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{}, nil
		})
	tools := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	s.routes.Handle("/open", tools)
	s.routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r) {
			tools.ServeHTTP(w, r)
		}
	})
	return s
}

func (s *site) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *site) state() (state siteState) {
	s.with(func() { state = s.siteState })
	return state
}

func (s *site) admit(w http.ResponseWriter, r *http.Request) bool {
	switch now := s.state(); {
	case now.access == "" || r.Header.Get("Authorization") != "Bearer "+now.access:
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
	case !slices.Contains(strings.Fields(now.asked.Get("scope")), now.needs):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, now.needs))
		w.WriteHeader(http.StatusForbidden)
	default:
		return true
	}
	return false
}

func (s *site) authorize(w http.ResponseWriter, r *http.Request) {
	s.asked = r.URL.Query()
	back := url.Values{"code": {"the-code"}, "state": s.asked["state"], "iss": {s.issuer}}
	if s.onReturn != nil {
		s.onReturn(back)
	}
	http.Redirect(w, r, s.asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (s *site) token(w http.ResponseWriter, r *http.Request) {
	if s.onToken != nil && s.onToken(w) {
		return
	}
	if _, secret, _ := r.BasicAuth(); secret != s.secret {
		reply(w, 401, object{"error": "invalid_client"})
		return
	}
	good := r.FormValue("resource") == s.resourceMeta["resource"]
	if r.FormValue("grant_type") == "refresh_token" {
		s.refreshes++
		good = good && r.FormValue("refresh_token") == s.refresh
	} else {
		good = good && r.FormValue("code") == "the-code" && r.FormValue("redirect_uri") == s.asked.Get("redirect_uri") &&
			oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == s.asked.Get("code_challenge")
	}
	s.access, s.refresh = rand.Text(), rand.Text()
	if good {
		reply(w, 200, object{"access_token": s.access, "refresh_token": s.refresh, "token_type": "Bearer", "expires_in": s.lifetime})
	} else {
		reply(w, 400, object{"error": "invalid_grant"})
	}
}

// revoke makes the access token useless before its time.
func (s *site) revoke() { s.with(func() { s.access = "" }) }

func (s *site) login(t *testing.T) {
	t.Helper()
	testkit.Check(t, s.account.Login(t.Context(), browse))
}

func (s *site) wantSaved(t *testing.T) {
	t.Helper()
	testkit.Contains(t, string(testkit.Must(os.ReadFile(s.account.File))), s.state().refresh)
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(testkit.Must(json.Marshal(body)))
}

func browse(page string) error {
	resp, err := http.Get(page)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func dial(ctx context.Context, a oauth.Account) (*mcp.Client, error) {
	return mcp.Connect(ctx, mcp.Server{URL: a.URL, HTTPClient: a.Client()})
}

func connect(t *testing.T, a oauth.Account) *mcp.Client {
	t.Helper()
	client, err := dial(t.Context(), a)
	testkit.Check(t, err)
	t.Cleanup(func() { client.Close() })
	testkit.Check(t, work(t.Context(), client))
	return client
}

func work(ctx context.Context, client *mcp.Client) error {
	_, err := client.Call(ctx, "work", nil)
	return err
}
