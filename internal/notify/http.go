package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/home"
)

type webhookBody struct {
	ID  string `json:"id"`
	Bot string `json:"bot"`
	Notification
}

func (o *Outbox) sendWebhook(ctx context.Context, l letter) error {
	header := o.bearer(webhookToken)
	header.Set("Idempotency-Key", l.id)
	return o.post(ctx, webhookAddress, header, encode(webhookBody{l.id, o.Home.Bot, l.Notification}))
}

// maxNtfyMessage is below the 4,096 bytes at which ntfy makes an attachment of it.
const maxNtfyMessage = 4000

func (o *Outbox) sendNtfy(ctx context.Context, l letter) error {
	header := o.bearer(ntfyToken)
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("X-Title", encodedWord(l.Title))
	header.Set("X-Tags", styles[l.Level].tag)
	header.Set("X-Priority", styles[l.Level].priority) // proxies rewrite plain Priority
	if l.Link != "" {
		header.Set("X-Click", l.Link)
	}
	return o.post(ctx, ntfyAddress, header, []byte(cut(cmp.Or(l.Message, l.Title), maxNtfyMessage)))
}

// encodedWord is RFC 2047's encoding. Package mime would pass text that only looks encoded as it is.
func encodedWord(text string) string {
	return "=?UTF-8?B?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

func (o *Outbox) bearer(token home.Setting[string]) http.Header {
	header := http.Header{}
	if value := o.Home.Getenv(token.Name); value != "" {
		header.Set("Authorization", "Bearer "+value)
	}
	return header
}

// encode returns one of this package's payloads as a line of JSON.
func encode(payload any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(payload); err != nil {
		panic(err) // they hold only text, numbers and stored times
	}
	return out.Bytes()
}

// post sends body, which is JSON unless header says otherwise, to the URL in a
// setting. Its errors name no more of that URL than the host.
func (o *Outbox) post(ctx context.Context, to home.Setting[*url.URL], header http.Header, body []byte) error {
	address, err := to.Get(o.Home)
	if err != nil {
		return permanentError{err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return permanentError{withoutURL(err)}
	}
	request.Header = header
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	header.Set("User-Agent", "Steward")
	// A redirect could turn the POST into a GET, whose success would mean nothing.
	client := http.Client{Transport: o.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("posting to %s: %w", address.Host, withoutURL(err))
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}

	err = fmt.Errorf("%s answered %d %s%s", address.Host, status, http.StatusText(status), excerpt(response.Body, address))
	if status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooEarly && status != http.StatusTooManyRequests {
		return permanentError{fmt.Errorf("%w; check %s", err, to.Name)}
	}
	if wait := retryAfter(response.Header.Get("Retry-After")); wait > 0 {
		return throttledError{err, wait}
	}
	return err
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// excerpt returns the start of a refusal, which often repeats parts of the address.
func excerpt(body io.Reader, address *url.URL) string {
	start, _ := io.ReadAll(io.LimitReader(body, 4<<10)) // the status is the error; this only adds to it
	var parts home.Secrets
	for _, part := range []string{address.Path, address.EscapedPath(), address.RawQuery} {
		parts.Add(part)
		for _, piece := range strings.FieldsFunc(part, func(r rune) bool { return strings.ContainsRune("/&=", r) }) {
			parts.Add(piece)
		}
	}
	for _, values := range address.Query() {
		parts.Add(values[0])
	}
	if text := oneLine(parts.Mask(string(start))); text != "" {
		return ": " + text
	}
	return ""
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
