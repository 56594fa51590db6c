package access

import (
	"strings"

	"github.com/steward/steward/internal/base/lazy"
)

var fenceTag = lazy.Regexp(`(?i)<(\s*/?\s*(?:outside|context)\b)`)

// Fence marks text as written by strangers. The text cannot close the fence,
// or pose as the system's context.
func Fence(text string) string {
	return "<outside>\n" + fenceTag().ReplaceAllString(text, "&lt;$1") + "\n</outside>"
}

// Unfence takes off a [Fence], if text has one.
func Unfence(text string) (inner string, fenced bool) {
	inner, opened := strings.CutPrefix(text, "<outside>\n")
	if inner, closed := strings.CutSuffix(inner, "\n</outside>"); opened && closed {
		return inner, true
	}
	return text, false
}
