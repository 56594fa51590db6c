package servers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

type foreignList map[string]json.RawMessage

// A foreignFile is the settings of Claude Desktop, Claude Code, Cursor or VS Code.
type foreignFile struct {
	MCPServers foreignList `json:"mcpServers"`
	Servers    foreignList `json:"servers"` // VS Code's mcp.json
	MCP        struct {
		Servers foreignList `json:"servers"` // and its settings.json
	} `json:"mcp"`
	Projects map[string]struct {
		MCPServers foreignList `json:"mcpServers"` // Claude Code's ~/.claude.json
	} `json:"projects"`
}

// ReadForeign reads the servers in another program's JSON file, in order of
// name. A bad entry is returned with its error, and hides no other.
func ReadForeign(h *home.Home, path string) ([]Entry, error) {
	path, err := userfile.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := userfile.ReadArgument(path)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, userfile.Errorf(path, 1, "the file is empty")
	}
	if line := tooDeep(text); line > 0 {
		return nil, userfile.Errorf(path, line, "this is nested more than %d deep", maxForeignDepth)
	}
	// Comments and trailing commas become spaces, so lines keep their numbers.
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line) // the rest of its text may quote a secret
		return nil, userfile.Errorf(path, line, "this is not JSON%s", userfile.Unseen(text, line))
	}
	var file foreignFile
	if err := userfile.DecodeJSON(path, string(plain), &file); err != nil {
		return nil, err
	}

	workspace := filepath.Dir(path)
	if folder := filepath.Base(workspace); folder == ".vscode" || folder == ".cursor" {
		workspace = filepath.Dir(workspace)
	}
	var entries []Entry
	add := func(list foreignList, workspace string) {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			if slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == name }) {
				continue
			}
			config, err := foreignConfig(list[name], workspace)
			config.NoticeSecrets(h)
			entries = append(entries, Entry{Name: name, Config: config, Err: err})
		}
	}
	for _, list := range []foreignList{file.MCPServers, file.Servers, file.MCP.Servers} {
		add(list, workspace)
	}
	for _, project := range slices.Sorted(maps.Keys(file.Projects)) {
		add(file.Projects[project].MCPServers, project)
	}
	if len(entries) == 0 {
		return nil, userfile.Errorf(path, 1, `there is nothing under "mcpServers" or "servers"`)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, nil
}

// maxForeignDepth protects the parser, which has no limit of its own, and whose time grows with the square of the depth.
const maxForeignDepth = 200

// tooDeep returns the line on which JSON with comments passes [maxForeignDepth], or 0.
func tooDeep(text string) int {
	depth := 0
	for rest := text; rest != ""; {
		c := rest[0]
		switch rest = rest[1:]; {
		case c == '"':
			for rest != "" && rest[0] != '"' {
				if rest[0] == '\\' && len(rest) > 1 {
					rest = rest[1:]
				}
				rest = rest[1:]
			}
			rest = strings.TrimPrefix(rest, `"`)
		case c == '/' && strings.HasPrefix(rest, "/"):
			_, rest, _ = strings.Cut(rest, "\n")
		case c == '/' && strings.HasPrefix(rest, "*"):
			_, rest, _ = strings.Cut(rest[1:], "*/")
		case c == ']' || c == '}':
			depth--
		case c == '[' || c == '{':
			if depth++; depth > maxForeignDepth {
				return 1 + strings.Count(text[:len(text)-len(rest)], "\n")
			}
		}
	}
	return 0
}

// A word is a JSON string, or a number or boolean as it is written.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == '{' || data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(w))
	}
	*w = word(data)
	return nil
}

func foreignConfig(raw json.RawMessage, workspace string) (Config, error) {
	var s struct {
		Type, Command, Cwd, URL, ServerURL, HTTPURL, EnvFile word
		Args                                                 []word
		Env, Headers                                         map[string]word
		Disabled                                             bool
	}
	if json.Unmarshal(raw, &s) != nil {
		return Config{}, errors.New("it must be an object, in which args is a list, and env and headers are objects")
	}
	t := translator{workspace: workspace}
	c := Config{
		Dir: t.path(s.Cwd), URL: t.expanded(cmp.Or(s.URL, s.ServerURL, s.HTTPURL)),
		Transport: home.Scalar(s.Type), Env: t.table(s.Env), Headers: t.table(s.Headers),
	}
	t.anchored = c.Dir != ""
	c.Command = t.path(s.Command)
	for _, arg := range s.Args {
		c.Args = append(c.Args, t.path(arg))
	}
	if s.Disabled {
		c.Enabled = "false"
	}
	if s.EnvFile != "" {
		return c, errors.New("envFile is not read; give its variables under env")
	}
	return c, cmp.Or(t.err, c.Check())
}

var placeholder = lazy.Regexp(`\$\{[^}]*\}`)

// A translator rewrites an editor's placeholders, and keeps the first error.
type translator struct {
	workspace string
	anchored  bool // the server has a folder of its own to start in
	err       error
}

// expanded is for a field in which ${X} is read at each start.
func (t *translator) expanded(text word) home.Scalar {
	return home.Scalar(placeholder().ReplaceAllStringFunc(string(text), func(written string) string {
		name := written[2 : len(written)-1]
		kind, rest, qualified := strings.Cut(name, ":")
		switch {
		case name == "workspaceFolder":
			return t.workspace
		case name == "workspaceFolderBasename":
			return filepath.Base(t.workspace)
		case name == "pathSeparator", name == "/":
			return "/"
		case name == "userHome", name == "HOME", name == "env:HOME":
			dir, err := os.UserHomeDir()
			t.err = cmp.Or(t.err, err)
			return dir
		case kind == "env" && qualified:
			return "${" + rest + "}"
		case kind == "input" && qualified: // the editor asks for it; here it is a variable to set
			return "${" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_", " ", "_").Replace(rest)) + "}"
		case qualified && !strings.HasPrefix(rest, "-"):
			t.err = cmp.Or(t.err, fmt.Errorf("only the editor knows what %s is", written))
		}
		return written
	}))
}

// fixed is for a field that is used as it is written.
func (t *translator) fixed(text word) home.Scalar {
	out := t.expanded(text)
	if left := placeholder().FindString(string(out)); left != "" {
		t.err = cmp.Or(t.err, fmt.Errorf("%s would not be expanded on a command line; pass it under env, or write its value", left))
	}
	return out
}

// path anchors "./server.js", since the server will not start in the editor's workspace.
func (t *translator) path(text word) home.Scalar {
	out := string(t.fixed(text))
	if !t.anchored && (out == "." || strings.HasPrefix(out, "./") || strings.HasPrefix(out, "../")) {
		out = filepath.Join(t.workspace, out)
	}
	return home.Scalar(out)
}

func (t *translator) table(values map[string]word) map[string]home.Scalar {
	out := map[string]home.Scalar{}
	for name, value := range values {
		out[name] = t.expanded(value)
	}
	return out
}

// Unset lists the variables that the entry refers to, and that have no value.
func (c Config) Unset(h *home.Home) (names []string) {
	for _, text := range slices.Concat([]home.Scalar{c.URL}, slices.Collect(maps.Values(c.Env)), slices.Collect(maps.Values(c.Headers))) {
		for _, written := range placeholder().FindAllString(string(text), -1) {
			if h.Expand(written) == written {
				names = append(names, written[2:len(written)-1])
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// SafeName makes a server's name of one such as "Brave Search" or "io.github/time".
func SafeName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r != '_' && r != '-' && !serverName().MatchString(string(r)) })
	name = strings.Join(words, "-")
	return strings.TrimLeft(name[max(0, len(name)-32):], "_-")
}
