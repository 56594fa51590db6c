package openai

import (
	"errors"
	"net/http"
	"strings"

	"github.com/steward/steward"
)

// quirks is a set of ways in which a server wants requests to differ. Each is
// learnt from a rejection, tried once, and kept if that works. None changes
// what the model is asked to do.
type quirks uint32

const (
	otherLimitField quirks = 1 << iota // max_tokens for max_completion_tokens, or the reverse
	noStreamOptions                    // a strict server that is older than the field
	noSummary                          // OpenAI shows reasoning only to verified organisations
)

// quirksIn returns the quirks that err reveals.
func (m *Model) quirksIn(err error) quirks {
	failure, ok := rejection(err)
	if !ok || failure.Status == http.StatusNotFound {
		return 0
	}
	says := func(words string) bool { return strings.Contains(failure.Message, words) }
	switch chat := m.api() == ChatCompletions; {
	case chat && says("stream_options"):
		return noStreamOptions
	case chat && m.MaxTokens != 0 && (says("max_tokens") || says("max_completion_tokens")):
		return otherLimitField
	case !chat && m.Effort != "" && (says("reasoning summar") || says("reasoning.summary")):
		return noSummary
	}
	return 0
}

// advise adds the remedy to a rejection that only a change of settings cures.
func (m *Model) advise(err error) error {
	failure, ok := rejection(err)
	switch {
	case !ok:
	case m.api() == ChatCompletions && (strings.Contains(failure.Message, "v1/responses") || strings.Contains(failure.Message, "not a chat model")):
		failure.Message += " (this request went to Chat Completions; use the Responses API, which is the default when no base URL is set)"
	case m.Effort != "" && strings.Contains(failure.Message, "effort"):
		failure.Message += " (the effort is set to " + string(m.Effort) + "; choose another, or none)"
	}
	return err
}

// rejection returns err if it finds fault with the form of the request.
func rejection(err error) (*steward.APIError, bool) {
	failure, ok := errors.AsType[*steward.APIError](err)
	if !ok || errors.Is(err, steward.ErrContextWindow) {
		return nil, false
	}
	switch failure.Status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity:
		return failure, true
	}
	return nil, false
}
