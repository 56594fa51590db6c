package home

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/steward/steward/internal/base/userfile"
)

// The parser's time and memory grow with the square of the depth and of the
// number of keys, and a few lines of aliases can stand for gigabytes.
const (
	maxDepth  = 64
	maxYAML   = 256 << 10
	maxTokens = 20_000
	// maxExpanded counts each value as its length and 16 bytes.
	maxExpanded = userfile.MaxSize
)

// parse finds the root of the table's text, unless that would be costly to parse or to decode.
func (t *Table) parse() error {
	if len(t.text) > maxYAML {
		return userfile.Errorf(t.Path, 1, "the file is larger than %d KB", maxYAML>>10)
	}
	tokens := lexer.Tokenize(t.text)
	if err := t.checkTokens(tokens); err != nil {
		return err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return t.fault(1, err)
	}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if t.root != nil {
			return userfile.Errorf(t.Path, lineOf(doc.Body), `a second document starts here; remove the "---" or "..." above it`)
		}
		t.root = doc.Body
	}
	if t.root == nil || !t.aliased {
		return nil
	}
	e := &expansion{anchors: map[string]int{}}
	if ast.Walk(e, t.root); e.excess != nil {
		return userfile.Errorf(t.Path, lineOf(e.excess), "with its aliases written out, the file is larger than %d MB", maxExpanded>>20)
	}
	return nil
}

func (t *Table) checkTokens(tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return userfile.Errorf(t.Path, tokens[maxTokens].Position.Line, "the file has more than %d keys, values and marks", maxTokens)
	}
	flow := 0
	var blocks []int // the columns at which the open ones start
	for _, next := range tokens {
		column := next.Position.Column
		switch next.Type {
		case token.AliasType:
			t.aliased = true
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.MappingValueType:
			if next.Prev != nil {
				column = next.Prev.Position.Column
			}
			fallthrough
		case token.SequenceEntryType, token.MappingKeyType:
			if flow == 0 {
				for len(blocks) > 0 && blocks[len(blocks)-1] >= column {
					blocks = blocks[:len(blocks)-1]
				}
				blocks = append(blocks, column)
			}
		default:
		}
		if flow+len(blocks) > maxDepth {
			return userfile.Errorf(t.Path, next.Position.Line, "this is nested more than %d deep", maxDepth)
		}
	}
	return nil
}

// An expansion measures a document as if its aliases were written out.
type expansion struct {
	size    int
	anchors map[string]int // their sizes
	excess  ast.Node       // where the size passed the limit
}

func (e *expansion) Visit(node ast.Node) ast.Visitor {
	if e.excess != nil || node == nil {
		return nil
	}
	switch node := node.(type) {
	case *ast.AnchorNode:
		before := e.size
		ast.Walk(e, node.Value)
		e.anchors[node.Name.GetToken().Value] = e.size - before
		return nil
	case *ast.AliasNode:
		e.size += e.anchors[node.Value.GetToken().Value]
	case *ast.StringNode:
		e.size += len(node.Value)
	}
	if e.size += 16; e.size > maxExpanded {
		e.excess = node
	}
	return e
}
