package home

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

// An assignment is one entry of a .env file, which spans text[start:end].
//
// The usual library is not used, because it drops "$WORD" from a value that
// holds one, and passwords do.
type assignment struct {
	name, value string
	start, end  int
}

var (
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
	commentLine  = lazy.Regexp(`^[ \t]*(#.*)?(\n|$)`)
	entryLine    = lazy.Regexp(`^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=` +
		`(?:[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"'].*?)))??(?:[ \t]+#.*|[ \t]*)(?:\n|$)`)
	expandable = lazy.Regexp(`\\[\\"$n]|\$\{\w+\}`)
)

func parseEnv(path, text string) ([]assignment, error) {
	var entries []assignment
	known := map[string]string{}
	expand := func(value string, escapes bool) string {
		return expandable().ReplaceAllStringFunc(value, func(match string) string {
			switch {
			case match[0] == '$':
				name := match[2 : len(match)-1]
				return cmp.Or(os.Getenv(name), known[name], match)
			case !escapes:
				return match
			}
			return strings.ReplaceAll(match[1:], "n", "\n")
		})
	}
	for at := 0; at < len(text); {
		if comment := commentLine().FindString(text[at:]); comment != "" {
			at += len(comment)
			continue
		}
		match := entryLine().FindStringSubmatch(text[at:])
		if match == nil {
			line := lineAt(text, at)
			return nil, userfile.Errorf(path, line, "expected NAME=value, with any quotes closed%s", userfile.Unseen(text, line))
		}
		if bare := strings.TrimSpace(match[4]); strings.HasPrefix(bare, "“") && strings.HasSuffix(bare, "”") {
			return nil, userfile.Errorf(path, lineAt(text, at), "the value of %s is in curly quotes; use straight ones", match[1])
		}
		entry := assignment{match[1], expand(match[2], true) + match[3] + expand(match[4], false), at, at + len(match[0])}
		entries, known[entry.name], at = append(entries, entry), entry.value, entry.end
	}
	return entries, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// ReadEnv reads another program's .env. A line that makes no sense costs only itself.
func ReadEnv(path string) (values map[string]string, problems []error) {
	text, err := userfile.Read(path)
	if err != nil {
		return map[string]string{}, []error{err}
	}
	for lines := strings.Split(text, "\n"); ; {
		entries, err := parseEnv(path, strings.Join(lines, "\n"))
		if fault, ok := errors.AsType[*userfile.Error](err); ok {
			lines[fault.Line-1], problems = "", append(problems, err)
			continue
		}
		values = map[string]string{}
		for _, entry := range entries {
			values[entry.name] = entry.value
		}
		return values, problems
	}
}

// withEntry puts a value in the place of a variable's first entry, or at the
// end, and removes its other entries. An empty value removes them all.
func withEntry(text string, entries []assignment, name, value string) string {
	line := ""
	if value != "" {
		line = name + "=" + quote(value) + "\n"
	}
	var out strings.Builder
	kept := 0
	for _, entry := range entries {
		if entry.name == name {
			out.WriteString(text[kept:entry.start] + line)
			kept, line = entry.end, ""
		}
	}
	if out.WriteString(text[kept:]); kept < len(text) && !strings.HasSuffix(text, "\n") {
		out.WriteString("\n")
	}
	return out.String() + line
}

func quote(value string) string {
	switch {
	case !strings.ContainsAny(value, " \t\n\f#$'\"\\`“"):
		return value
	case !strings.Contains(value, "'"):
		return "'" + value + "'"
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", `\n`).Replace(value) + `"`
}
