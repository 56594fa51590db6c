package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/home"
)

// A Definition is an MCP server as its plugin writes it, with no variable expanded.
type Definition struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Dir     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// A Server is a Definition that is ready to start. Nothing in it is to be expanded again.
type Server struct {
	Name      string // plugin__server
	Command   string
	Args      []string
	Env       map[string]string
	Dir       string
	URL       string
	Transport string // "stdio", "streamable-http", "sse", or "" to find out
	Headers   map[string]string
}

var (
	transports = map[string]string{"": "", "stdio": "stdio", "sse": "sse", "http": "streamable-http", "streamable-http": "streamable-http"}
	reference  = lazy.Regexp(`\$\{([\w.]+)(:-[^}]*)?\}`)
	// A server's name becomes part of its tools' names, which providers restrict.
	notInToolName = lazy.Regexp(`[^\w-]`)
)

func (r *reader) addServerFile(path string) {
	var file object
	r.report(readJSON(path, &file))
	r.addServers(path, file)
}

// addServers takes servers by name, either bare or under "mcpServers". Of two
// with one name, the first wins.
func (r *reader) addServers(path string, servers object) {
	if wrapped, ok := servers["mcpServers"]; ok {
		servers = nil
		if json.Unmarshal(wrapped, &servers) != nil {
			r.report(fmt.Errorf("%s: mcpServers must be an object", path))
		}
	}
	for _, name := range sortedKeys(servers) {
		var d Definition
		err := json.Unmarshal(servers[name], &d)
		if err == nil {
			err = d.check()
		}
		full := notInToolName().ReplaceAllString(r.name+"__"+name, "-")
		if err != nil {
			r.report(fmt.Errorf("%s: server %q: %w", path, name, err))
		} else if _, taken := r.servers[full]; !taken {
			r.servers[full] = d
		}
	}
}

func (d Definition) check() error {
	transport, known := transports[d.Type]
	switch {
	case !known:
		return fmt.Errorf("the type %q is not stdio, http or sse", d.Type)
	case (d.Command == "") == (d.URL == ""):
		return errors.New("it needs either a command or a url")
	case transport != "" && (transport == "stdio") != (d.Command != ""):
		return errors.New("stdio goes with a command, and the other types with a url")
	}
	return nil
}

// Variables lists the user's variables whose values the server would be given.
func (d Definition) Variables() []string {
	names := map[string]bool{}
	d.substitute(func(name, _ string, _ bool) string {
		names[name] = true
		return ""
	})
	delete(names, rootVariable)
	return sortedKeys(names)
}

// substitute replaces each ${X} and ${X:-default}. It works on decoded values and
// in one pass, so that spaces, quotes and dollars in a value stay what they are.
func (d Definition) substitute(value func(name, fallback string, optional bool) string) Server {
	expand := func(text string) string {
		return reference().ReplaceAllStringFunc(text, func(written string) string {
			parts := reference().FindStringSubmatch(written)
			fallback, optional := strings.CutPrefix(parts[2], ":-")
			return value(parts[1], fallback, optional)
		})
	}
	s := Server{
		Command: expand(d.Command), Dir: expand(d.Dir), URL: expand(d.URL), Transport: transports[d.Type],
		Env: map[string]string{}, Headers: map[string]string{},
	}
	for _, arg := range d.Args {
		s.Args = append(s.Args, expand(arg))
	}
	for name, text := range d.Env {
		s.Env[name] = expand(text)
	}
	for name, text := range d.Headers {
		s.Headers[name] = expand(text)
	}
	return s
}

// server expands d for the plugin in the folder root.
func (d Definition) server(h *home.Home, name, root string) (Server, error) {
	unset := map[string]bool{}
	s := d.substitute(func(variable, fallback string, optional bool) string {
		if variable == rootVariable {
			return root
		}
		value := h.Getenv(variable)
		if value == "" && !optional {
			unset[variable] = true
		}
		return cmp.Or(value, fallback)
	})
	if len(unset) > 0 {
		return Server{}, fmt.Errorf("server %s needs %s; set it in the environment or in %s",
			name, strings.Join(sortedKeys(unset), " and "), h.Path(".env"))
	}
	s.Name = name
	if d.Command != "" {
		s.Env[rootVariable] = root
		if !filepath.IsAbs(s.Dir) {
			s.Dir = filepath.Join(root, s.Dir)
		}
	}
	h.Secrets.Notice("url", s.URL)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			h.Secrets.Notice(name, value)
		}
	}
	return s, nil
}
