package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"html"
	"strconv"
	"strings"
	"time"
)

// A complaint is a server's account of an error, whichever vendor's form it had.
type complaint struct {
	isError bool // the body calls itself an error
	message string
	code    string
	status  int // the HTTP status that it stands for, if it names one
	delay   time.Duration
}

// errorBody is the union of the vendors' error objects.
type errorBody struct {
	Error    json.RawMessage `json:"error"` // another errorBody, or a string
	Object   string          `json:"object"`
	Message  string          `json:"message"`
	Type     string          `json:"type"`
	Code     json.RawMessage `json:"code"`   // a name or an HTTP status
	Status   string          `json:"status"` // Google's name for it
	Metadata struct {
		Raw string `json:"raw"` // OpenRouter's copy of the upstream error
	} `json:"metadata"`
	Details []struct {
		RetryDelay string `json:"retryDelay"` // Google's Retry-After
	} `json:"details"`
}

func readComplaint(body []byte) complaint {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0] // Gemini wraps its errors in an array
	}
	// Unmarshal fills in the fields that fit and skips the rest, which is
	// just what a union needs, so its errors say nothing here.
	var e errorBody
	_ = json.Unmarshal(body, &e)
	c := complaint{isError: e.Object == "error" || e.Type == "error" || Present(e.Error)}
	if inner := e.Error; Present(inner) && json.Unmarshal(inner, &e.Message) != nil {
		_ = json.Unmarshal(inner, &e)
	}

	c.message = e.Message
	if e.Metadata.Raw != "" {
		c.message += ": " + e.Metadata.Raw
	}
	if Present(e.Code) {
		c.code = strings.Trim(string(e.Code), `"`)
	}
	if status, err := strconv.Atoi(c.code); err == nil {
		c.code = ""
		if status >= 400 && status < 600 {
			c.status = status
		}
	}
	if e.Type == "error" {
		e.Type = ""
	}
	c.code = cmp.Or(c.code, e.Type, e.Status)
	for _, detail := range e.Details {
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			c.delay = delay
		}
	}
	return c
}

// Present reports whether a JSON field was sent and is not null.
func Present(field json.RawMessage) bool {
	return len(field) > 0 && string(field) != "null"
}

// describe stands in for the message of a body that has none.
func describe(body []byte) string {
	text := string(bytes.TrimSpace(body))
	if !strings.HasPrefix(text, "<") {
		return text
	}
	_, rest, _ := strings.Cut(text, "<title>")
	if title, _, ok := strings.Cut(rest, "</title>"); ok {
		return "a web page titled “" + strings.TrimSpace(html.UnescapeString(title)) + "”"
	}
	return "a web page"
}
