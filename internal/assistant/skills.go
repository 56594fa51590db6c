package assistant

import (
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/skills"
)

// Skills reads the bot's skills afresh, so an edit needs no restart. Whatever
// cannot be loaded is logged as a warning.
func (a *Assistant) Skills() *skills.Shelf {
	installed := plugin.Installed(a.Home)
	for _, problem := range installed.Problems {
		a.Log.Warn("skipping something that is installed", "error", problem)
	}
	return skills.Open(a.Home, a.DB, a.Log, installed.Skills)
}
