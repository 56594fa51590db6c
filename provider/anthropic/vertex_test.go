package anthropic_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/steward/steward/provider/anthropic"
	"github.com/steward/steward/provider/internal/wiretest"
)

var tokens = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "google-token"})

func TestVertexHasTheModelInTheURLAndGooglesCredentials(t *testing.T) {
	server := wiretest.Serve(t, ok)
	for region, prefix := range map[string]string{
		"":         "https://aiplatform.googleapis.com/v1/projects/p/locations/global",
		"eu":       "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu",
		"us-east5": "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
	} {
		var meant string
		model := &anthropic.Model{
			Name: "claude-haiku-4-5-20251001", APIKey: "anthropic-key", HTTPClient: server.Intercept(&meant),
			Vertex: &anthropic.Vertex{Project: "p", Region: region, Tokens: tokens},
		}
		if got := wiretest.Reply(t, model, wiretest.Ask()).Model; got != "vertex/"+model.Name {
			t.Errorf("the reply is by %s", got)
		}
		if want := prefix + "/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict"; meant != want {
			t.Errorf("posted to %s, want %s", meant, want)
		}
		got := server.Last()
		got.Expect(t, "", `{"anthropic_version":"vertex-2023-10-16","max_tokens":64000,"stream":true,
			"messages":[{"role":"user","content":[{"type":"text","text":"Hi",`+mark+`}]}]}`)
		if got.Header.Get("Authorization") != "Bearer google-token" || got.Header.Get("X-Api-Key") != "" {
			t.Errorf("sent %v", got.Header)
		}
	}
}

func TestVertexChecksItsSettings(t *testing.T) {
	model, server := serve(t, ok)
	for want, vertex := range map[string]*anthropic.Vertex{
		"project": {Tokens: tokens},
		"region":  {Project: "p", Region: "elsewhere.invalid/x", Tokens: tokens},
	} {
		model.Vertex = vertex
		if got := wiretest.Failure(t, model, wiretest.Ask()); got.Temporary || !strings.Contains(got.Error(), want) || len(server.Requests()) > 0 {
			t.Errorf("got %#v, want a complaint about the %s", got, want)
		}
	}
}

// Naming a file, even a missing one, keeps Google's library from looking anywhere else.
func TestDefaultCredentialsAreFoundLateAndKept(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	model, server := serve(t, ok)
	model.Vertex = &anthropic.Vertex{Project: "p"}
	if got := wiretest.Failure(t, model, wiretest.Ask()); got.Temporary || !strings.Contains(got.Message, "gcloud auth") {
		t.Errorf("without credentials, got %#v", got)
	}

	google := wiretest.Serve(t, wiretest.Answer(200, `{"access_token":"fresh-token","expires_in":3600}`, "Content-Type", "application/json"))
	credentials := `{"type":"authorized_user","client_id":"i","client_secret":"s","refresh_token":"r","token_uri":"` + google.URL + `"}`
	if err := os.WriteFile(file, []byte(credentials), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		wiretest.Reply(t, model, wiretest.Ask())
	}
	if got := server.Last().Header.Get("Authorization"); got != "Bearer fresh-token" || len(google.Requests()) != 1 {
		t.Errorf("sent %q after asking for %d tokens", got, len(google.Requests()))
	}
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func TestWaitForATokenCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model, _ := serve(t, ok)
	model.Vertex = &anthropic.Vertex{Project: "p", Tokens: tokenFunc(func() (*oauth2.Token, error) {
		cancel()
		<-t.Context().Done()
		return nil, errors.New("too late")
	})}
	for _, err := range model.Stream(ctx, wiretest.Ask()) {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}
