// Package policy decides whether a call runs, waits for the user, or is refused.
//
// A [Gate] wraps every tool of a run. Its rules are in decide.go, and those
// for shell commands in command.go and programs.go.
package policy

import (
	"embed"
	"log/slog"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "policy", Files: migrations}

// The levels of autonomy.
const (
	Conservative = "conservative" // only reads run unasked
	Standard     = "standard"     // so does what can be undone
	Trusted      = "trusted"      // so does the rest, until the session holds outside content
)

// Autonomy is the setting for the level.
var Autonomy = home.Setting[string]{
	Name: "STEWARD_AUTONOMY", Default: Standard, Help: "What runs unasked",
	Kind: home.Choice("conservative, standard or trusted", map[string]string{Conservative: Conservative, Standard: Standard, Trusted: Trusted}),
}

// Settings describes this package's settings.
func Settings() []home.Info { return []home.Info{Autonomy.Info()} }

// A Policy is what a home's gates share: grants, known tools and the audit trail.
type Policy struct {
	Home *home.Home
	DB   *store.DB
	Log  *slog.Logger
}
