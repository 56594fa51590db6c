package access

import (
	"path"
	"slices"
	"strings"
)

// A Kit says which tools a run has. The zero Kit has them all.
//
// Its entries are names or globs. Only "*" and those with "__" in them match an
// MCP tool, so that "kg_*" cannot take in a server that is called kg.
type Kit struct {
	Only   []string `json:"only,omitzero"` // nil for all; empty for none
	Except []string `json:"except,omitempty"`
}

// Limited says whether any tool is left out.
func (k Kit) Limited() bool { return k.Only != nil || len(k.Except) > 0 }

// Has says whether the tool of that name is in the kit.
func (k Kit) Has(name string) bool {
	matches := func(entry string) bool {
		matched, _ := path.Match(entry, name) // a malformed glob matches nothing
		return matched && (entry == "*" || OfServer(entry) == OfServer(name))
	}
	return (k.Only == nil || slices.ContainsFunc(k.Only, matches)) && !slices.ContainsFunc(k.Except, matches)
}

// OfServer says whether a name or a glob is that of an MCP tool.
func OfServer(name string) bool { return strings.Contains(name, "__") }
