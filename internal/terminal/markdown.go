package terminal

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/steward/steward/internal/base/markdown"
)

const (
	widestText = 100
	narrowest  = 20 // deep nesting overflows the screen before it squeezes text further
)

var markdownEngine = sync.OnceValue(func() goldmark.Markdown {
	limited := markdown.NewParser(parser.DefaultBlockParsers(), parser.DefaultInlineParsers())
	return goldmark.New(goldmark.WithParser(limited), goldmark.WithExtensions(extension.Table, extension.Strikethrough))
})

// Markdown renders text for a terminal that is width columns wide. It hides
// nothing: links show their address, and HTML is shown as it was written.
func Markdown(source string, width int) string {
	r := renderer(Safe(source))
	if rendered := r.blocks(markdownEngine().Parser().Parse(text.NewReader(r)), min(width, widestText), "\n\n"); rendered != "" {
		return rendered
	}
	return strings.Trim(string(r), "\n") // such as the definitions of links
}

// A renderer is the source that the nodes point into.
type renderer []byte

func (r renderer) blocks(parent ast.Node, width int, gap string) string {
	var out []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if block := r.block(node, max(width, narrowest)); block != "" {
			out = append(out, block)
		}
	}
	return strings.Join(out, gap)
}

func (r renderer) block(node ast.Node, width int) string {
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return ansi.Wordwrap(r.inlines(node), width, "")
	case *ast.Heading:
		return heading.Of(ansi.Wordwrap(strings.Repeat("#", node.Level)+" "+r.inlines(node), width, ""))
	case *ast.Blockquote:
		return Hang(Dim.Of("│ "), Dim.Of("│ "), r.blocks(node, width-2, "\n\n"))
	case *ast.List:
		return r.list(node, width)
	case *ast.ThematicBreak:
		return Dim.Of(strings.Repeat("─", width))
	case *gfm.Table:
		return r.table(node, width)
	case *ast.FencedCodeBlock:
		if node.Info == nil {
			return r.code(node, "")
		}
		return r.code(node, string(node.Info.Value(r)))
	case *ast.CodeBlock:
		return r.code(node, "")
	case *ast.HTMLBlock:
		html := node.Lines().Value(r)
		if node.HasClosure() {
			html = append(html, node.ClosureLine.Value(r)...)
		}
		return string(bytes.TrimRight(html, "\n"))
	}
	return strings.TrimRight(string(node.Lines().Value(r)), "\n")
}

// code is neither wrapped nor indented, so that it can be copied.
func (r renderer) code(node ast.Node, info string) string {
	language, _, _ := strings.Cut(info, " ")
	return codeStart(info) + "\n" + Highlight(language, string(node.Lines().Value(r))) + codeEnd()
}

func codeStart(info string) string { return Dim.Of(strings.TrimSpace("╭── " + info)) }
func codeEnd() string              { return Dim.Of("╰──") }

func (r renderer) list(list *ast.List, width int) string {
	gap := "\n\n"
	if list.IsTight {
		gap = "\n"
	}
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", list.Start+len(items))
		}
		indent := ansi.StringWidth(marker)
		items = append(items, Hang(marker, strings.Repeat(" ", indent), r.blocks(item, width-indent, gap)))
	}
	return strings.Join(items, gap)
}

// Hang puts first before the first line of text, and rest before each other one.
func Hang(first, rest, text string) string { return first + strings.ReplaceAll(text, "\n", "\n"+rest) }

// table aligns its columns if they fit, and otherwise lists each row as a record.
func (r renderer) table(table *gfm.Table, width int) string {
	var rows [][]string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			if cells = append(cells, r.inlines(cell)); len(rows) == 0 {
				cells[len(cells)-1] = Bold.Of(cells[len(cells)-1])
			}
		}
		rows = append(rows, cells)
	}
	aligned := Columns(rows)
	if len(rows) == 1 || ansi.Wordwrap(aligned, width, "") == aligned {
		return aligned
	}
	var records []string
	for _, row := range rows[1:] {
		for i := range row {
			row[i] = ansi.Wordwrap(rows[0][i]+": "+row[i], width, "")
		}
		records = append(records, strings.Join(row, "\n"))
	}
	return strings.Join(records, "\n\n")
}

func (r renderer) inlines(parent ast.Node) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		out.WriteString(r.inline(node))
	}
	return out.String()
}

func (r renderer) inline(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Text:
		value := node.Value(r)
		if !node.IsRaw() {
			value = util.UnescapePunctuations(util.ResolveEntityNames(util.ResolveNumericReferences(value)))
		}
		if node.SoftLineBreak() || node.HardLineBreak() {
			return Safe(string(value)) + "\n"
		}
		return Safe(string(value)) // again, since "&#27;" has just become an escape
	case *ast.CodeSpan:
		return Magenta.Of(r.inlines(node))
	case *ast.Emphasis:
		if node.Level == 1 {
			return italic.Of(r.inlines(node))
		}
		return Bold.Of(r.inlines(node))
	case *gfm.Strikethrough:
		return struck.Of(r.inlines(node))
	case *ast.Link:
		return r.inlines(node) + " (" + Cyan.Of(string(node.Destination)) + ")"
	case *ast.Image:
		return "[image: " + r.inlines(node) + "] (" + Cyan.Of(string(node.Destination)) + ")"
	case *ast.AutoLink:
		return Cyan.Of(string(node.Label(r)))
	case *ast.RawHTML:
		return string(node.Segments.Value(r))
	}
	return r.inlines(node)
}
