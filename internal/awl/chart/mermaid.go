package chart

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/awl"
)

// Mermaid draws s as the text of a Mermaid flowchart. Jumps are dotted.
func Mermaid(s *awl.Script) string {
	g := newGraph(s)
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	for _, s := range g.steps {
		var lines []string
		for _, text := range []string{s.heading(), s.text, strings.Join(s.badges, " · ")} {
			// Mermaid breaks lines itself, so the text is only cut.
			lines = append(lines, wrap(text, prose, maxLines*textWidth, 1)...)
		}
		if !s.reached {
			lines = append(lines, "never reached")
		}
		for i, line := range lines {
			lines[i] = mermaidText(line)
		}
		left, right := brackets(s.kind)
		fmt.Fprintf(&b, "  n%d%s\"%s\"%s\n", s.id, left, strings.Join(lines, "<br>"), right)
	}
	for _, e := range g.edges {
		arrow := "-->"
		if e.from.jumps() {
			arrow = "-.->"
		}
		label := strings.Join(e.vars, ", ")
		if e.label != "" && label != "" {
			label = ": " + label
		}
		if label = e.label + label; label != "" {
			arrow += `|"` + mermaidText(label) + `"|`
		}
		fmt.Fprintf(&b, "  n%d %s n%d\n", e.from.id, arrow, e.to.id)
	}
	return b.String()
}

func brackets(k kind) (left, right string) {
	switch k {
	case kindStart, kindEnd, kindAbort, kindReturn, kindFail, kindBreak, kindContinue:
		return "([", "])"
	case kindIf:
		return "{", "}"
	case kindLoop, kindWhile:
		return "{{", "}}"
	case kindGoal, kindVerdict:
		return "[[", "]]"
	case kindNotify:
		return ">", "]"
	case kindTask:
		return "[", "]"
	default:
		return "(", ")"
	}
}

// mermaidText escapes all but harmless punctuation, since even within quotes
// Mermaid reads HTML, Markdown, formulas and its own directives.
func mermaidText(s string) string {
	var b strings.Builder
	for i, r := range s {
		// Markdown leaves an underscore alone inside a word.
		inWord := r == '_' && i > 0 && i+1 < len(s) && alphanumeric(s[i-1]) && alphanumeric(s[i+1])
		// A colon that a word follows could name an icon, as in fa:fa-car.
		spaced := r == ':' && strings.HasPrefix(s[i+1:], " ")
		if r > unicode.MaxASCII || alphanumeric(byte(r)) || inWord || spaced || strings.ContainsRune(" .,'=!?/-(){}", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

func alphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
