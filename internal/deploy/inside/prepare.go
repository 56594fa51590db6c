package inside

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// Program is where Steward is in every container.
const Program = "/usr/local/bin/steward"

const (
	serversFile  = "mcp_servers.yaml"
	commandsFile = "allowed_commands.json"
	planFile     = "features.json" // the plan that was last applied
)

// A Plan is what an instance's features put in the bot's home.
type Plan struct {
	Commands []string  `json:"commands"`
	Sidecars []Sidecar `json:"sidecars"`
}

// A Sidecar is a container next to the assistant's. One with no Port is an MCP server.
type Sidecar struct {
	Name string `json:"name"`
	Port uint16 `json:"port,omitempty"`
}

// Probe fails unless the sidecar answers.
func (s Sidecar) Probe(ctx context.Context) error {
	if s.Port == 0 {
		return probeServer(ctx, net.JoinHostPort(s.Name, BridgePort), os.Getenv(TokenVariable(s.Name)))
	}
	conn, err := dial(ctx, net.JoinHostPort(s.Name, strconv.Itoa(int(s.Port))))
	if err != nil {
		return err
	}
	return conn.Close()
}

// Apply makes the changes from the last plan to this one, and keeps the user's
// own entries. The host leaves this to the container, since any file here may be a link.
func (p Plan) Apply(ctx context.Context, h *home.Home) error {
	var last Plan
	var commands []string
	if err := errors.Join(userfile.ReadJSON(h.Path(planFile), &last), userfile.ReadJSON(h.Path(commandsFile), &commands)); err != nil {
		return err
	}
	if err := p.applyServers(ctx, h, last); err != nil {
		return err
	}
	commands = slices.DeleteFunc(commands, func(c string) bool { return slices.Contains(last.Commands, c) && !slices.Contains(p.Commands, c) })
	for _, c := range p.Commands {
		if !slices.Contains(last.Commands, c) && !slices.Contains(commands, c) {
			commands = append(commands, c)
		}
	}
	if commands != nil {
		if err := writeJSON(h.Path(commandsFile), commands); err != nil {
			return err
		}
	}
	return writeJSON(h.Path(planFile), p)
}

func (p Plan) applyServers(ctx context.Context, h *home.Home, last Plan) error {
	table, err := h.ReadTable(serversFile, "servers")
	if err != nil {
		return err
	}
	listed := func(s Sidecar) bool {
		return slices.ContainsFunc(table.Entries, func(e home.Entry) bool { return e.Name == s.Name })
	}
	for _, s := range last.Sidecars {
		if s.Port == 0 && listed(s) && !slices.Contains(p.Sidecars, s) {
			if err := h.RemoveEntry(ctx, serversFile, "servers", s.Name); err != nil {
				return err
			}
		}
	}
	for _, s := range p.Sidecars {
		if s.Port != 0 || listed(s) {
			continue
		}
		token := TokenVariable(s.Name)
		entry := struct {
			Command string            `yaml:"command"`
			Args    []string          `yaml:"args"`
			Env     map[string]string `yaml:"env"`
		}{Program, []string{"sandbox", "inside", "connect", s.Name}, map[string]string{token: "${" + token + "}"}}
		if err := h.AddEntry(ctx, serversFile, "servers", s.Name, entry); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return userfile.Write(file, append(data, '\n'))
}
