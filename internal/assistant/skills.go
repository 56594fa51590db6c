package assistant

import (
	"reflect"
	"slices"

	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/skills"
)

const skillsSource = "skills"

// Skills reads the bot's skills afresh. One whose file has broken keeps its
// last good version. Whatever cannot be loaded is logged as a warning, once.
func (a *Assistant) Skills() *skills.Shelf {
	shelf, _, problems := a.readSkills()
	for _, problem := range a.live.unreported(skillsSource, problems) {
		a.Log.Warn("a skill or plugin was not read", "error", problem)
	}
	return shelf
}

func (a *Assistant) readSkills() (shelf *skills.Shelf, changed bool, problems []error) {
	installed := a.installed()
	a.live.mu.Lock()
	defer a.live.mu.Unlock()
	shelf, problems = skills.Open(a.Home, a.DB, a.Log, installed.Skills)
	problems = slices.Concat(installed.Problems, problems)
	if earlier := a.live.shelf; earlier != nil {
		shelf = shelf.WithLastGood(earlier, problems)
		changed = !reflect.DeepEqual(shelf.List(), earlier.List())
	}
	a.live.shelf = shelf
	return shelf, changed, problems
}

// installed returns the installed skills and plugins: the last good ones, while their records are broken.
func (a *Assistant) installed() plugin.Inventory {
	a.live.mu.Lock()
	defer a.live.mu.Unlock()
	a.live.inventory = a.live.inventory.Reread(a.Home)
	return a.live.inventory
}
