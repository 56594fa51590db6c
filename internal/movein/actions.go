package movein

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
)

const (
	archiveFile = "event-schedules-archive.jsonl"
	// grace is how late either program still runs a slot on the clock.
	grace = 24 * time.Hour
)

func (m *move) actions(ctx context.Context) error {
	book, survey := &action.Book{Home: m.home}, (&action.Book{Home: m.old}).Survey()
	for _, problem := range survey.Problems {
		m.leave("", problem)
	}
	for _, name := range slices.Sorted(maps.Keys(survey.Sources)) {
		settings := survey.Sources[name]
		var login struct{ Password string }
		if json.Unmarshal(settings, &login) == nil {
			m.home.Secrets.Add(login.Password)
		}
		if err := m.carry(ctx, "event source "+name, settings, func() (bool, error) { return book.AdoptSource(ctx, name, settings) }); err != nil {
			return err
		}
	}

	pasts := map[string]past{}
	for _, w := range survey.Actions {
		if _, read := pasts[w.Name]; !read {
			pasts[w.Name] = m.pastOf(w.Name)
		}
		if err := m.carry(ctx, w.Key(), w.Action, func() (bool, error) {
			notes := len(m.Notes)
			w := m.adapt(w, survey.Sources)
			// The state goes first, or a running daemon would take the action for a new one.
			added, err := book.Adopt(ctx, w, func() error { return m.resume(ctx, w.Action, pasts[w.Name].last) })
			if !added {
				m.Notes = m.Notes[:notes]
			}
			return added, err
		}); err != nil {
			return err
		}
	}
	return m.catchUp(ctx, book, survey.Actions, pasts)
}

// adapt returns an action as it has to be written in order to do here what it did there.
func (m *move) adapt(w action.Written, sources map[string]json.RawMessage) action.Written {
	if kind := string(w.Trigger.Type); w.Enabled && sources[kind] == nil && slices.Contains([]string{"mqtt", "dbus", "file"}, kind) {
		w.Enabled = false
		m.note(w.Key(), "it is disabled, since event_sources lacked %q and so it never fired; see steward actions enable", kind)
	}
	if zone := w.Trigger.Timezone; zone != "" {
		m.note(w.Key(), "its times are now those of %s; ai-assist ignored that key, and went by the machine's zone", zone)
	}
	if w.Kind() == action.Workflow {
		switch path, name := m.locate(w.Prompt); {
		case m.scripts[name]:
			w.Prompt = m.real.Path(name)
		case !exists(path):
			m.note(w.Key(), "its script %s was not found", w.Prompt)
		case name != "":
			w.Prompt = path
			m.note(w.Key(), "it still runs the script in ai-assist's folder")
		}
	}
	return w
}

// A run is a line of an action's history.
type run struct {
	Time    localTime `json:"timestamp"`
	Success bool      `json:"success"`
	Error   string    `json:"error"`

	line line
}

func stateName(action string) string {
	return "action_" + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || r == '-' {
			return r
		}
		return '_'
	}, action)
}

// A past is what ai-assist remembers of the actions with one name.
type past struct {
	runs []run
	last time.Time // zero if there was none
}

