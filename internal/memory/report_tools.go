package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/recall"
)

const day = 24 * time.Hour

func (t toolset) reportTools() []access.Tool {
	return []access.Tool{
		readTool("kg_recent_changes", "What changed in memory lately: facts newly learned, updated, corrected or forgotten in the last hours.", t.changes),
		readTool("kg_late_discoveries", "Facts that were learned late, long after they became true: what was missed or found out with a delay.", t.late),
		readTool("kg_discovery_lag_stats", "How long it takes to find out about facts of a type: the average, median and longest discovery lag.", t.lag),
		readTool("kg_entity_context", "A remembered fact with everything related to it: its links and neighbours in the knowledge graph.", t.neighbourhood),
		readTool("get_kg_entity", "Look up one fact in memory by its id or key, with its history: earlier versions, when they changed and their source.", t.history),
		readTool("kg_snapshot", "Memory as of a past date: what was known or believed then, or what was true at that time.", t.snapshot),
		readTool("kg_knowledge_health", "The health of memory: which facts are most used, never used or stale, to clean up.", t.health),
		readTool("search_knowledge_graph", "List or search the knowledge graph's entities of one type, such as saved tool results or tickets.", t.searchType),
		readTool("kg_stats", "Memory statistics: how many facts of each type, links and conversations are remembered.", t.stats),
		readTool("get_kg_stats", "The same as kg_stats.", t.stats),
	}
}

type changesArgs struct {
	Hours float64 `json:"hours,omitempty" jsonschema:"default 1"`
	Type  string  `json:"entity_type,omitempty"`
}

func (t toolset) changes(ctx context.Context, in changesArgs) (string, error) {
	changes, err := t.Changes(ctx, anyType(in.Type), ago(cmp.Or(in.Hours, 1), time.Hour))
	if err != nil {
		return "", err
	}
	var p page
	for _, c := range changes {
		p.add(stamp(c.At)+" "+c.What+": ", c.Fact)
	}
	return t.deliver(ctx, p)
}

type lateArgs struct {
	Minutes float64 `json:"min_delay_minutes,omitempty" jsonschema:"default 30"`
	Type    string  `json:"entity_type,omitempty"`
}

func (t toolset) late(ctx context.Context, in lateArgs) (string, error) {
	facts, err := t.Late(ctx, anyType(in.Type), time.Time{}, Span(cmp.Or(in.Minutes, 30), time.Minute))
	if err != nil {
		return "", err
	}
	var p page
	for _, fact := range facts {
		p.add(Roughly(fact.Lag())+" late: ", fact)
	}
	return t.deliver(ctx, p)
}

type lagArgs struct {
	Type string  `json:"entity_type"`
	Days float64 `json:"days,omitempty" jsonschema:"of facts learnt in the last days; default 7"`
}

func (t toolset) lag(ctx context.Context, in lagArgs) (string, error) {
	facts, err := t.Late(ctx, anyType(in.Type), ago(cmp.Or(in.Days, 7), day), 0)
	if err != nil || len(facts) == 0 {
		return "No such facts were learnt in that time.", err
	}
	n := len(facts)
	var mean time.Duration
	for _, fact := range facts {
		mean += fact.Lag() / time.Duration(n) // the sum could overflow
	}
	median := facts[(n-1)/2].Lag()/2 + facts[n/2].Lag()/2
	return fmt.Sprintf("Facts: %d. Lag: shortest %s, median %s, mean %s, longest %s.",
		n, Roughly(facts[n-1].Lag()), Roughly(median), Roughly(mean), Roughly(facts[0].Lag())), nil
}

type entityArgs struct {
	Entity string `json:"entity_id" jsonschema:"type:key, or the key"`
}

func (t toolset) neighbourhood(ctx context.Context, in entityArgs) (string, error) {
	e, err := t.Entity(ctx, in.Entity)
	if err != nil {
		return "", err
	}
	t.countUses(ctx, []Item{e.Fact})
	var p page
	if !e.Current {
		p.say("It is not current. Its last version:")
	}
	p.add("", e.Fact)
	p.say("Links: %d", len(e.Linked))
	for _, other := range e.Linked {
		p.add(fmt.Sprintf("[%s %s %s] ", other.From, other.Relation, other.To), other)
	}
	return t.deliver(ctx, p)
}

func (t toolset) history(ctx context.Context, in entityArgs) (string, error) {
	versions, err := t.History(ctx, in.Entity)
	if err != nil {
		return "", err
	}
	var p page
	for _, v := range slices.Backward(versions) {
		if v.Data != "" {
			v.Text += "\n" + v.Data
		}
		p.add("", v)
	}
	return t.deliver(ctx, p)
}

type snapshotArgs struct {
	Time  string `json:"time" jsonschema:"a date or an RFC 3339 time"`
	Mode  string `json:"mode,omitempty" jsonschema:"known_at (default) for what was believed then; valid_at for what is now believed to have been true then"`
	Type  string `json:"entity_type,omitempty"`
	Limit uint16 `json:"limit,omitempty" jsonschema:"default 50"`
}

func (t toolset) snapshot(ctx context.Context, in snapshotArgs) (string, error) {
	at, err := ParseTime(in.Time)
	if err != nil {
		return "", err
	}
	f := Filter{Type: anyType(in.Type), ValidAt: at, Limit: int(cmp.Or(in.Limit, 50))}
	switch in.Mode {
	case "", "known_at":
		f.KnownAt = at
	case "valid_at":
	default:
		return "", errors.New("mode must be known_at or valid_at")
	}
	facts, err := t.List(ctx, f)
	if err != nil {
		return "", err
	}
	return t.show(ctx, facts)
}

type healthArgs struct {
	Top       uint16  `json:"top_n,omitempty" jsonschema:"default 10"`
	StaleDays float64 `json:"stale_days,omitempty" jsonschema:"default 7"`
}

func (t toolset) health(ctx context.Context, in healthArgs) (string, error) {
	h, err := t.Health(ctx, int(cmp.Or(in.Top, 10)), Span(cmp.Or(in.StaleDays, 7), day))
	if err != nil {
		return "", err
	}
	var p page
	p.say("Facts: %d. Never used: %d. Stale: %d.", h.Facts, h.Unused, h.Stale)
	for _, u := range h.MostUsed {
		p.add(fmt.Sprintf("uses %d: ", u.Uses), u.Fact)
	}
	for _, u := range h.OldestUnused {
		p.add("never used: ", u.Fact)
	}
	for _, u := range h.Stalest {
		p.add("not used since "+stamp(u.LastUsed)+": ", u.Fact)
	}
	return t.deliver(ctx, p)
}

type searchTypeArgs struct {
	Type  string  `json:"entity_type"`
	Text  string  `json:"search_text,omitempty"`
	Hours float64 `json:"time_range_hours,omitempty" jsonschema:"only what was learnt in the last hours"`
	Limit uint16  `json:"limit,omitempty" jsonschema:"default 20, at most 100"`
}

func (t toolset) searchType(ctx context.Context, in searchTypeArgs) (string, error) {
	q := recall.Query{Text: strings.TrimSpace(in.Text), K: min(int(cmp.Or(in.Limit, 20)), maxResults)}
	if in.Hours > 0 {
		q.Since = ago(in.Hours, time.Hour)
	}
	return t.find(ctx, ofEntityType(q, in.Type), nil)
}

func (t toolset) stats(ctx context.Context, _ struct{}) (string, error) {
	stats, err := t.Stats(ctx)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(stats)
	return string(text), err
}
