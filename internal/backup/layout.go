package backup

import (
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/servers"
)

// The parts of an archive, in their order.
const (
	manifestName  = "manifest.json"
	homePrefix    = "home/"
	reportsPrefix = "reports/"
	databaseName  = "state.db"
)

const (
	workName    = ".backup"
	draftPrefix = ".steward-"
)

// A class says what becomes of a file of the home. What has no other is
// ordinary, so that a new feature's files cannot be forgotten.
type class int

const (
	ordinary class = iota
	local          // never in an archive, and never touched by a restore
	secret         // in an archive only on request
	mixed          // settings, with perhaps some secrets among them
)

// classOf takes a path within the home. It ignores letter case, as some disks do.
func classOf(name string) class {
	name = strings.ToLower(name)
	top, _, _ := strings.Cut(name, "/")
	is := func(name string, patterns ...string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			ok, _ := path.Match(pattern, name) // they are all valid
			return ok
		})
	}
	switch base := path.Base(name); {
	case is(top, "logs", "cache", "locks", "snapshots", "state.db*", "queue.db*", "serve.json", "*.lock", ".git",
		workName, assistant.Restoring, draftPrefix+"*", "steward-*.tar.gz"):
		return local
	case is(name, home.EnvFile, servers.File, action.BookFile):
		return mixed
	case top == "installed", is(base, "*.example", "*.sample"):
		return ordinary
	// Servers keep what they like in mcp/, and editors leave copies of the mixed files.
	case is(top, "logins", home.TokenFile, home.MCPTokenFile, "mcp", "*"+servers.File+"*", "*"+action.BookFile+"*"), is(base, ".env", ".env[.~]*", "*.key", "*key.pem"):
		return secret
	}
	return ordinary
}

// copyOf returns the folder of the installed skill or plugin that an archive's entry is part of, or "".
func copyOf(name string) string {
	const depth = 4 // home/installed/SHELF/COPY
	parts := strings.SplitN(name, "/", depth+1)
	if len(parts) <= depth || !strings.HasPrefix(name, homePrefix+"installed/") {
		return ""
	}
	return strings.Join(parts[:depth], "/") + "/"
}
