package web

import (
	"html"
	"html/template"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/steward/steward/internal/base/markdown"
	"github.com/steward/steward/internal/terminal/syntax"
)

// markdown renders what a model or a tool wrote, for an element of the class "prose".
// HTML in it stays text, and nothing in it makes the browser send a request.
func (s *Server) markdown(source string) template.HTML {
	var out strings.Builder
	_ = markdownEngine().Convert([]byte(s.clean(source)), &out) // neither the writer nor a node's renderer fails
	// It is cleaned again, since entities and backslashes can spell what the source did not hold.
	return template.HTML(s.clean(out.String())) //nolint:gosec // see above
}

// code highlights source code, for a <pre> of the class "code".
func (s *Server) code(language, source string) template.HTML {
	return template.HTML(highlight(language, s.clean(source))) //nolint:gosec // highlight escapes
}

func highlight(language, source string) string {
	var out strings.Builder
	for _, token := range syntax.Tokens(language, source) {
		if text := html.EscapeString(token.Text); token.Kind == syntax.Plain {
			out.WriteString(text)
		} else {
			out.WriteString(`<span class="t-` + string(token.Kind) + `">` + text + `</span>`)
		}
	}
	return out.String()
}

var markdownEngine = sync.OnceValue(func() goldmark.Markdown {
	// These are the usual parsers without the two for HTML, which is then text like any other.
	withoutHTML := markdown.NewParser(
		[]util.PrioritizedValue{
			util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		},
		[]util.PrioritizedValue{
			util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewEmphasisParser(), 500),
		})
	return goldmark.New(
		goldmark.WithParser(withoutHTML),
		goldmark.WithExtensions(extension.Strikethrough, extension.Linkify, extension.TaskList,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))), // a style would break the content policy
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(guardedNodes{}, 0))))
})

// guardedNodes renders the nodes that hold an address or code.
type guardedNodes struct{}

func (guardedNodes) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindLink, renderLink)
	r.Register(ast.KindImage, renderLink)
	r.Register(ast.KindAutoLink, renderLink)
	r.Register(ast.KindFencedCodeBlock, renderCode)
	r.Register(ast.KindCodeBlock, renderCode)
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, label string
	switch node := node.(type) {
	case *ast.Link:
		address = string(util.URLEscape(node.Destination, true))
	case *ast.Image:
		address, label = string(util.URLEscape(node.Destination, true)), "Image"
		if node.HasChildren() {
			label += ": "
		}
	case *ast.AutoLink:
		address, label = string(util.URLEscape(node.URL(source), false)), string(node.Label(source))
		if node.AutoLinkType == ast.AutoLinkEmail && !strings.HasPrefix(address, "mailto:") {
			address = "mailto:" + address
		}
	}
	open, end := `<span title="`+html.EscapeString(address)+`">`, "</span>"
	if followable(address) && !insideLink(node) {
		open, end = `<a href="`+html.EscapeString(address)+`" target="_blank" rel="noopener noreferrer">`, "</a>"
	}
	if entering {
		end = open + html.EscapeString(label)
	}
	_, err := w.WriteString(end)
	return ast.WalkContinue, err
}

func followable(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "mailto" || (u.Scheme == "http" || u.Scheme == "https") && u.Host != "")
}

func insideLink(node ast.Node) bool {
	for node = node.Parent(); node != nil; node = node.Parent() {
		if node.Kind() == ast.KindLink || node.Kind() == ast.KindImage {
			return true
		}
	}
	return false
}

func renderCode(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	language := ""
	if fenced, ok := node.(*ast.FencedCodeBlock); ok {
		language = string(fenced.Language(source))
	}
	_, err := w.WriteString(`<pre class="code"><code>` + highlight(language, string(node.Lines().Value(source))) + "</code></pre>\n")
	return ast.WalkContinue, err
}
