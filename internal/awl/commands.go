package awl

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/steward/steward/internal/base/lazy"
)

const (
	// hole stands for a placeholder. The shell's parser takes it for a letter, inside quotes too.
	hole = "\uE000"
	// unknown stands for what the shell would work out, such as $HOME.
	unknown = "\uE001"
	// longestSpan bounds the recursion of the shell's parser.
	longestSpan = 8 << 10
)

var (
	placeholder = lazy.Regexp(`\$\{[^}]*\}?`)
	plainWord   = lazy.Regexp(`^[\pL\pN_./~+:@%,=*?-]+$`)
	escaped     = lazy.Regexp(`\\(.)`)
	inQuotes    = lazy.Regexp("\\\\([\\\\\"$])")
)

// grant records what the backticked spans of t allow. It reads t as it was
// written, so that a variable's content can never add to that.
func (c *checker) grant(t Text) {
	pieces := strings.Split(t.source, "`")
	offset := 0
	for i, span := range pieces[:len(pieces)-1] {
		if i%2 == 1 {
			prefixes, asks := prefixesOf(span)
			c.commands = append(c.commands, prefixes...)
			if asks {
				c.report(Info, t.spotOf(offset), "if "+quote(span)+" is run as a command, it will ask first", "to grant a command, write out its program and use no shell variables")
			}
		}
		offset += len(span) + 1
	}
}

// prefixesOf also reports whether some command of the span gets no prefix.
// Backticks often hold what is no command at all, so a span that does not parse is passed over.
func prefixesOf(span string) (prefixes []string, asks bool) {
	line := placeholder().ReplaceAllString(strings.TrimSpace(span), hole)
	if strings.HasPrefix(line, hole) || len(line) > longestSpan {
		return nil, true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, false
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		call, ok := n.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return !ok
		}
		if prefix := prefixOf(call); prefix != "" {
			prefixes = append(prefixes, prefix)
		} else {
			asks = true
		}
		return false
	})
	return prefixes, asks
}

func prefixOf(call *syntax.CallExpr) string {
	var words []string
	for _, word := range call.Args {
		words = append(words, wordText(word.Parts, escaped()))
	}
	var prefix []string
	for _, word := range unwrap(words) {
		if strings.Contains(word, hole) {
			break
		}
		if strings.Contains(word, unknown) {
			return "" // cutting here would grant more than the author wrote
		}
		if !plainWord().MatchString(word) || prefix == nil && (strings.Contains(word, "=") || syntax.IsKeyword(word)) {
			word = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
		prefix = append(prefix, word)
	}
	return strings.Join(prefix, " ")
}

func wordText(parts []syntax.WordPart, escapes *regexp.Regexp) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(escapes.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			if text.WriteString(part.Value); part.Dollar {
				text.WriteString(unknown)
			}
		case *syntax.DblQuoted:
			text.WriteString(wordText(part.Parts, inQuotes()))
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}

// wrappers are programs that only change how the command after them runs.
var wrappers = map[string]struct {
	valued   string // its options that take the next word
	operands int    // its own, before the command
}{
	"command": {},
	"env":     {valued: "-u --unset -C --chdir"},
	"exec":    {valued: "-a"},
	"ionice":  {valued: "-c --class -n --classdata"},
	"nice":    {valued: "-n --adjustment"},
	"nohup":   {},
	"setsid":  {},
	"stdbuf":  {valued: "-i -o -e --input --output --error"},
	"time":    {valued: "-f --format -o --output"},
	"timeout": {valued: "-k --kill-after -s --signal", operands: 1},
}

// unwrap drops the wrappers in front of a command. A wrapper with none after it
// leaves nothing, since as a prefix it would allow any.
func unwrap(words []string) []string {
	for len(words) > 0 {
		wrapper, ok := wrappers[filepath.Base(words[0])]
		if !ok {
			break
		}
		n := 1
		for ; n < len(words) && (strings.HasPrefix(words[n], "-") || strings.Contains(words[n], "=")); n++ {
			if slices.Contains(strings.Fields(wrapper.valued), words[n]) {
				n++
			} else if words[0] == "command" && strings.EqualFold(words[n], "-v") {
				return words // it only looks the name up
			}
		}
		words = words[min(n+wrapper.operands, len(words)):]
	}
	return words
}
