package notify

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// cut shortens text to at most limit bytes, between runes, and marks the cut.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// printable returns valid UTF-8 whose only control characters are newlines and tabs.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

// escapeMarkup serves both Slack and the desktop, which know the same three entities.
func escapeMarkup(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

// withLink is for the channels that have no place for a link but the text.
func withLink(text, link string) string {
	if link == "" {
		return text
	}
	return text + "\n\n" + link
}
