package movein

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/usage"
)

func (m *move) notifications(ctx context.Context) error {
	type notification struct {
		Time    localTime    `json:"timestamp"`
		Level   notify.Level `json:"level"`
		Title   string       `json:"title"`
		Message string       `json:"message"`
		Action  string       `json:"action_id"`
	}
	outbox := &notify.Outbox{Home: m.home, DB: m.db, Log: m.log}
	var rows []row
	for _, name := range []string{"notifications.log", "notifications.jsonl"} {
		for l, old := range lines[notification](m, name) {
			if old.Time.IsZero() {
				m.leave(l.place, errNoTime)
				continue
			}
			n := notify.Notification{
				Time: old.Time.Time, Level: old.Level, Title: old.Title, Message: old.Message, Action: old.Action,
				Channels: []string{notify.File}, Outside: true, // ai-assist does not say what a run had read
			}
			rows = append(rows, row{mark: m.markOf(l.id, nil), item: l.place, put: func(tx *sql.Tx) error { return outbox.Adopt(ctx, tx, n) }})
		}
	}
	return m.carryRows(ctx, rows)
}

// A trace is one query, without its texts.
type trace struct {
	Time   localTime `json:"timestamp"`
	Model  string    `json:"model"`
	Input  int       `json:"total_input_tokens"`
	Output int       `json:"total_output_tokens"`
	Cost   float64   `json:"total_cost_usd"`
	Turns  []struct {
		Input      int `json:"input_tokens"`
		Output     int `json:"output_tokens"`
		CacheWrite int `json:"cache_creation_input_tokens"`
		CacheRead  int `json:"cache_read_input_tokens"`
	} `json:"token_usage"`
}

func (m *move) costs(ctx context.Context) error {
	prices, err := models.New(m.home, m.log)
	if err != nil {
		return err
	}
	var rows []row
	for l, t := range lines[trace](m, "traces/query_traces.jsonl") {
		spent, err := t.spent(cmp.Or(m.provider(), "anthropic/")+m.clean(undecorated(t.Model)), prices)
		if err != nil {
			m.leave(l.place, err)
			continue
		}
		rows = append(rows, row{mark: m.markOf(l.id, nil), item: l.place, put: func(tx *sql.Tx) error { return usage.Adopt(ctx, tx, spent) }})
	}
	return m.carryRows(ctx, rows)
}

// undecorated returns a model's name without its effort.
func undecorated(model string) string {
	for _, effort := range []string{":low", ":medium", ":high", ":xhigh", ":max", ":no"} {
		model = strings.TrimSuffix(model, effort)
	}
	return cmp.Or(model, "unknown")
}

// spent trusts ai-assist's own sum only where there is nothing to work it out from.
func (t trace) spent(model string, prices usage.Pricer) (usage.Past, error) {
	if t.Time.IsZero() {
		return usage.Past{}, errNoTime
	}
	p := usage.Past{Time: t.Time.Time, Purpose: program, Model: model}
	for _, turn := range t.Turns {
		p.Requests = append(p.Requests, steward.Usage{Input: turn.Input, Output: turn.Output, CacheRead: turn.CacheRead, CacheWrite: turn.CacheWrite})
	}
	if _, priced := prices.Cost(model, steward.Usage{}); !priced || len(t.Turns) == 0 {
		p.Billed = t.Cost
	}
	if len(t.Turns) == 0 && (t.Input != 0 || t.Output != 0 || t.Cost > 0) {
		p.Requests = []steward.Usage{{Input: t.Input, Output: t.Output}}
	}
	for _, u := range p.Requests {
		const most = 1 << 31 // so that no sum overflows
		if min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 || max(u.Input, u.Output, u.CacheRead, u.CacheWrite) >= most {
			return usage.Past{}, errors.New("it is damaged: a count of tokens is out of range")
		}
	}
	return p, nil
}
