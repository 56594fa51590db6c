package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/plural"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/servers"
)

func (c *cli) mcpCommand() *cobra.Command {
	cmd := group("mcp", "Manage the MCP servers that supply tools, or act as one",
		c.mcpListCommand(), c.mcpAddCommand(), c.command("remove NAME", "Remove a server", c.removeServer),
		c.poolCommand("restart NAME", "Start a server afresh, in the daemon too, and list its tools again", c.restartServer), c.loginCommand(), c.logoutCommand(),
		c.mcpServeCommand())
	return explain(cmd, "",
		"steward mcp add time -- uvx mcp-server-time",
		"steward mcp list --tools")
}

// A serverRow is a configured server as it is listed, so without its secrets.
type serverRow struct {
	Name    string   `json:"name"`
	Enabled bool     `json:"enabled"`
	Target  string   `json:"target"` // its command line or URL
	Tools   []string `json:"tools,omitzero"`
	Error   string   `json:"error,omitempty"`
}

func rowOf(h *home.Home, e servers.Entry) serverRow {
	target := []string{string(e.Command + e.URL)}
	for _, arg := range e.Args {
		target = append(target, string(arg))
	}
	row := serverRow{Name: e.Name, Enabled: e.On(), Target: h.Secrets.Mask(strings.Join(target, " "))}
	if e.Err != nil {
		row.Error = h.Secrets.Mask(e.Err.Error())
	}
	return row
}

func (r serverRow) status() string {
	switch {
	case r.Error != "":
		return "failed: " + r.Error
	case !r.Enabled:
		return "disabled"
	case r.Tools != nil:
		return "started"
	}
	return "enabled"
}

func (c *cli) mcpListCommand() *cobra.Command {
	var connect bool
	cmd := c.command("list", "List the servers", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		h := a.Home
		entries, err := a.ServerEntries()
		if err != nil {
			return err
		}
		var rows []serverRow
		for _, entry := range entries {
			rows = append(rows, rowOf(h, entry))
		}
		if connect {
			pool := servers.NewPool(h, a.Log, entries, a.Policy.Vet)
			defer pool.Close()
			for _, state := range pool.Start(ctx) {
				row := &rows[slices.IndexFunc(rows, func(r serverRow) bool { return r.Name == state.Name })]
				row.Tools = []string{}
				for _, tool := range state.Tools {
					row.Tools = append(row.Tools, tool.Name)
				}
				if state.Err != nil {
					row.Error = h.Secrets.Mask(state.Err.Error())
				}
			}
		}
		err = printList(c, rows, "There are no servers; add one with steward mcp add.", []string{"NAME", "COMMAND OR URL", "STATUS"},
			func(r serverRow) []string { return []string{r.Name, r.Target, r.status()} })
		if err != nil || c.json {
			return err
		}
		return c.print(nil, func(w io.Writer) {
			for _, row := range rows {
				if len(row.Tools) > 0 {
					fmt.Fprintf(w, "\nTools of %s:\n  %s\n", row.Name, strings.Join(row.Tools, "\n  "))
				}
			}
		})
	})
	cmd.Flags().BoolVar(&connect, "tools", false, "start each server, and list its tools")
	return cmd
}

