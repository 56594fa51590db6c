package websearch

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/steward/steward/internal/home"
)

const (
	maxHits    = 10
	maxTitle   = 200 // characters
	maxSnippet = 500
	maxAddress = 2000
)

// A hit is a page as an engine gave it, so its text may hold HTML.
type hit struct{ title, address, snippet string }

func format(hits []hit) string {
	var entries []string
	for _, h := range hits {
		if _, ok := home.URL.Parse(h.address); !ok || len(h.address) > maxAddress {
			continue
		}
		entry := fmt.Sprintf("%d. %s\n%s\n%s", len(entries)+1, plain(h.title, maxTitle), h.address, plain(h.snippet, maxSnippet))
		if entries = append(entries, strings.TrimSpace(entry)); len(entries) == maxHits {
			break
		}
	}
	return cmp.Or(strings.Join(entries, "\n\n"), "The search found nothing.")
}

// plain returns markup as one line of text, of at most limit characters.
func plain(markup string, limit int) string {
	var out strings.Builder
	for tokens, hidden := html.NewTokenizer(strings.NewReader(markup)), false; ; {
		kind := tokens.Next()
		raw := string(tokens.Raw())
		token := tokens.Token()
		switch {
		case kind == html.ErrorToken:
			return shorten(out.String()+raw, limit) // raw is what follows a "<" that is never closed
		case kind == html.TextToken && !hidden:
			out.WriteString(token.Data)
		case token.DataAtom == atom.Script, token.DataAtom == atom.Style:
			hidden = kind == html.StartTagToken
		case token.DataAtom == atom.Br, token.DataAtom == atom.P, token.DataAtom == atom.Div, token.DataAtom == atom.Li:
			out.WriteByte(' ')
		case kind == html.StartTagToken && token.DataAtom == 0:
			out.WriteString(raw) // no element of HTML, but text such as Vec<T>
		}
	}
}

func shorten(text string, limit int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > limit {
		return string(line[:limit-1]) + "…"
	}
	return string(line)
}
