// Package markdown puts limits on goldmark's parser, whose time grows with the
// square of the nesting and of the marks in a paragraph: 32 KB of "- " take it
// seconds. What lies beyond a limit is read as plain text, so nothing is lost.
package markdown

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	maxDepth = 64   // a quote counts one, and a list and its item one each
	maxMarks = 1000 // in a paragraph, a heading or a cell
)

// NewParser returns a parser that has these parsers of blocks and of inlines, within the limits.
func NewParser(blocks, inlines []util.PrioritizedValue) parser.Parser {
	options := []parser.Option{parser.WithParagraphTransformers(util.Prioritized(definitions{}, 100))}
	for _, p := range blocks {
		options = append(options, parser.WithBlockParsers(util.Prioritized(shallow{p.Value.(parser.BlockParser)}, p.Priority)))
	}
	for _, p := range inlines {
		options = append(options, parser.WithInlineParsers(util.Prioritized(sparing{p.Value.(parser.InlineParser)}, p.Priority)))
	}
	return parser.NewParser(options...)
}

// A shallow parser opens no block below maxDepth.
type shallow struct{ parser.BlockParser }

func (p shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	// Text, which has no trigger, must go somewhere, and a list must get its items.
	if p.Trigger() != nil && parent.Kind() != ast.KindList && depth(parent) >= maxDepth {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

func depth(node ast.Node) (n int) {
	for ; node.Parent() != nil; node = node.Parent() {
		n++
	}
	return n
}

// A sparing parser looks at no mark of a block after maxMarks.
type sparing struct{ parser.InlineParser }

var marksSeen = parser.NewContextKey()

func (p sparing) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	seen, _ := pc.Get(marksSeen).(int)
	if seen == maxMarks {
		return nil
	}
	pc.Set(marksSeen, seen+1)
	return p.InlineParser.Parse(parent, block, pc)
}

func (p sparing) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	pc.Set(marksSeen, 0)
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// definitions finds those of links in a paragraph of at most maxMarks lines.
type definitions struct{}

func (definitions) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if paragraph.Lines().Len() <= maxMarks {
		parser.LinkReferenceParagraphTransformer.Transform(paragraph, reader, pc)
	}
}
