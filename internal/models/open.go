package models

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/tokens"
	"github.com/steward/steward/internal/home"
)

// Open returns the model for one run. It retries, hands over to the fallback
// model if there is one, and its errors say what to do about them. Meter is put
// round each single attempt.
func (m *Models) Open(spec Spec, meter func(steward.Model) steward.Model) (steward.Model, error) {
	model, err := m.open(spec, meter)
	if err != nil {
		return nil, err
	}
	second, err := m.For(Fallback, spec)
	if err != nil || second == spec {
		return model, err
	}
	backup, err := m.open(second, meter)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Fallback.Name, err)
	}
	return withFallback(model, backup, second.String()), nil
}

func (m *Models) open(spec Spec, meter func(steward.Model) steward.Model) (steward.Model, error) {
	r := &home.Reader{Home: m.home}
	t := tuning{noCache: !enableCache.From(r), maxTokens: m.maxTokens(spec, maxTokens.From(r))}
	retries := maxRetries.From(r)
	if r.Err != nil {
		return nil, r.Err
	}
	p := providerNamed(spec.Provider)
	model, err := p.connect(spec, m.home.Getenv, t)
	if err != nil {
		return nil, err
	}
	if m.Trace != nil {
		model = m.Trace(model, spec.Provider, spec.Name)
	}
	if p.catalogue != "anthropic" {
		model = m.watchForTruncation(model)
	}
	return withAdvice(withoutSecrets(steward.Retry(meter(model), retries), m.home.Secrets), p, spec, m.home.Getenv), nil
}

// withFallback switches to backup for good once primary's retries are spent.
// Going back would cost each later turn those retries again, and the cache.
func withFallback(primary, backup steward.Model, name string) steward.Model {
	var switched atomic.Bool
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			if !switched.Load() {
				for event, err := range primary.Stream(ctx, req) {
					if unavailable(err) {
						switched.Store(true)
						event, err = steward.Event{Kind: steward.EventRetry, Text: fmt.Sprintf("%v; falling back to %s", err, name)}, nil
					}
					if !yield(event, err) || err != nil || event.Kind == steward.EventReply {
						return
					}
				}
			}
			backup.Stream(ctx, req)(yield)
		}
	})
}

// unavailable tells an outage or an empty account from a mistake in the
// settings, which a fallback would only hide.
func unavailable(err error) bool {
	failure, ok := errors.AsType[*steward.APIError](err)
	return ok && (failure.Temporary || failure.Status == http.StatusTooManyRequests || failure.Status == http.StatusPaymentRequired)
}

func withAdvice(model steward.Model, p *Provider, spec Spec, getenv func(string) string) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			for event, err := range model.Stream(ctx, req) {
				if failure, ok := errors.AsType[*steward.APIError](err); ok {
					if remedy := advice(failure, p, spec, getenv); remedy != "" {
						err = fmt.Errorf("%w; %s", err, remedy)
					}
				}
				if !yield(event, err) {
					return
				}
			}
		}
	})
}

func advice(failure *steward.APIError, p *Provider, spec Spec, getenv func(string) string) string {
	message := strings.ToLower(failure.Message)
	denied := failure.Status == http.StatusUnauthorized || failure.Status == http.StatusForbidden ||
		strings.Contains(message, "api key") // Gemini says that with a 400
	switch {
	case errors.Is(failure, steward.ErrContextWindow):
		return "send less, or start a new session"
	case denied && p.Name == "vertex":
		return "log in with gcloud auth application-default login, and check " + vertexProject
	case denied && p.Local():
		return "for a server that wants a key, use openai/" + spec.Name + " with OPENAI_BASE_URL and OPENAI_API_KEY"
	case denied:
		return "check " + p.keyInUse(getenv)
	case failure.Status == http.StatusNotFound && getenv(p.URLVariable) != "":
		return "check the model's name and " + p.URLVariable
	case failure.Status == http.StatusNotFound:
		return "check the model's name"
	case failure.Status == http.StatusBadRequest && spec.Effort != "" && (strings.Contains(message, "effort") || strings.Contains(message, "reasoning")):
		return "try another effort, or none: " + spec.Label() + ":no"
	case failure.Status == 0 && failure.Err != nil && (p.Local() || getenv(p.URLVariable) != ""):
		return "check that the server is running, and " + p.URLVariable
	}
	return ""
}

// watchForTruncation warns once if a server counts far fewer tokens than it
// was sent. Ollama drops the start of a prompt that does not fit, and says nothing.
func (m *Models) watchForTruncation(model steward.Model) steward.Model {
	const smallestWindow = 1000 // tokens; a count below any window has another cause
	var warn sync.Once
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			for event, err := range model.Stream(ctx, req) {
				if event.Kind == steward.EventReply {
					u := event.Message.Usage
					if read, sent := u.Input+u.CacheRead+u.CacheWrite, tokens.In(req); read >= smallestWindow && sent > 2*read {
						warn.Do(func() {
							m.log.WarnContext(ctx, fmt.Sprintf("%s read only %d tokens of about %d, so its server probably cut the prompt; "+
								"raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH)", event.Message.Model, read, sent))
						})
					}
				}
				if !yield(event, err) {
					return
				}
			}
		}
	})
}
