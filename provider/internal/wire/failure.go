package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward"
)

// Reported returns the error that a server described in body, after a 200.
func Reported(body []byte) error {
	return classify(0, body)
}

// refusal returns the error for an answer whose status is not a success.
func refusal(resp *http.Response, body []byte) error {
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return &steward.APIError{
			Status:  resp.StatusCode,
			Message: "not following a redirect to " + to.Scheme + "://" + to.Host + to.Path + "; check the base URL",
		}
	}
	failure := classify(resp.StatusCode, body)
	failure.RetryAfter = cmp.Or(retryAfter(resp.Header), failure.RetryAfter)
	switch resp.Header.Get("X-Should-Retry") {
	case "true":
		failure.Temporary = failure.Err == nil && !isSpent(body)
	case "false":
		failure.Temporary = false
	}
	return failure
}

func classify(status int, body []byte) *steward.APIError {
	c := readComplaint(body)
	failure := &steward.APIError{
		Status:     status,
		Code:       c.code,
		Message:    cmp.Or(c.message, describe(body), http.StatusText(status)),
		RetryAfter: c.delay,
	}
	status = cmp.Or(status, c.status)
	switch {
	case isSpent(body):
	case status != http.StatusTooManyRequests && isTooLong(body):
		failure.Err = steward.ErrContextWindow
	case strings.Contains(c.message, "not supported"):
		// llama.cpp answers with a 500 when a model cannot take images or tools.
	case status != 0:
		failure.Temporary = isTemporary(status)
	default:
		// The server had accepted the request, so the fault is its own
		// unless it says otherwise.
		failure.Temporary = !mentions(strings.ToLower(c.code),
			"invalid", "authentication", "permission", "not_found", "too_large", "policy", "content_filter")
	}
	return failure
}

func isTemporary(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return status >= http.StatusInternalServerError
}

// isSpent recognises a limit that waiting a minute does not lift. "Exceeded
// your current quota" is no sign of one: Gemini says that of every rate limit.
func isSpent(body []byte) bool {
	return mentions(strings.ToLower(string(body)),
		"spend limit", "spend_limit", "spending limit", "spending cap", "api usage limits",
		"insufficient_quota", "insufficient credits", "insufficient balance", "credit balance",
		"billing_error", "billing_hard_limit", "perday")
}

func isTooLong(body []byte) bool {
	return mentions(strings.ToLower(string(body)),
		"prompt is too long", "prompt too long", "input is too long", "exceed context limit", // Anthropic, Bedrock, Ollama
		"context_length_exceeded", "maximum context length", "exceeds the context", // OpenAI, vLLM, DeepSeek, OpenRouter
		"exceed_context_size", "available context size", // llama.cpp
		"exceeds the maximum number of tokens",                       // Gemini
		"maximum prompt length", "reduce the length of the messages", // xAI, Groq
		"greater than the context length", "exceeded model token limit", // LM Studio, Kimi
		"context window exceed", "context_window_exceeded", "contextwindowexceeded", // MiniMax, LiteLLM
		"longer than the maximum model length", "longer than the model's context length") // vLLM, SGLang
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func retryAfter(header http.Header) time.Duration {
	const longest = 365 * 24 * time.Hour // keeps the conversion from overflowing
	scaled := func(name string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(header.Get(name), 64); err == nil && n > 0 {
			return time.Duration(min(n*float64(unit), float64(longest)))
		}
		return 0
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return cmp.Or(scaled("Retry-After-Ms", time.Millisecond), max(time.Until(date), 0))
	}
	return cmp.Or(scaled("Retry-After-Ms", time.Millisecond), scaled("Retry-After", time.Second))
}

// Unreachable returns the error for a request to host that got no answer.
func Unreachable(host string, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the wrapper quotes the URL, which may hold a key
	}
	return &steward.APIError{Message: "no answer from " + host, Temporary: !isMisdirected(err), Err: err}
}

// isMisdirected recognises the network errors that a wrong setting causes.
func isMisdirected(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsNotFound
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return true // how crypto/tls reports the server's alert
	}
	return is[*tls.CertificateVerificationError](err) || is[tls.RecordHeaderError](err) ||
		is[*net.AddrError](err) || errors.Is(err, http.ErrSchemeMismatch)
}

func is[E error](err error) bool {
	return errors.As(err, new(E))
}

func cutOff(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return &steward.APIError{Message: "the reply broke off", Temporary: true, Err: err}
}

// tooLarge is not temporary: no model writes that much, so it would only come again.
func tooLarge(limit int) error {
	return &steward.APIError{Message: fmt.Sprintf("the reply is larger than the limit of %d MB; check the base URL", limit>>20)}
}

// garbled explains a decoder's error, unless that is the server's own.
func garbled(err error) error {
	if is[*steward.APIError](err) {
		return err
	}
	return &steward.APIError{Message: "the reply cannot be read", Temporary: true, Err: err}
}

func notAReply(what string) error {
	return &steward.APIError{Message: strings.TrimSuffix("the answer is not a model's reply, so check the base URL: "+what, ": ")}
}
