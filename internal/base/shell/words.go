package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These stand for expansions in the text of a word. They are shell syntax, so
// they keep their meaning when the word is parsed again as the script of sh -c.
const (
	homeMark    = "${HOME}"
	unknownMark = "${_}"
)

func wordTexts(words []*syntax.Word) []string {
	var texts []string
	for _, w := range words {
		texts = append(texts, wordText(w))
	}
	return texts
}

// wordText returns what a program would get for w, as far as that can be known
// without running anything.
func wordText(w *syntax.Word) string {
	text := partsText(w.Parts, false)
	if first, ok := w.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, "~") {
		if text == "~" || strings.HasPrefix(text, "~/") {
			return homeMark + text[1:]
		}
	}
	return text
}

func hereDocument(r *syntax.Redirect) string {
	if r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`) {
		return r.Hdoc.Lit() // a quoted delimiter turns escapes off
	}
	return partsText(r.Hdoc.Parts, true)
}

func partsText(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(part.Value, quoted))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(partsText(part.Parts, true))
		case *syntax.ParamExp:
			if part.Param != nil && part.Param.Value == "HOME" {
				text.WriteString(homeMark)
			} else {
				text.WriteString(unknownMark)
			}
		default:
			text.WriteString(unknownMark)
		}
	}
	return text.String()
}

// unescape drops the backslashes that the shell would.
func unescape(s string, quoted bool) string {
	var text strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0) {
			i++
		}
		text.WriteByte(s[i])
	}
	return text.String()
}
