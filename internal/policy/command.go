package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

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

// A line is a shell command line in which every word is known.
type line struct {
	commands []command
	files    []redirect
}

type command struct {
	words   []string
	globbed bool // the shell will replace some word with names of files
}

type redirect struct {
	path   string
	writes bool
}

// parseLine accepts only simple commands, joined by ;, &, &&, || and |. It
// refuses variables, substitutions, assignments, loops and the like.
func parseLine(text string) (l line, ok bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	// The parser takes a carriage return for a space, and the shell does not.
	if err != nil || len(file.Stmts) == 0 || strings.ContainsAny(text, "\r\x00") {
		return l, false
	}
	for _, statement := range file.Stmts {
		if !l.add(statement) {
			return l, false
		}
	}
	return l, true
}

func (l *line) add(statement *syntax.Stmt) bool {
	for _, r := range statement.Redirs {
		if !l.addRedirect(r) {
			return false
		}
	}
	switch node := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return l.add(node.X) && l.add(node.Y)
	case *syntax.CallExpr:
		var c command
		for i, word := range node.Args {
			text, globbed, ok := literal(word)
			if !ok || globbed && i == 0 {
				return false
			}
			c.words, c.globbed = append(c.words, text), c.globbed || globbed
		}
		l.commands = append(l.commands, c)
		return len(node.Assigns) == 0
	}
	return false
}

func (l *line) addRedirect(r *syntax.Redirect) bool {
	target, globbed, ok := literal(r.Word)
	// In quotes, "~" is a plain name, which the check of the path would expand.
	if !ok || globbed || strings.HasPrefix(target, "~") && r.Word.Lit() != target || r.N != nil && !isDescriptor(r.N.Value) {
		return false
	}
	switch r.Op {
	case syntax.DplOut, syntax.DplIn:
		return isDescriptor(target)
	case syntax.RdrIn:
		l.files = append(l.files, redirect{target, false})
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
		l.files = append(l.files, redirect{target, true})
	default:
		return false
	}
	return true
}

func isDescriptor(word string) bool { return word == "0" || word == "1" || word == "2" }

// literal returns a word as the program would get it, if that can be known.
func literal(word *syntax.Word) (text string, globbed, ok bool) {
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			// Braces make several words of one, and "~name" is another user's folder.
			otherHome := text == "" && strings.HasPrefix(part.Value, "~") && word.Lit() != "~" && !strings.HasPrefix(part.Value, "~/")
			if otherHome || strings.ContainsAny(part.Value, `\{`) {
				return "", false, false
			}
			text, globbed = text+part.Value, globbed || strings.ContainsAny(part.Value, "*?[")
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false, false
			}
			text += part.Value
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, isLit := inner.(*syntax.Lit)
				if !isLit || part.Dollar {
					return "", false, false
				}
				text += unquote.Replace(lit.Value)
			}
		default:
			return "", false, false
		}
	}
	return text, globbed, true
}

var unquote = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`", "\\\n", "")

func quoteWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if line, ok := parseLine("x " + word); !ok || len(line.commands) != 1 || !slices.Equal(line.commands[0].words, []string{"x", word}) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
