// Package anthropic connects to Claude through the Messages API: at Anthropic,
// on Google's Vertex AI, or on any server that speaks it.
//
// Start with [New]. Prompt caching is on, and so is adaptive thinking for the
// models that have it. Nothing that a current model rejects is sent unasked.
//
// A [Model] makes one attempt and says whether another is worthwhile.
// Retrying is left to package steward.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"
	"os"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

// apiVersion is the revision of the API that gateways and local servers implement too.
const apiVersion = "2023-06-01"

// A Model is a [steward.Model]. Only Name is required, and a Model never reads
// the environment. Do not change one while it is in use.
type Model struct {
	Name      string // such as "claude-sonnet-5-5"
	APIKey    string // sent as X-Api-Key
	AuthToken string // sent as a bearer token
	BaseURL   string // the default is https://api.anthropic.com

	// Header is added to each request, and wins over the Model's own headers.
	Header http.Header
	// HTTPClient replaces [http.DefaultClient]. Whatever its policy, a
	// redirect to another server is not followed.
	HTTPClient *http.Client

	// Effort is sent as given. A model that has no such level fails the request.
	Effort steward.Effort
	// MaxTokens limits a reply, thinking included. The default is 64,000, or
	// less for a model that is older than Claude 4.5 or is not Claude.
	MaxTokens int
	// NoCache leaves out the marks that turn on prompt caching.
	NoCache bool

	// Vertex, if set, sends requests to Vertex AI with Google's credentials
	// in place of APIKey and AuthToken. BaseURL then replaces Google's host.
	Vertex *Vertex
}

// New returns the named model, set up from ANTHROPIC_BASE_URL and from
// ANTHROPIC_API_KEY or, without that, ANTHROPIC_AUTH_TOKEN.
func New(name string) *Model {
	m := &Model{Name: name, APIKey: os.Getenv("ANTHROPIC_API_KEY"), BaseURL: os.Getenv("ANTHROPIC_BASE_URL")}
	if m.APIKey == "" {
		m.AuthToken = os.Getenv("ANTHROPIC_AUTH_TOKEN")
	}
	return m
}

// Stream implements [steward.Model]. Replies and errors name the model as
// "anthropic/NAME" or "vertex/NAME".
func (m *Model) Stream(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
	return func(yield func(steward.Event, error) bool) {
		endpoint, err := m.endpoint(ctx)
		if err != nil {
			yield(steward.Event{}, wire.Endpoint{Model: m.label()}.Explain(ctx, err))
			return
		}
		prompt := fingerprint(req)
		for ev, err := range endpoint.Stream(ctx, m.request(req, prompt), &decoder{prompt: prompt}) {
			if !yield(ev, m.advise(err)) {
				return
			}
		}
	}
}

func (m *Model) label() string {
	if m.Vertex != nil {
		return "vertex/" + m.Name
	}
	return "anthropic/" + m.Name
}

func (m *Model) endpoint(ctx context.Context) (wire.Endpoint, error) {
	if m.Vertex != nil {
		return m.vertexEndpoint(ctx)
	}
	return wire.Endpoint{
		Model:   m.label(),
		BaseURL: withoutVersion(cmp.Or(m.BaseURL, "https://api.anthropic.com")),
		Path:    "v1/messages",
		Client:  m.HTTPClient,
		Header: wire.Header(m.Header,
			"Anthropic-Version", apiVersion,
			"X-Api-Key", m.APIKey,
			"Authorization", wire.Bearer(m.AuthToken)),
	}, nil
}

// withoutVersion forgives a base URL that is written in OpenAI's way.
func withoutVersion(baseURL string) string {
	return strings.TrimSuffix(strings.TrimRight(baseURL, "/"), "/v1")
}

// advise adds the remedy to a rejection of the effort.
func (m *Model) advise(err error) error {
	failure, ok := errors.AsType[*steward.APIError](err)
	if ok && m.Effort != "" && failure.Status == http.StatusBadRequest && strings.Contains(failure.Message, "effort") {
		failure.Message += " (the effort is set to " + string(m.Effort) + "; choose another, or none)"
	}
	return err
}
