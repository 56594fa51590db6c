// Package clip shortens texts that are only quoted.
package clip

import "strings"

// To returns text if it has at most limit bytes, and otherwise that many and an
// ellipsis. It splits no character. Mask secrets first, since half of one would
// not be recognised.
func To(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
