package home

import (
	"strings"

	"github.com/steward/steward/internal/base/lazy"
)

var reference = lazy.Regexp(`\$(?:(\w+)|\{(\w+)(:-[^}]*)?\})`)

// Expand replaces $X, ${X} and ${X:-default}. One that is not set stays as written.
func (h *Home) Expand(text string) string {
	return reference().ReplaceAllStringFunc(text, func(written string) string {
		parts := reference().FindStringSubmatch(written)
		if value := h.Getenv(parts[1] + parts[2]); value != "" {
			return value
		}
		if fallback, ok := strings.CutPrefix(parts[3], ":-"); ok {
			return fallback
		}
		return written
	})
}
