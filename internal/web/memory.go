package web

import (
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/memory/chart"
	"github.com/steward/steward/internal/recall"
)

func (s *Server) memoryRoutes(mux *http.ServeMux) {
	s.page(mux, "GET /memory", s.memoryPage)
	s.page(mux, "GET /memory/graph", s.graphPage)
	s.page(mux, "GET /memory/fact", s.factPage)
	s.form(mux, "POST /memory/correct", s.correctFact)
	s.form(mux, "POST /memory/expire", s.expireFact)
	for name, content := range map[string]string{"graph.css": chart.CSS, "graph.js": chart.Script} {
		mux.HandleFunc("GET /static/memory/"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeContent(w, r, name, time.Time{}, strings.NewReader(content))
		})
	}
}

// factPath has the entity in its query, since a key may be anything, such as "..".
func factPath(entity string) string { return "/memory/fact?id=" + url.QueryEscape(entity) }

// formTime reads a field that is a date or a time, or empty.
func formTime(r *http.Request, name string) (time.Time, error) {
	t, err := memory.ParseTime(formText(r, name))
	if err != nil {
		return t, invalid("%s.", err)
	}
	return t, nil
}

// unknownFact makes a 404 of memory's error for a name that it does not have.
func unknownFact(err error) error {
	if errors.Is(err, memory.ErrUnknown) {
		return missing("%s.", err)
	}
	return err
}

// typeOfTurns is the choice of turns in the list of types. No fact's type has a colon.
const typeOfTurns = ":turns"

type memoryView struct {
	Query, Type string
	Past        bool
	Types       []string
	Items       []memoryRow
	Pager       pager
}

type memoryRow struct {
	memory.Item
	State string
}

// stateOf says why a version does not hold, or "" if it does.
func stateOf(it memory.Item, now time.Time) string {
	switch {
	case !it.TxTo.IsZero():
		return "no longer believed"
	case it.ValidFrom.After(now):
		return "not yet true"
	case !it.ValidTo.IsZero() && !it.ValidTo.After(now):
		return "no longer true"
	}
	return ""
}

func (s *Server) memoryPage(r *http.Request) (_ page, err error) {
	ctx, m := r.Context(), s.assistant.Memory
	v := memoryView{Query: formText(r, "q"), Type: r.FormValue("type"), Past: r.FormValue("past") != ""}
	if v.Pager, err = newPager(r, 30); err != nil {
		return page{}, err
	}
	q := recall.Query{Text: v.Query, Type: v.Type, AllTimes: v.Past, Skip: v.Pager.Skip, K: v.Pager.Size + 1}
	if v.Type == typeOfTurns {
		q.Kind, q.Type = memory.KindTurn, ""
	} else if v.Query == "" {
		q.Kind = memory.KindFact // or else the last conversation would fill the page
	}
	items, err := m.Browse(ctx, q)
	if err != nil {
		return page{}, err
	}
	now, err := m.Now(ctx)
	if err != nil {
		return page{}, err
	}
	v.Pager.outOf(q.Skip + len(items))
	for _, it := range items[:min(len(items), v.Pager.Size)] {
		v.Items = append(v.Items, memoryRow{it, stateOf(it, now)})
	}
	v.Types, err = m.Types(ctx)
	return page{Title: "Memory", View: "memory", Data: v}, err
}

func (s *Server) graphPage(r *http.Request) (_ page, err error) {
	var v struct {
		memory.Focus
		Figure template.HTML
	}
	if v.Query = formText(r, "q"); v.Query == "" {
		v.Entity = r.FormValue("id")
	}
	options := chart.Options{Clean: s.clean, Link: factPath}
	if options.TrueAt, err = formTime(r, "true_at"); err != nil {
		return page{}, err
	}
	if options.KnownAt, err = formTime(r, "known_at"); err != nil {
		return page{}, err
	}
	graph, err := s.assistant.Memory.Graph(r.Context(), v.Focus)
	if err == nil && len(graph.Nodes) > 0 {
		v.Figure, err = chart.Figure(graph, options)
	}
	return page{Title: "Memory graph", View: "graph", Section: "memory", Data: v}, unknownFact(err)
}
