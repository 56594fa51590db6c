package terminal

import (
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"

	"github.com/steward/steward/internal/terminal/syntax"
)

// A Style is the sequence that turns it on, and the one that turns only it off.
type Style [2]string

// The colours are among the terminal's own sixteen, which suit its background,
// light or dark. Yellow is for marks only: as text it is hard to read on white.
var (
	Bold    = Style{"\x1b[1m", "\x1b[22m"}
	Dim     = Style{"\x1b[2m", "\x1b[22m"}
	italic  = Style{"\x1b[3m", "\x1b[23m"}
	Red     = Style{"\x1b[31m", "\x1b[39m"}
	Green   = Style{"\x1b[32m", "\x1b[39m"}
	Yellow  = Style{"\x1b[33m", "\x1b[39m"}
	Blue    = Style{"\x1b[34m", "\x1b[39m"}
	Magenta = Style{"\x1b[35m", "\x1b[39m"}
	Cyan    = Style{"\x1b[36m", "\x1b[39m"}

	struck  = Style{"\x1b[9m", "\x1b[29m"}
	heading = Style{"\x1b[1;34m", "\x1b[22;39m"}
)

// Of returns text in the style. Each line has it anew, so lines can be shown apart.
func (s Style) Of(text string) string {
	return s[0] + strings.ReplaceAll(text, "\n", s[1]+"\n"+s[0]) + s[1]
}

// Profile says which styles a terminal that is [Styled] should be sent.
func Profile() colorprofile.Profile {
	if os.Getenv("NO_COLOR") != "" {
		return colorprofile.ASCII
	}
	return colorprofile.ANSI
}

func coloured(w io.Writer) bool { return Styled(w) && Profile() == colorprofile.ANSI }

// Faint returns text dimmed, if w can show that.
func Faint(w io.Writer, text string) string {
	if !coloured(w) {
		return text
	}
	return Dim.Of(text)
}

// Diff returns [Safe] text with added and removed lines coloured, if w can show that.
func Diff(w io.Writer, text string) string {
	if !coloured(w) {
		return Safe(text)
	}
	return Highlight("diff", text)
}

// Highlight returns [Safe] source code in colour.
func Highlight(language, source string) string {
	lexer := syntax.NewLexer(language)
	lines := strings.Split(Safe(source), "\n")
	for i, line := range lines {
		lines[i] = paint(lexer.Line(line))
	}
	return strings.Join(lines, "\n")
}

func paint(tokens []syntax.Token) string {
	var out strings.Builder
	for _, token := range tokens {
		out.WriteString(styleOf(token.Kind).Of(token.Text))
	}
	return out.String()
}

func styleOf(kind syntax.Kind) Style {
	switch kind {
	case syntax.Comment:
		return Dim
	case syntax.Keyword:
		return Magenta
	case syntax.String, syntax.Added:
		return Green
	case syntax.Constant, syntax.Type:
		return Cyan
	case syntax.Name:
		return Blue
	case syntax.Removed:
		return Red
	}
	return Style{}
}
