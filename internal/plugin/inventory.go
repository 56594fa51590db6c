// Package plugin installs skills and Claude Code plugins.
package plugin

import (
	"context"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/skill"
)

// An Inventory is what installed skills and plugins give the assistant.
type Inventory struct {
	Skills   []skill.Skill
	Servers  []Server
	Problems []error
}

// A Server is an MCP server that came with a plugin.
type Server struct {
	Name                string
	Command             string
	Args                []string
	Env                 map[string]string
	Dir, URL, Transport string
	Headers             map[string]string
}

// Installed reads what is installed.
func Installed(*home.Home) Inventory { return Inventory{} }

// Settings describes this package's settings.
func Settings() []home.Info { return nil }

// Tool returns list_plugins.
func Tool(*home.Home) access.Tool {
	return access.Tool{Tool: steward.Func("list_plugins", "List the installed plugins.",
		func(context.Context, struct{}) (string, error) { return "No plugins are installed.", nil }).ReadOnly()}
}