// pastOf goes by the state and by the history, as either may be damaged.
func (m *move) pastOf(action string) past {
	var state struct {
		LastCheck localTime `json:"last_check"`
	}
	if err := userfile.ReadJSON(m.old.Path("state", stateName(action)+".json"), &state); err != nil {
		m.leave("the last run of "+action, err)
	}
	p := past{last: state.LastCheck.Time}
	for l, r := range lines[run](m, filepath.Join("state", "history", stateName(action)+".jsonl")) {
		if r.line = l; r.Time.IsZero() {
			m.leave(l.place, errNoTime)
		} else {
			p.runs, p.last = append(p.runs, r), later(p.last, r.Time.Time)
		}
	}
	return p
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// resume moves an action's next slot past its last run in ai-assist. It never moves one back.
func (m *move) resume(ctx context.Context, a action.Action, last time.Time) error {
	for book := (agenda.Agenda{DB: m.db}); ; {
		state, err := book.State(ctx, a.Key())
		if err != nil || !advance(&state, a, last, time.Now()) {
			return err
		}
		if err := book.Commit(ctx, state); !errors.Is(err, agenda.ErrOvertaken) {
			return err
		}
	}
}

// advance says whether it has changed the state.
func advance(state *agenda.State, a action.Action, last, now time.Time) bool {
	t := a.Trigger
	if !t.Timed() || a.Finished() || state.Run != "" || state.Over != "" {
		return false
	}
	if t.Type == trigger.Once {
		// Those that share a name share a state, but any that was due by then has had its run.
		switch due, _ := t.First(now); {
		case !last.Before(due):
			state.Over = "completed"
		case now.Sub(due) > grace:
			state.Over = "expired"
		default:
			return false
		}
		state.Due = nil
	} else {
		if !last.After(state.Ended) {
			return false
		}
		from := last
		if t.Fixed() {
			from = later(last, now.Add(-grace)) // older slots would only raise an alert
		}
		if due, ok := t.Next(from); state.Trigger != t.Fingerprint() || state.Due == nil || due.After(state.Due.Time) {
			state.SetDue(due, ok)
		}
		state.Ended = last
	}
	state.Active, state.Trigger = a.Enabled, t.Fingerprint()
	return true
}

// catchUp takes over the runs of the actions that the home now has, also those since an earlier import.
func (m *move) catchUp(ctx context.Context, book *action.Book, actions []action.Written, pasts map[string]past) error {
	m.begin("action runs")
	file, err := book.Load()
	if err != nil {
		m.leave("", err)
		return nil
	}
	var rows []row
	for _, w := range actions {
		i := slices.IndexFunc(file.Actions, copyOf(w))
		if i < 0 {
			continue
		}
		if err := m.resume(ctx, file.Actions[i], pasts[w.Name].last); err != nil {
			return err
		}
		if w.Trigger.Type == trigger.Once {
			continue // its name does not say which runs are its own
		}
		for _, r := range pasts[w.Name].runs {
			f := agenda.Firing{ID: store.NewID(), Action: w.Key(), Cause: program, Slot: store.Time{Time: r.Time.Time}, Status: string(session.Done)}
			if !r.Success {
				f.Status, f.Result, f.Outside = string(session.Failed), clip.To(m.clean(cmp.Or(r.Error, "it failed")), 2000), true
			}
			rows = append(rows, row{mark: m.markOf(w.Name+r.line.id, nil), item: r.line.place, put: func(tx *sql.Tx) error { return f.Backdate(ctx, tx) }})
		}
	}
	return m.carryRows(ctx, rows)
}

// copyOf allows for a script that has moved.
func copyOf(w action.Written) func(action.Action) bool {
	return func(a action.Action) bool {
		return a.Key() == w.Key() && a.Trigger.Fingerprint() == w.Trigger.Fingerprint() && filepath.Base(a.Prompt) == filepath.Base(w.Prompt)
	}
}

func (m *move) archive(ctx context.Context) error {
	var over []action.Written
	for l := range lines[struct{}](m, archiveFile) {
		if w, err := action.ParseWritten(l.text); err != nil {
			m.leave(l.place, err)
		} else {
			over = append(over, w)
		}
	}
	if len(over) == 0 {
		return nil
	}
	book := &action.Book{Home: m.home}
	added, err := book.AdoptArchive(ctx, over)
	if err == nil {
		m.part().Imported, m.part().Already = added, len(over)-added
		err = retire(ctx, book, over)
	}
	if err != nil {
		m.leave(archiveFile, err)
	}
	return context.Cause(ctx)
}

// retire archives the one-time actions that an earlier import brought, and that ai-assist has run since.
func retire(ctx context.Context, book *action.Book, over []action.Written) error {
	file, err := book.Load()
	if err != nil {
		return err
	}
	var done []action.Archived
	for _, w := range over {
		if slices.ContainsFunc(file.Actions, copyOf(w)) {
			done = append(done, action.Archived{Key: w.Key(), Reason: "completed"})
		}
	}
	_, err = book.Archive(ctx, time.Now(), done)
	return err
}
