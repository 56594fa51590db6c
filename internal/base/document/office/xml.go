package office

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
)

const (
	maxDepth = 200
	maxNodes = 3_000_000 // elements and attributes held at once
	maxToken = 4 << 20   // one tag, or one piece of text
)

// A node is an element. Namespaces are ignored, which serves both the strict
// and the transitional form of the format.
type node struct {
	name     string
	attrs    []xml.Attr
	text     []byte
	children []*node
}

// find follows a path of names. Where that fails, it returns an empty node.
func (n *node) find(names ...string) *node {
	if len(names) == 0 {
		return n
	}
	for _, child := range n.children {
		if child.name == names[0] {
			return child.find(names[1:]...)
		}
	}
	return &node{}
}

func (n *node) attr(name string) string {
	for _, a := range n.attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (n *node) val(names ...string) string { return n.find(names...).attr("val") }

// all yields the outermost descendants that have a name.
func (n *node) all(name string) iter.Seq[*node] {
	return func(yield func(*node) bool) { n.search(name, yield) }
}

func (n *node) search(name string, yield func(*node) bool) bool {
	for _, child := range n.children {
		if child.name == name && !yield(child) || child.name != name && !child.search(name, yield) {
			return false
		}
	}
	return true
}

// number returns 0 for what is not a number.
func number(text string) int {
	n, _ := strconv.ParseInt(text, 10, 32)
	return int(n)
}

// tree returns the root of a part. If part is "", the root is empty.
func (c *conversion) tree(part string) *node { return c.parse(part, "", nil) }

// parse is tree for a part that may be large: it hands each element of the
// given name to visit and does not keep it.
func (c *conversion) parse(part, name string, visit func(*node)) *node {
	if part == "" || c.err != nil {
		return &node{}
	}
	top := &node{}
	switch err := c.build(top, part, name, visit); {
	case c.ctx.Err() != nil:
		c.fail(c.ctx.Err())
	case errors.Is(err, errTooLarge):
		c.fail(errTooLarge)
	case err != nil:
		c.fail(damaged(fmt.Errorf("%.80s: %w", part, err)))
	case len(top.children) > 0:
		return top.children[0]
	}
	return &node{}
}

func (c *conversion) build(top *node, part, name string, visit func(*node)) error {
	file := c.parts[strings.ToLower(part)]
	if file == nil {
		return errors.New("this part is missing")
	}
	// The declared size can be believed: archive/zip reads no further.
	if file.UncompressedSize64 > maxUnpacked-c.unpacked {
		return errTooLarge
	}
	c.unpacked += file.UncompressedSize64
	r, err := file.Open()
	if err != nil {
		return err
	}
	defer r.Close()

	limited := &io.LimitedReader{R: r}
	decoder, open, held := xml.NewDecoder(limited), []*node{top}, 0
	for c.err == nil && c.ctx.Err() == nil {
		limited.N = maxToken
		token, err := decoder.Token()
		switch {
		case limited.N == 0 || c.nodes > maxNodes:
			return errTooLarge
		case len(open) > maxDepth:
			return errors.New("it is nested too deeply")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		switch current := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			child := &node{name: token.Name.Local, attrs: token.Attr}
			if child.name == name {
				held = c.nodes
			} else {
				current.children = append(current.children, child)
			}
			open = append(open, child)
			c.nodes += 1 + len(token.Attr)
		case xml.CharData:
			current.text = append(current.text, token...)
		case xml.EndElement:
			if open = open[:len(open)-1]; current.name == name {
				visit(current)
				c.nodes = held
			}
		}
	}
	return nil
}
