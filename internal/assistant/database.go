package assistant

import (
	"cmp"
	"context"

	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/undo"
	"github.com/steward/steward/internal/usage"
)

// DatabaseURL is the setting that moves the store to PostgreSQL.
var DatabaseURL = home.Setting[string]{
	Name: "STEWARD_DATABASE_URL", Help: "A PostgreSQL database to use instead of state.db",
	Kind: home.Kind[string]{Want: "a URL such as postgres://USER:PASSWORD@HOST/DATABASE", Parse: func(text string) (string, bool) {
		return text, store.IsURL(text)
	}},
}

// Schemas lists the tables of every feature.
func Schemas() []store.Schema {
	return []store.Schema{
		session.Schema, usage.Schema, policy.Schema, undo.Schema, report.Schema, skills.Schema, recall.Schema, memory.Schema, goal.Schema,
		notify.Schema, agenda.Schema, fleet.Schema,
	}
}

// OpenDatabase opens the database that a home's settings name. Before it is upgraded, a copy goes to the home's snapshots/.
func OpenDatabase(ctx context.Context, h *home.Home) (*store.DB, error) {
	url, err := DatabaseURL.Get(h)
	if err != nil {
		return nil, err
	}
	return store.Options{Schemas: Schemas(), Complete: true, Snapshots: h.Path("snapshots")}.Open(ctx, cmp.Or(url, h.Path("state.db")))
}
