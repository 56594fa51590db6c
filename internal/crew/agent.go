// Package crew has the specialists, and what the user has laid down for them.
//
// An [Agent] is a Markdown file. [Load] reads those that are built in, the
// home's and the plugins' into a [Roster], which says who serves a domain, with
// which model and how much autonomy. [State] keeps the standing instructions,
// the default context level and the projects.
//
// The package starts no run: the orchestrator in package assistant does.
package crew

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/frontmatter"
	"github.com/steward/steward/internal/base/userfile"
)

// A Source is where an agent comes from.
type Source string

// The sources.
const (
	FromHome   Source = "home"
	BuiltIn    Source = "built-in"
	FromPlugin Source = "plugin"
)

// An Agent is a prompt, with the model and the tools that go with it.
type Agent struct {
	Name        string     `json:"name"`
	Description string     `json:"description"`
	Domain      string     `json:"domain"`
	Level       string     `json:"model,omitempty"`    // low, medium or high; "" for the main model
	Autonomy    string     `json:"autonomy,omitempty"` // the highest that it may have; "" for no cap
	MaxTurns    int        `json:"max_turns,omitempty"`
	ReadOnly    bool       `json:"read_only,omitempty"`
	Tools       access.Kit `json:"tools"`
	Agents      []string   `json:"agents,omitempty"` // whom it may dispatch to
	Prompt      string     `json:"prompt"`
	Source      Source     `json:"source"`
	Path        string     `json:"path,omitempty"`
	Warnings    []string   `json:"warnings,omitempty"`
}

// A reader turns one file into an agent.
type reader struct {
	Agent
	plugin    string
	canonical func(tool string) string
	line      int // of the field that is being read
}

func (r *reader) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, userfile.Errorf(r.Path, r.line, format, args...).Error())
}

func (r *reader) read(text string) (Agent, error) {
	document, err := frontmatter.Parse(r.Path, text)
	if err != nil && strings.Contains(text, "<example>") {
		document, err = frontmatter.Parse(r.Path, indentDescription(text))
	}
	if err != nil {
		return Agent{}, err
	}
	for _, field := range document.Fields {
		r.line = field.Line
		if err := r.set(field); err != nil {
			return Agent{}, userfile.Errorf(r.Path, field.Line, "%s %w", field.Key, err)
		}
	}
	r.Name, r.Prompt = cmp.Or(r.Name, slug(strings.TrimSuffix(filepath.Base(r.Path), filepath.Ext(r.Path)))), document.Body
	switch {
	case r.Description == "":
		return Agent{}, userfile.Errorf(r.Path, 1, `an agent needs a description of what to send it; put "description: …" between two lines of "---" at the top`)
	case r.Name == "":
		return Agent{}, userfile.Errorf(r.Path, 1, `the agent has no name; add "name: …"`)
	case r.Prompt == "":
		return Agent{}, userfile.Errorf(r.Path, 1+strings.Count(strings.TrimSpace(text), "\n"), "the agent has no prompt; write it below the front matter")
	}
	return r.Agent, nil
}

func (r *reader) set(field frontmatter.Field) (err error) {
	switch text := field.Text(); strings.ToLower(field.Key) {
	case "name":
		r.Name = slug(text)
	case "description":
		r.Description = text
	case "domain":
		if r.Domain = slug(text); r.Domain == Global {
			return errors.New("cannot be global, which is the scope of instructions for all")
		}
	case "model":
		var known bool
		if r.Level, known = levelOf(text); !known {
			r.warn("the model %q is not low, medium, high or inherit, so the main model is used", text)
		}
	case "tools":
		r.Tools.Only, err = r.allowed(field.List())
	case "disallowedtools":
		r.Tools.Except, err = r.disallowed(field.List())
	case "agents":
		r.addAgents(field.List())
	case "maxturns":
		if r.MaxTurns, err = strconv.Atoi(text); err != nil || r.MaxTurns < 1 {
			return fmt.Errorf("is %q, but must be a whole number, 1 or more", text)
		}
	case "permissionmode": // a file can give up rights, but not take any
		if r.ReadOnly = strings.EqualFold(text, "plan"); !r.ReadOnly && !strings.EqualFold(text, "default") {
			r.warn("permissionMode %s is ignored: your autonomy level decides what runs unasked", text)
		}
	case "color": // Claude Code's, and of no consequence
	default:
		r.warn("the key %q is ignored", field.Key)
	}
	return err
}

func (r *reader) addAgents(names []string) {
	for _, name := range names {
		if name = strings.ToLower(name); !slices.Contains(r.Agents, name) {
			r.Agents = append(r.Agents, name)
		}
	}
}

// slug makes of "Code Reviewer" a name that can be typed and listed.
func slug(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}), "-")
}

// levelOf also knows the names of Claude's models, short or in full.
func levelOf(model string) (level string, known bool) {
	model = strings.ToLower(model)
	for _, pair := range [][2]string{{"low", "haiku"}, {"medium", "sonnet"}, {"high", "opus"}} {
		if model == pair[0] || strings.Contains(model, pair[1]) {
			return pair[0], true
		}
	}
	return "", model == "" || model == "inherit"
}

// indentDescription mends a description that runs on at the margin, as those
// with examples for Claude Code often do. It moves no line.
func indentDescription(text string) string {
	keys := []string{"name", "domain", "model", "tools", "disallowedTools", "agents", "maxTurns", "permissionMode", "color", "skills", "hooks", "mcpServers", "memory"}
	lines := strings.Split(text, "\n")
	start := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "description:") })
	for i := start + 1; start >= 0 && i < len(lines); i++ {
		if key, _, _ := strings.Cut(strings.TrimRight(lines[i], " \t"), ":"); key == "---" || slices.Contains(keys, key) {
			break
		} else if key != "" {
			lines[i] = "  " + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}