func (c *cli) mcpAddCommand() *cobra.Command {
	var env, headers, readOnly []string
	var transport, from string
	cmd := plainCommand("add NAME COMMAND|URL [ARGUMENT...]", "Add a server", func(ctx context.Context, args []string) (err error) {
		if from != "" {
			return c.addServersFrom(ctx, from, args)
		}
		config := servers.Config{Transport: home.Scalar(transport), ReadOnlyTools: scalars(readOnly)}
		if config.Env, err = pairs("--env", env, "="); err != nil {
			return err
		}
		if config.Headers, err = pairs("--header", headers, ":"); err != nil {
			return err
		}
		if isURL := strings.HasPrefix(args[1], "http://") || strings.HasPrefix(args[1], "https://"); !isURL {
			words := anchored(args[1:])
			config.Command, config.Args = words[0], words[1:]
		} else if config.URL = home.Scalar(args[1]); len(args) > 2 {
			return usagef("a URL takes no arguments")
		}
		if err := config.Check(); err != nil {
			return usageError{err}
		}
		h, err := c.openHome()
		if err != nil {
			return err
		}
		if err := servers.Add(ctx, h, args[0], config); err != nil {
			return err
		}
		return c.printLine(rowOf(h, servers.Entry{Name: args[0], Config: config}), "Added server %s. Check it with steward doctor.", args[0])
	})
	positional := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if from == "" {
			return positional(cmd, args)
		} else if len(env)+len(headers)+len(readOnly)+len(transport) > 0 {
			return errors.New("--from takes the servers as they are, with no other flag")
		}
		return nil
	}
	cmd.Long = `Add a server to ` + servers.File + `. Put "--" before a command that has flags of its own.

With --from, the arguments are the names of the servers to take; none means all.`
	cmd.Example = `  steward mcp add time -- uvx mcp-server-time --local-timezone Europe/Paris
  steward mcp add wiki https://wiki.example.com/mcp --header 'Authorization: Bearer ${WIKI_TOKEN}'
  steward mcp add --from ~/.cursor/mcp.json wiki time`
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return usagef(`%w; if it belongs to the server's command, put "--" before the command`, err)
	})
	flags := cmd.Flags()
	flags.StringArrayVarP(&env, "env", "e", nil, "give the server a variable, as `NAME=VALUE`; a ${VARIABLE} in it is read at each start")
	flags.StringArrayVarP(&headers, "header", "H", nil, "send this HTTP `header`, written 'Name: value'")
	flags.StringArrayVar(&readOnly, "readonly", nil, "count the tools that match this `glob` as read-only")
	flags.StringVar(&from, "from", "", "take servers from this JSON `file` of Claude Desktop, Claude Code, Cursor or VS Code")
	flags.StringVar(&transport, "transport", "", "the `kind` of connection: stdio, streamablehttp or sse; by default it is detected")
	return cmd
}

// anchored makes the paths on a command line absolute, since the server will
// not start in the current folder.
func anchored(words []string) []home.Scalar {
	out := scalars(words)
	for i, word := range words {
		info, err := os.Stat(word)
		if err != nil {
			continue
		}
		// A bare word is a program or a subcommand, unless it is a file like server.py.
		if word == "." || word == ".." || strings.Contains(word, "/") || i > 0 && !info.IsDir() && filepath.Ext(word) != "" {
			if path, err := filepath.Abs(word); err == nil {
				out[i] = home.Scalar(path)
			}
		}
	}
	return out
}

func scalars(texts []string) []home.Scalar {
	var out []home.Scalar
	for _, text := range texts {
		out = append(out, home.Scalar(text))
	}
	return out
}

func pairs(flag string, texts []string, separator string) (map[string]home.Scalar, error) {
	out := map[string]home.Scalar{}
	for _, text := range texts {
		name, value, ok := strings.Cut(text, separator)
		if !ok || name == "" {
			return nil, usagef("%s takes NAME%sVALUE", flag, separator)
		}
		out[strings.TrimSpace(name)] = home.Scalar(strings.TrimSpace(value))
	}
	return out, nil
}

func (c *cli) restartServer(ctx context.Context, pool *servers.Pool, args []string) error {
	tools, err := pool.Restart(ctx, args[0])
	if err != nil {
		return err
	}
	row := serverRow{Name: args[0], Enabled: true, Tools: []string{}}
	for _, tool := range tools {
		row.Tools = append(row.Tools, tool.Name)
	}
	return c.printLine(row, "Server %s started, and has %s.", row.Name, plural.Of(len(tools), "tool"))
}

func (c *cli) removeServer(ctx context.Context, a *assistant.Assistant, args []string) error {
	err := servers.Remove(ctx, a.Home, args[0])
	if err == nil {
		err = a.Policy.Forget(ctx, args[0]+"__")
	}
	if err != nil {
		return err
	}
	return c.printLine(named{args[0]}, "Removed server %s.", args[0])
}
