package terminal

import (
	"html"
	"regexp"
	"strings"

	"charm.land/glamour/v2"
	gstyle "charm.land/glamour/v2/ansi"
	"charm.land/glamour/v2/styles"
)

const widestText = 100

var (
	// Links are shown with their address, and not hidden behind their text.
	hyperlink = regexp.MustCompile("\x1b]8;[^\a\x1b]*(\a|\x1b\\\\)")
	padding   = regexp.MustCompile("(?m)( |\x1b\\[[0-9;]*m)+$")
)

// Markdown renders text for a terminal that is width columns wide.
func Markdown(text string, width int) string {
	text = Safe(text)
	if smugglesControls(text) {
		return strings.Trim(text, "\n")
	}
	renderer, err := glamour.NewTermRenderer(glamour.WithStyles(style()), glamour.WithWordWrap(min(width, widestText)), glamour.WithPreservedNewLines())
	var rendered string
	if err == nil {
		rendered, err = renderer.Render(text)
	}
	rendered = padding.ReplaceAllStringFunc(hyperlink.ReplaceAllString(rendered, ""), func(end string) string {
		return strings.ReplaceAll(end, " ", "")
	})
	if err != nil || strings.TrimSpace(rendered) == "" {
		return strings.Trim(text, "\n") // unrendered is better than unseen
	}
	return strings.Trim(rendered, "\n")
}

// smugglesControls spots character references such as "&#27;", which the
// renderer would turn into the very characters that [Safe] removes.
func smugglesControls(text string) bool {
	text = strings.ReplaceAll(text, `\`, "")
	for range 4 {
		text = html.UnescapeString(text)
	}
	return strings.ContainsFunc(text, unsafe)
}

// style keeps the terminal's own text colour, and adds only colours that read
// well on light and dark backgrounds. So the terminal need not be asked which it has.
func style() gstyle.StyleConfig {
	colour := func(c string) gstyle.StylePrimitive { return gstyle.StylePrimitive{Color: &c} }
	s := styles.DarkStyleConfig
	s.Document = gstyle.StyleBlock{}
	s.Heading.Color, s.H1 = new("4"), gstyle.StyleBlock{StylePrimitive: gstyle.StylePrimitive{Prefix: "# "}}
	s.Code = gstyle.StyleBlock{StylePrimitive: colour("5")}
	s.Link.Color, s.LinkText.Color = new("6"), nil
	s.CodeBlock.Color = nil
	s.CodeBlock.Chroma = &gstyle.Chroma{
		Comment: colour("#808080"), Keyword: colour("#0087d7"), LiteralString: colour("#00875f"),
		LiteralNumber: colour("#af5f00"), NameFunction: colour("#875fd7"),
		GenericInserted: colour("#00875f"), GenericDeleted: colour("#d70000"),
	}
	return s
}
