// Package openai connects to OpenAI's models, and to the many servers that
// imitate its API.
//
// Start with [New] for OpenAI, or with one of the [Presets] for OpenRouter,
// Gemini, DeepSeek, Ollama or llama.cpp. For any other server, fill in a [Model].
//
// Imitations differ from the original and from each other, so replies are read
// leniently, and requests hold only what was asked for. OpenAI is told to
// store nothing. Retrying is left to package steward.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

const (
	defaultProvider = "openai"
	defaultBaseURL  = "https://api.openai.com/v1"
)

// An API is one of OpenAI's two wire formats.
type API string

// The APIs.
const (
	Responses       API = "responses"
	ChatCompletions API = "chat_completions"
)

// A Model is a [steward.Model]. Only Name is required, and a Model never reads
// the environment. Do not change or copy one after its first use.
type Model struct {
	Name    string // such as "gpt-5"
	APIKey  string // sent as a bearer token
	BaseURL string // up to and including "/v1"; the default is OpenAI's

	// Provider is the first half of "provider/name" in replies and errors.
	// The default is "openai", and any other needs a BaseURL.
	Provider string
	// API defaults to Responses for OpenAI itself, and to ChatCompletions
	// for any other BaseURL.
	API API

	// Header is added to each request, and wins over the Model's own headers.
	Header http.Header
	// HTTPClient replaces [http.DefaultClient]. Whatever its policy, a
	// redirect to another server is not followed.
	HTTPClient *http.Client

	// Effort is sent as given. A model that has no such level fails the request.
	Effort steward.Effort
	// MaxTokens limits a reply, thinking included. Zero leaves that to the server.
	MaxTokens int

	learnt atomic.Uint32 // the server's quirks
}

// New returns the named model, set up from OPENAI_API_KEY and OPENAI_BASE_URL.
func New(name string) *Model {
	return Presets()[0].New(name, os.Getenv)
}

// Stream implements [steward.Model].
func (m *Model) Stream(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
	return func(yield func(steward.Event, error) bool) {
		known := quirks(m.learnt.Load())
		for {
			var more quirks
			for ev, err := range m.attempt(ctx, req, known) {
				if more = m.quirksIn(err) &^ known; more != 0 {
					break
				}
				if ev.Kind == steward.EventReply {
					m.learnt.Or(uint32(known))
				}
				if !yield(ev, m.advise(err)) {
					return
				}
			}
			if more == 0 {
				return
			}
			known |= more
		}
	}
}

func (m *Model) attempt(ctx context.Context, req steward.Request, q quirks) iter.Seq2[steward.Event, error] {
	endpoint := wire.Endpoint{
		Model:   m.label(),
		BaseURL: cmp.Or(m.BaseURL, defaultBaseURL),
		Header:  wire.Header(m.Header, "Authorization", wire.Bearer(m.APIKey)),
		Client:  m.HTTPClient,
	}
	var err error
	switch api := m.api(); {
	case m.BaseURL == "" && m.provider() != defaultProvider:
		err = errors.New("no base URL is set") // the default would give OpenAI another provider's key
	case api == Responses:
		endpoint.Path = "responses"
		return endpoint.Stream(ctx, m.responsesRequest(req, q), new(responsesDecoder))
	case api == ChatCompletions:
		endpoint.Path = "chat/completions"
		return endpoint.Stream(ctx, m.chatRequest(req, q), new(chatDecoder))
	default:
		err = fmt.Errorf("unknown API %q; use %q or %q", api, Responses, ChatCompletions)
	}
	return func(yield func(steward.Event, error) bool) {
		yield(steward.Event{}, endpoint.Explain(ctx, err))
	}
}

func (m *Model) provider() string { return cmp.Or(m.Provider, defaultProvider) }

func (m *Model) label() string { return m.provider() + "/" + m.Name }

func (m *Model) api() API {
	if m.isOpenAI() {
		return cmp.Or(m.API, Responses)
	}
	return cmp.Or(m.API, ChatCompletions)
}

// isOpenAI also counts OpenAI's regional hosts, such as eu.api.openai.com.
func (m *Model) isOpenAI() bool { return m.isAt("api.openai.com") }

func (m *Model) isOpenRouter() bool { return m.Provider == "openrouter" || m.isAt("openrouter.ai") }

func (m *Model) isGemini() bool {
	return m.Provider == "gemini" || m.isAt("generativelanguage.googleapis.com")
}

func (m *Model) isAt(domain string) bool {
	base, err := url.Parse(cmp.Or(m.BaseURL, defaultBaseURL))
	return err == nil && strings.HasSuffix("."+strings.ToLower(base.Hostname()), "."+domain)
}
