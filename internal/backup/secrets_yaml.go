package backup

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/servers"
)

// servers edits the file's syntax tree, since a secret may be quoted, folded or
// behind an anchor. A file that has none stays as it is written.
func (r *redaction) servers(text string) (string, error) {
	if _, err := r.home.ReadTable(servers.File, ""); err != nil { // which refuses what is too deep to parse
		return "", err
	}
	file, err := parser.ParseBytes([]byte(text), parser.ParseComments)
	if err != nil {
		return "", err
	}
	w := yamlWalk{redaction: r, anchors: map[string]*ast.Node{}}
	for _, doc := range file.Docs {
		w.walk(&doc.Body, nil, "")
	}
	if w.changed {
		text = file.String()
	}
	return r.comments(text), nil
}

type yamlWalk struct {
	*redaction
	anchors map[string]*ast.Node
	changed bool
}

// walk cleans a node, which stands under some keys. Its name is the last of those, or the flag before it.
func (w *yamlWalk) walk(slot *ast.Node, keys []string, name string) {
	switch node := (*slot).(type) {
	case *ast.MappingNode:
		for _, pair := range node.Values {
			key := pair.Key.GetToken().Value
			w.walk(&pair.Value, append(keys, key), key)
		}
	case *ast.SequenceNode:
		flag := ""
		for i := range node.Values {
			text, _ := scalar(node.Values[i])
			if strings.HasPrefix(text, "--") {
				flag = ""
			}
			w.walk(&node.Values[i], keys, flag)
			if flag = ""; strings.HasPrefix(text, "-") && !strings.Contains(text, "=") {
				flag = text
			}
		}
	case *ast.AnchorNode:
		w.anchors[node.Name.GetToken().Value] = &node.Value
		w.walk(&node.Value, keys, name)
	case *ast.TagNode:
		w.walk(&node.Value, keys, name)
	case *ast.AliasNode:
		if anchored := w.anchors[node.Value.GetToken().Value]; anchored != nil {
			w.clean(anchored, keys, name)
		}
	default:
		w.clean(slot, keys, name)
	}
}

func (w *yamlWalk) clean(slot *ast.Node, keys []string, name string) {
	text, ok := scalar(*slot)
	if !ok {
		return
	}
	server := ""
	if len(keys) > 1 {
		server = keys[1]
	}
	var cleaned string
	if at, inner := w.secretFrom(text); home.IsSecret(name) {
		cleaned = w.take(text, server, name)
	} else if inner != "" {
		cleaned = text[:at] + w.take(text[at:], server, inner)
	} else {
		cleaned = w.inURLs(text, func(value, name string) string { return w.take(value, server, name) })
	}
	if cleaned != text {
		*slot, w.changed = ast.String(token.DoubleQuote(cleaned, cleaned, (*slot).GetToken().Position)), true
	}
}

func scalar(node ast.Node) (text string, ok bool) {
	var s home.Scalar
	if node == nil || s.UnmarshalYAML(node) != nil {
		return "", false
	}
	return string(s), true
}
