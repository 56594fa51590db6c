package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/memory"
)

// The bounds of a [beliefGrid], and of a fact's list of links.
const (
	maxBeliefs = 8
	maxPeriods = 8
	maxLinked  = 20
)

var byUser = memory.Source{Kind: memory.FromUser}

type factView struct {
	Fact      memoryRow
	Linked    []memory.Item
	MoreLinks bool
	Grid      beliefGrid
	Versions  []memoryRow
	Pager     pager
}

func (s *Server) factPage(r *http.Request) (page, error) {
	ctx, m := r.Context(), s.assistant.Memory
	entity, err := m.EntityWithin(ctx, r.FormValue("id"), maxLinked+1)
	if err != nil {
		return page{}, unknownFact(err)
	}
	history, err := m.History(ctx, entity.Fact.Entity())
	if err != nil {
		return page{}, unknownFact(err)
	}
	now, err := m.Now(ctx)
	if err != nil {
		return page{}, err
	}
	v := factView{
		Fact:   memoryRow{entity.Fact, stateOf(entity.Fact, now)},
		Linked: entity.Linked[:min(len(entity.Linked), maxLinked)], MoreLinks: len(entity.Linked) > maxLinked,
		Grid: newBeliefGrid(memory.Beliefs(history, maxBeliefs+1), now),
	}
	if v.Pager, err = newPager(r, 20); err != nil {
		return page{}, err
	}
	slices.Reverse(history)
	for _, it := range pageOf(&v.Pager, history) {
		v.Versions = append(v.Versions, memoryRow{it, stateOf(it, now)})
	}
	return page{Title: entity.Fact.Key, View: "fact", Section: "memory", Data: v}, nil
}

// A beliefGrid shows both kinds of time at once. Each row is what was believed
// from one change on, and each column a period in the world.
type beliefGrid struct {
	Periods []gridPeriod
	Rows    []gridRow
	Cut     bool // earlier rows or columns are left out
}

type gridPeriod struct {
	From    string
	Present bool
}

type gridRow struct {
	Since string
	Cells []gridCell
}

// A gridCell is a version, or a gap if its ID is empty.
type gridCell struct {
	memory.Item
	Columns int
	Hue     int // the same for the same text
}

func newBeliefGrid(beliefs []memory.Belief, now time.Time) beliefGrid {
	stamp := func(t time.Time) string { return strings.TrimSuffix(t.Local().Format("2006-01-02 15:04"), " 00:00") }
	var starts []time.Time
	shown := beliefs[:min(len(beliefs), maxBeliefs)]
	for _, b := range shown {
		for _, v := range b.Timeline {
			starts = append(starts, v.ValidFrom, cmp.Or(v.ValidTo, v.ValidFrom))
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	starts = slices.CompactFunc(starts, time.Time.Equal)
	g := beliefGrid{Cut: len(beliefs) > maxBeliefs || len(starts) > maxPeriods}
	starts = starts[max(0, len(starts)-maxPeriods):]
	for i, from := range starts {
		present := !from.After(now) && (i == len(starts)-1 || starts[i+1].After(now))
		g.Periods = append(g.Periods, gridPeriod{stamp(from), present})
	}

	const hues = 4 // in fact.css
	hue := map[string]int{}
	for _, b := range slices.Backward(shown) { // from the oldest, so that news changes no colour
		row := gridRow{Since: stamp(b.Since)}
		for _, from := range starts {
			v, _ := b.At(from)
			if last := len(row.Cells) - 1; last >= 0 && row.Cells[last].ID == v.ID {
				row.Cells[last].Columns++
				continue
			}
			if _, seen := hue[v.Text]; !seen && v.ID != "" {
				hue[v.Text] = len(hue) % hues
			}
			row.Cells = append(row.Cells, gridCell{v, 1, hue[v.Text]})
		}
		g.Rows = slices.Insert(g.Rows, 0, row)
	}
	return g
}

func (s *Server) correctFact(r *http.Request) (result, error) {
	since, err := formTime(r, "since")
	if err != nil {
		return result{}, err
	}
	if r.FormValue("how") == "wrong" {
		since = time.Time{}
	} else if since.IsZero() {
		if since, err = s.assistant.Memory.Now(r.Context()); err != nil {
			return result{}, err
		}
	}
	fact, err := s.assistant.Memory.Correct(r.Context(), r.FormValue("version"), formText(r, "text"), since, byUser)
	return result{Notice: "Saved, as true " + fact.Validity() + ".", Next: factPath(fact.Entity())}, err
}

func (s *Server) expireFact(r *http.Request) (result, error) {
	end, field, notice := s.assistant.Memory.Expire, "at", "Expired. It stays in the history."
	if r.FormValue("how") == "retract" {
		end, field, notice = s.assistant.Memory.Retract, "from", "Retracted. It stays in the history."
	}
	at, err := formTime(r, field)
	if err != nil {
		return result{}, err
	}
	entity, err := end(r.Context(), r.FormValue("id"), at, byUser)
	return result{Notice: notice, Next: factPath(entity)}, unknownFact(err)
}
