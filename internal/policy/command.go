package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
)

// missingForCommand lets a line through only if each command in it has a grant
// and nothing about it is left for the shell to work out.
func (g *Gate) missingForCommand(grants []Grant, need access.Need) []Grant {
	kind, where := kindCommand, ""
	if need.Sandboxed {
		kind, where = kindSandboxedCommand, g.Bounds.Workspace
	}
	var prefixes [][]string
	for _, grant := range grants {
		switch {
		case grant.Kind != kind && grant.Kind != kindCommand:
		case grant.Exact && grant.Value == need.Command:
			return nil
		case !grant.Exact:
			if line, ok := parseLine(grant.Value); ok && len(line.commands) == 1 && len(line.files) == 0 {
				prefixes = append(prefixes, line.commands[0].words)
			}
		}
	}

	// What cannot be granted by prefix can still be granted word for word.
	exactly := []Grant{{Kind: kind, Value: need.Command, Exact: true, Workspace: g.Bounds.Workspace}}
	line, ok := parseLine(need.Command)
	if !ok || slices.ContainsFunc(line.files, func(r redirect) bool { return !g.mayRedirect(grants, r) }) {
		return exactly
	}
	var missing []Grant
	for _, c := range line.commands {
		if g.reachesProtected(c) {
			return exactly
		}
		if slices.ContainsFunc(prefixes, c.admittedBy) {
			continue
		}
		prefix := c.usualPrefix()
		if prefix == nil || !c.admittedBy(prefix) {
			return exactly
		}
		prefixes = append(prefixes, prefix)
		missing = append(missing, Grant{Kind: kind, Value: quoteWords(prefix), Workspace: where})
	}
	return missing
}

func (g *Gate) locate(path string) (need access.Need, ok bool) {
	need, err := g.Bounds.Locate(path)
	return need, err == nil
}

// mayRedirect gives a redirection the check of a file tool. Writing cannot be
// undone, so it needs a grant even in the workspace.
func (g *Gate) mayRedirect(grants []Grant, r redirect) bool {
	if r.path == "/dev/null" {
		return true
	}
	need, ok := g.locate(r.path)
	// The shell makes network connections of names under /dev.
	if !ok || access.Covering(g.Bounds.Never, need.Path) != "" || userfile.Within(need.Named, "/dev") {
		return false
	}
	if !r.writes {
		need.Effect = steward.EffectRead
		if userfile.Within(need.Path, g.Bounds.Workspace) && access.Covering(g.Bounds.Sensitive, need.Path) == "" {
			return true
		}
	}
	return g.pathGranted(grants, need)
}

// reachesProtected keeps a grant of, say, cat or grep from being used on keys:
// by their name, by a glob, or by a folder above them.
func (g *Gate) reachesProtected(c command) bool {
	protected := slices.Concat(g.Bounds.Never, g.Bounds.Sensitive)
	operands := slices.Clone(c.words[1:])
	if program := c.program(); program == "grep" || program == "rg" {
		operands = append(operands, ".") // which they search if they are told nothing else
	}
	for _, word := range c.words[1:] {
		if _, value, ok := strings.Cut(word, "="); ok {
			operands = append(operands, value)
		}
		if need, ok := g.locate(word); ok && c.globbed {
			matches, err := filepath.Glob(strings.ReplaceAll(need.Named, "[!", "[^"))
			if operands = append(operands, matches...); err != nil || strings.Contains(word, "[[") {
				return true
			}
		}
	}
	return slices.ContainsFunc(operands, func(operand string) bool {
		need, ok := g.locate(operand)
		above := slices.ContainsFunc(protected, func(place string) bool { return userfile.Within(place, need.Path) })
		return ok && operand != "" && (access.Covering(protected, need.Path) != "" || above && !nameOnly.has(c.program()))
	})
}
