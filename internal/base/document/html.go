package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxHTML     = 8 << 20
	maxElements = 1_000_000 // also the cells of all tables, once spans are filled in
	maxScanned  = 4 << 30   // bytes that conversion goes over again and again
	maxCopied   = 256 << 20 // bytes that conversion copies: each text once for each element round it
)

// ErrComplexHTML is the error for HTML that can be read only as source.
var ErrComplexHTML = errors.New("the HTML is too large or complex to convert")

func isHTML(head []byte, o Options) bool {
	if mediaType, _, _ := strings.Cut(o.ContentType, ";"); mediaType != "" && mediaType != "application/octet-stream" {
		return strings.Contains(strings.ToLower(mediaType), "html")
	}
	if slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(path.Ext(o.Name))) {
		return true
	}
	// Without its zeros and its mark, the ASCII in UTF-16 reads as it is.
	start := bytes.TrimLeft(bytes.ReplaceAll(head, []byte{0}, nil), "\xFF\xFE"+bom)
	for tokens := html.NewTokenizer(bytes.NewReader(start)); ; {
		switch kind := tokens.Next(); {
		case kind == html.CommentToken, kind == html.TextToken && len(bytes.TrimSpace(tokens.Raw())) == 0:
		case kind == html.DoctypeToken:
			return bytes.HasPrefix(bytes.ToLower(tokens.Text()), []byte("html"))
		default:
			return kind == html.StartTagToken && slices.Contains([]atom.Atom{atom.Html, atom.Head, atom.Body}, tokens.Token().DataAtom)
		}
	}
}

func markdown(ctx context.Context, source []byte, address string) (string, error) {
	if len(source) > maxHTML || countElements(source) > maxElements {
		return "", ErrComplexHTML
	}
	root, err := html.Parse(interruptible{ctx, bytes.NewReader(source)}) // it limits the depth
	if err != nil {
		return "", fmt.Errorf("%w (%w)", ErrComplexHTML, err)
	}
	var c cost
	if c.add(root, 0); c.cells > maxElements || c.copied > maxCopied || c.scanned > maxScanned {
		return "", ErrComplexHTML
	}
	conv := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))))
	conv.Register.Renderer(func(converter.Context, converter.Writer, *html.Node) converter.RenderStatus {
		if ctx.Err() != nil {
			return converter.RenderSuccess // skips whatever is left
		}
		return converter.RenderTryNext
	}, converter.PriorityEarly-1)
	text, err := conv.ConvertNode(root, converter.WithDomain(address))
	return string(text), err
}

// countElements bounds the size of the tree before it is built. The parser
// opens every unclosed <b> or <font> again in each new paragraph (up to three
// of a kind), so a small file can make a huge tree.
func countElements(source []byte) (count int) {
	open, copies, unclosed := map[string][]string{}, map[string]int{}, 0
	formatting := strings.Fields("b big code em font i nobr s small strike strong tt u")
	for tokens := html.NewTokenizer(bytes.NewReader(source)); count <= maxElements; {
		kind := tokens.Next()
		if kind == html.ErrorToken {
			break
		}
		tag := string(tokens.Raw())
		rawName, _ := tokens.TagName()
		switch name := string(rawName); {
		case !slices.Contains(formatting, name):
			count += 1 + unclosed
		case kind != html.EndTagToken:
			count++
			open[name] = append(open[name], tag)
			if copies[tag]++; copies[tag] <= 3 {
				unclosed++
			}
		case len(open[name]) > 0:
			last := len(open[name]) - 1
			tag, open[name] = open[name][last], open[name][:last]
			if copies[tag]--; copies[tag] < 3 {
				unclosed--
			}
		}
	}
	return count
}

// A cost estimates the work of converting a tree, which cannot be interrupted
// at every point.
type cost struct {
	cells, copied int
	scanned       int64
	brackets      int64 // that are open in the current paragraph
}

// add returns the number of rows below n and the width of the widest.
func (c *cost) add(n *html.Node, depth int) (rows, width int) {
	// In a quotation or a list, every line grows with the depth.
	c.copied += depth * (len(n.Data) + depth*(1+strings.Count(n.Data, "\n"))/8)
	c.addBrackets(n)
	across, joined := 0, 0
	for child := range n.ChildNodes() {
		// Texts that only comments and the like keep apart are joined one by one.
		if child.Type == html.TextNode {
			joined += len(child.Data)
			c.scanned += int64(joined)
		} else if child.DataAtom == atom.Br || isParagraph(child) {
			joined = 0
		}
		r, w := c.add(child, depth+1)
		rows, width = rows+r, max(width, w)
		if child.DataAtom == atom.Td || child.DataAtom == atom.Th {
			columns, down := span(child, "colspan"), span(child, "rowspan")
			across += columns
			c.cells += columns * (down - 1)
			rows += down - 1
		}
	}
	switch n.DataAtom {
	case atom.Tr:
		return rows + 1, max(width, across)
	case atom.Table:
		c.cells += min(rows, maxElements+1) * min(width, maxElements+1)
		return 0, 0
	}
	return rows, width
}

// addBrackets counts the search for a "]" that each "[" starts.
func (c *cost) addBrackets(n *html.Node) {
	if isParagraph(n) {
		c.brackets = 0
	}
	if n.Type != html.TextNode || n.Parent.DataAtom == atom.Script || n.Parent.DataAtom == atom.Style {
		return
	}
	for _, r := range n.Data {
		switch c.scanned += c.brackets; r {
		case '[':
			c.brackets++
		case ']':
			c.brackets = 0
		}
	}
}

func isParagraph(n *html.Node) bool {
	return slices.Contains([]atom.Atom{atom.P, atom.Div, atom.Li, atom.Tr}, n.DataAtom)
}

func span(cell *html.Node, key string) int {
	for _, a := range cell.Attr {
		if a.Key == key {
			n, _ := strconv.Atoi(a.Val) // what is no number spans one
			return min(max(n, 1), maxElements+1)
		}
	}
	return 1
}
