package notify

import (
	"fmt"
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

// printable returns valid UTF-8 whose only control characters are newlines and
// tabs. The marks that reorder text go too, since they can disguise it.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case unicode.IsControl(r) && r != '\n' && r != '\t', '\u202A' <= r && r <= '\u202E', '\u2066' <= r && r <= '\u2069':
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

// masked tidies text and hides its secrets. It looks for them twice, since
// tidying can both alter a secret and join the halves of one.
func (o *Outbox) masked(text string, tidy func(string) string) string {
	return o.Home.Secrets.Mask(tidy(o.Home.Secrets.Mask(text)))
}

// escapeLink encodes what package url leaves as it is in a query, and what
// would end a link in text or in Slack's markup.
func escapeLink(link string) string {
	var out strings.Builder
	for _, b := range []byte(link) {
		if b <= ' ' || b > '~' || strings.IndexByte(`"<>|`, b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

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
