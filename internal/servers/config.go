// Package servers runs the MCP servers that the user has configured.
package servers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/mcp"
)

// File is the servers' configuration, in the home.
const File = "mcp_servers.yaml"

const section = "servers"

var (
	startTimeout = home.Setting[time.Duration]{
		Name: "STEWARD_MCP_START_TIMEOUT", Default: "120", Kind: home.Seconds, Help: "Seconds for an MCP server to start",
	}
	callTimeout = home.Setting[time.Duration]{
		Name: "STEWARD_MCP_CALL_TIMEOUT", Default: "120", Kind: home.Seconds, Help: "Seconds for a call of an MCP tool",
	}
)

// Settings describes this package's settings.
func Settings() []home.Info { return []home.Info{startTimeout.Info(), callTimeout.Info()} }

// A Config is one entry of the file, as it is written.
type Config struct {
	Command       home.Scalar            `yaml:"command,omitempty"`
	Args          []home.Scalar          `yaml:"args,omitempty"`
	Env           map[string]home.Scalar `yaml:"env,omitempty"`
	Dir           home.Scalar            `yaml:"cwd,omitempty"`
	URL           home.Scalar            `yaml:"url,omitempty"`
	Headers       map[string]home.Scalar `yaml:"headers,omitempty"`
	OAuth         OAuth                  `yaml:"oauth,omitempty"`
	Transport     home.Scalar            `yaml:"transport,omitempty"`
	Enabled       home.Scalar            `yaml:"enabled,omitempty"`
	ReadOnlyTools []home.Scalar          `yaml:"readonly_tools,omitempty"`
	Pagination    *Pagination            `yaml:"pagination,omitempty"`
}

// An Entry is a configured server.
type Entry struct {
	Name string
	Config
	Err      error // what is wrong with it, if anything
	Expanded bool  // it comes from a plugin, and has no variables left to expand
}

// On says whether the server is to be used.
func (c Config) On() bool {
	on, stated := home.Switch.Parse(string(c.Enabled))
	return on || !stated
}

// Load reads the file. A bad entry is returned with its error, and hides no other.
func Load(h *home.Home, log *slog.Logger) ([]Entry, error) {
	table, err := h.ReadTable(File, section)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, written := range table.Entries {
		entry := Entry{Name: written.Name}
		warning, err := written.Decode(&entry.Config)
		if warning != nil {
			log.Warn("a setting of MCP server "+entry.Name+" is ignored", "error", warning)
		}
		if err == nil {
			if err = entry.Check(); err != nil {
				err = written.Errorf("%w", err)
			}
		}
		entry.Err = err
		entry.NoticeSecrets(h)
		entries = append(entries, entry)
	}
	return entries, nil
}

var transports = map[string]mcp.Transport{
	"": "", "stdio": mcp.Stdio, "sse": mcp.SSE, "http": mcp.StreamableHTTP, "streamablehttp": mcp.StreamableHTTP,
}

func (c Config) transport() (mcp.Transport, bool) {
	t, ok := transports[strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(string(c.Transport)))]
	return t, ok
}

// Check looks for settings that contradict each other.
func (c Config) Check() error {
	transport, known := c.transport()
	_, isSwitch := home.Switch.Parse(string(c.Enabled))
	switch {
	case (c.Command == "") == (c.URL == ""):
		return errors.New("a server needs either a command or a url")
	case !known:
		return fmt.Errorf("the transport %q must be stdio, streamablehttp or sse", c.Transport)
	case transport != "" && (transport == mcp.Stdio) != (c.Command != ""):
		return errors.New("stdio goes with a command, and the other transports with a url")
	case c.Enabled != "" && !isSwitch:
		return fmt.Errorf("enabled is %q, but must be true or false", c.Enabled)
	}
	return nil
}

