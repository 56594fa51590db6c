package assistant

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/schedule"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/tracing"
	"github.com/steward/steward/internal/undo"
	"github.com/steward/steward/internal/usage"
	"github.com/steward/steward/internal/websearch"
)

var (
	maxTurns = home.Setting[int]{
		Name: "STEWARD_MAX_TURNS", Default: "100", Kind: home.Positive, Help: "Replies in a run before the model is told to wrap up",
	}
	queryTimeout = home.Setting[time.Duration]{
		Name: "STEWARD_QUERY_TIMEOUT", Default: "600", Kind: home.Seconds, Help: "Seconds before a run's last turn; 0 for no limit",
	}
	repeatableTools = home.Setting[[]string]{
		Name: "STEWARD_REPEATABLE_TOOLS", Kind: home.List, Help: "Globs for tools that may be called again and again",
	}
)

// Settings describes every setting.
func Settings() []home.Info {
	own := []home.Info{maxTurns.Info(), queryTimeout.Info(), repeatableTools.Info(), ContextLevel.Info()}
	return slices.Concat(models.Settings(), own, policy.Settings(), usage.Settings(), servers.Settings(), report.Settings(), websearch.Settings(),
		skills.Settings(), plugin.Settings(), memory.Settings(), embedding.Settings(), compact.Settings(), goal.Settings(), []home.Info{DatabaseURL.Info(), fleet.MachineName.Info()}, daemonSettings(), notify.Settings(), tracing.Settings(), home.Settings())
}

// An Assistant is one bot, open for work. It is safe for concurrent use.
type Assistant struct {
	Home     *home.Home
	Log      *slog.Logger
	DB       *store.DB
	Sessions *session.Store
	Fleet    fleet.Roster
	Models   *models.Models
	Usage    *usage.Ledger
	Policy   *policy.Policy
	Changes  undo.Journal
	Memory   *memory.Memory
	Goals    *goal.Store
	Outbox   *notify.Outbox
	Actions  *action.Book
	Schedule *schedule.Scheduler

	tracer *tracing.Tracer // nil while tracing is off

	mu        sync.Mutex
	pool      *servers.Pool
	warmth    context.Context // nil unless the servers are kept warm
	variables awl.Vars        // the last good ones

	live    live
	board   board
	tending atomic.Bool // see [Assistant.Tend]
}

// Open opens a home's database. It starts no server and sends no request.
func Open(ctx context.Context, h *home.Home, log *slog.Logger) (*Assistant, error) {
	if err := CheckWhole(h); err != nil {
		return nil, err
	}
	catalogue, err := models.New(h, log)
	if err != nil {
		return nil, err
	}
	db, err := OpenDatabase(ctx, h)
	if err != nil {
		return nil, err
	}
	here, err := fleet.Here(h, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	rules := &policy.Policy{Home: h, DB: db, Log: log}
	a := &Assistant{
		Home: h, Log: log, DB: db, Models: catalogue,
		Sessions: &session.Store{DB: db, Here: here, Log: log, Closed: rules.Interrupted},
		Fleet:    fleet.Roster{DB: db, Here: here, Log: log},
		Usage:    &usage.Ledger{DB: db, Prices: catalogue},
		Policy:   rules,
		Goals:    &goal.Store{Home: h, DB: db},
		Changes:  undo.Journal{DB: db, Here: here, Displaced: h.Path("displaced")},
		Memory:   &memory.Memory{Home: h, DB: db, Index: recall.New(h, db, log)},
		Outbox:   &notify.Outbox{Home: h, DB: db, Log: log},
		Actions:  &action.Book{Home: h},
	}
	a.tracer = tracing.Open(h, log)
	catalogue.Trace = a.tracer.Model
	a.Schedule = &schedule.Scheduler{Book: a.Actions, Agenda: agenda.Agenda{DB: db, Machine: here.Name}, Sessions: a.Sessions, Outbox: a.Outbox, Log: log, Host: actor{a}}
	return a, nil
}

// Servers returns the MCP servers. Their file is read on first use, so that a
// fault in it stops only the commands that need them.
func (a *Assistant) Servers() (*servers.Pool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pool == nil {
		entries, err := a.ServerEntries()
		if err != nil {
			return nil, err
		}
		a.openPool(entries)
	}
	return a.pool, nil
}

// ServerEntries lists the user's servers, and then those that plugins bring.
func (a *Assistant) ServerEntries() ([]servers.Entry, error) {
	entries, err := servers.Load(a.Home, a.Log)
	scalars := func(texts map[string]string) map[string]home.Scalar {
		out := map[string]home.Scalar{}
		for name, text := range texts {
			out[name] = home.Scalar(text)
		}
		return out
	}
	for _, s := range a.installed().Servers {
		if slices.ContainsFunc(entries, func(e servers.Entry) bool { return e.Name == s.Name }) {
			continue // the user's own entry wins, which is the way to adjust or disable one
		}
		entry := servers.Entry{Name: s.Name, Expanded: true, Config: servers.Config{
			Command: home.Scalar(s.Command), Dir: home.Scalar(s.Dir), URL: home.Scalar(s.URL), Transport: home.Scalar(s.Transport),
			Env: scalars(s.Env), Headers: scalars(s.Headers),
		}}
		for _, arg := range s.Args {
			entry.Args = append(entry.Args, home.Scalar(arg))
		}
		entry.Err = entry.Check()
		entry.NoticeSecrets(a.Home)
		entries = append(entries, entry)
	}
	return entries, err
}

// ReportFiles returns the reports that are written for the user, as opposed to those on runs.
func (a *Assistant) ReportFiles() *report.Store { return &report.Store{Home: a.Home, DB: a.DB} }

// Close stops the servers and closes the database.
func (a *Assistant) Close() error {
	defer a.tracer.Close()
	if a.pool != nil {
		a.pool.Close()
	}
	return errors.Join(a.Memory.Index.Close(), a.DB.Close())
}
