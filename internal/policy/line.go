package policy

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