// NoticeSecrets has the secrets in the entry masked from now on.
func (c Config) NoticeSecrets(h *home.Home) {
	h.Secrets.Notice("url", expand(h, c.URL))
	h.Secrets.Add(expand(h, c.OAuth.ClientSecret))
	for _, values := range []map[string]home.Scalar{c.Env, c.Headers} {
		for name, value := range values {
			h.Secrets.Notice(name, expand(h, value))
		}
	}
	for i, arg := range c.Args {
		if i > 0 && strings.HasPrefix(string(c.Args[i-1]), "-") {
			h.Secrets.Notice(string(c.Args[i-1]), string(arg))
		}
		h.Secrets.Notice("url", string(arg))
		// As in --token=X, --env=TOKEN=X and "Authorization: X".
		for rest := string(arg); strings.ContainsAny(rest, "=:"); {
			at := strings.IndexAny(rest, "=:")
			h.Secrets.Notice(rest[:at], strings.TrimSpace(rest[at+1:]))
			rest = rest[at+1:]
		}
	}
}

func expand(h *home.Home, text home.Scalar) string { return h.Expand(string(text)) }

// resolve returns what the client needs to reach the entry's server.
func (e Entry) resolve(h *home.Home) (mcp.Server, error) {
	expand := expand
	if e.Expanded {
		expand = func(_ *home.Home, text home.Scalar) string { return string(text) }
	}
	r := &home.Reader{Home: h}
	s := mcp.Server{
		Name: e.Name, Command: string(e.Command), Dir: string(e.Dir), URL: expand(h, e.URL),
		Env: map[string]string{}, Header: http.Header{},
		StartTimeout: startTimeout.From(r), CallTimeout: callTimeout.From(r),
	}
	s.Transport, _ = e.transport()
	if e.URL != "" {
		s.HTTPClient = e.account(h).Client()
	}
	for _, arg := range e.Args {
		expanded, err := userfile.ExpandHome(string(arg))
		if err != nil {
			return s, err
		}
		s.Args = append(s.Args, expanded)
	}
	for name, value := range e.Env {
		s.Env[name] = expand(h, value)
	}
	for name, value := range e.Headers {
		s.Header.Set(name, expand(h, value))
	}
	for _, pattern := range e.ReadOnlyTools {
		s.ReadOnlyTools = append(s.ReadOnlyTools, string(pattern))
	}
	return s, r.Err
}

var serverName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`)

// Add writes a new entry to the file.
func Add(ctx context.Context, h *home.Home, name string, c Config) error {
	if !serverName().MatchString(name) {
		return &home.SettingError{Name: "the server's name", Value: name, Want: "up to 32 letters, digits, dashes and underscores"}
	}
	c.NoticeSecrets(h)
	err := h.AddEntry(ctx, File, section, name, c)
	if errors.Is(err, home.ErrEntryExists) {
		return fmt.Errorf("there is already a server %q; remove it first, or choose another name", name)
	}
	return err
}

// AddIfNew is [Add], but an entry that is there already with the same settings is no error.
func AddIfNew(ctx context.Context, h *home.Home, name string, c Config) (added bool, err error) {
	entries, err := Load(h, slog.New(slog.DiscardHandler))
	if err != nil {
		return false, err
	}
	written := func(c Config) string {
		text, _ := yaml.Marshal(c) // it is all text
		return string(text)
	}
	for _, e := range entries {
		if e.Name == name && written(e.Config) == written(c) {
			return false, nil
		} else if e.Name == name {
			return false, ErrTaken
		}
	}
	err = Add(ctx, h, name, c)
	return err == nil, err
}

// ErrTaken is from [AddIfNew].
var ErrTaken = errors.New("a different server has that name here, and stays")

// Remove takes an entry out of the file, and forgets its login.
func Remove(ctx context.Context, h *home.Home, name string) error {
	if err := h.RemoveEntry(ctx, File, section, name); errors.Is(err, home.ErrNoEntry) {
		return errNoServer(name)
	} else if err != nil {
		return err
	}
	return errors.Join(Entry{Name: name}.account(h).Logout(), ForgetCache(h, name))
}

func errNoServer(name string) error {
	return fmt.Errorf("there is no server %q; see steward mcp list", name)
}
