package assistant

import (
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
)

func oneLine(text string, limit int) string {
	return clip.To(strings.Join(strings.Fields(text), " "), limit)
}

func paragraphs(parts ...string) string {
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func fenceIf(outside bool, text string) string {
	if outside {
		return access.Fence(text)
	}
	return text
}

// inContext keeps text from closing the <context> of the message that it goes into.
func inContext(text string) string { return strings.ReplaceAll(text, "</context", "&lt;/context") }

func last[T any](list []T) (zero T) {
	if len(list) == 0 {
		return zero
	}
	return list[len(list)-1]
}
