// Package chart draws a [memory.Graph], with a control for each kind of time.
//
// Every version is in the picture, and the controls only hide those that do not
// hold. So nothing moves as time does, and the picture needs no server.
// [Figure] is for a page that also loads [CSS] and [Script]; [Page] is a whole document.
package chart

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the template, the style sheets and the script
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/steward/steward/internal/memory"
)

var (
	// CSS styles a figure, in the colours of the page's custom properties.
	//go:embed chart.css
	CSS string
	// Script is the module that works a figure's controls.
	//go:embed chart.js
	Script string

	//go:embed page.css
	pageCSS string
	//go:embed chart.html
	source string
)

var templates = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(source)) })

// Options say how to draw a graph.
type Options struct {
	TrueAt, KnownAt time.Time                  // where the controls start; zero is now
	Clean           func(text string) string   // is given all that is shown, to mask secrets
	Link            func(entity string) string // where a card leads; nil for nowhere
}

// Figure draws a graph that has at least one node. Inside a form, the controls
// are its fields true_at and known_at.
func Figure(g memory.Graph, o Options) (template.HTML, error) {
	html, err := execute("figure", newFigure(g, o))
	return template.HTML(html), err // html/template made it
}

// Page draws a graph as a document that loads nothing.
func Page(title string, g memory.Graph, o Options) (string, error) {
	page := struct {
		Title, Written, Policy string
		Style                  template.CSS
		Script                 template.JS
		Figure                 *figure
	}{Title: o.Clean(title), Written: g.Now.Local().Format("2 Jan 2006, 15:04 MST"), Style: template.CSS(pageCSS + CSS), Script: template.JS(Script)} // our own files
	page.Policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s", hashSource(pageCSS+CSS), hashSource(Script))
	if len(g.Nodes) > 0 {
		page.Figure = newFigure(g, o)
	}
	return execute("page", page)
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func execute(name string, data any) (string, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, data)
	return out.String(), err
}

// A figure is the dot of the template.
type figure struct {
	Size, Card  point
	True, Known *clock
	Cards       []card
	Arrows      []arrow
	Types       []string // in the order of their colours
	Partial     bool
}

type card struct {
	point            // the top left corner
	Entity, Key, URL string
	Hue              int
	Focused          bool
	Versions         []version
}

type arrow struct {
	From, Relation, To string
	Ends               string // the numbers of its cards
	Path               curve
	Label              string
	At                 point
	Versions           []version
}

type version struct {
	Text, Validity, Belief, Source string
	True, Known                    span
	Holds                          bool
}

const (
	hues     = 6 // in chart.css
	maxText  = 300
	maxLabel = 18
)

func newFigure(g memory.Graph, o Options) *figure {
	f := &figure{Card: point{cardWidth, cardHeight}, Partial: g.Partial}
	f.setClocks(g, o)

	number := map[string]int{}
	for i, node := range g.Nodes {
		number[node.Entity] = i
		f.Types = append(f.Types, o.Clean(node.Versions[0].Type))
	}
	slices.Sort(f.Types)
	f.Types = slices.Compact(f.Types)
	links := group(g.Links)
	pairs := make([]pair, len(links))
	for i, versions := range links {
		pairs[i] = pair{number[versions[0].From], number[versions[0].To]}
	}

	centres := arrange(len(g.Nodes), pairs)
	for i, node := range g.Nodes {
		fact, corner := node.Versions[0], point{centres[i].X - cardWidth/2, centres[i].Y - cardHeight/2}
		c := card{
			point: corner, Entity: o.Clean(node.Entity), Key: o.Clean(fact.Key), Focused: node.Focused,
			Hue: f.Hue(slices.Index(f.Types, o.Clean(fact.Type))), Versions: f.versions(node.Versions, o),
		}
		if o.Link != nil {
			c.URL = o.Link(node.Entity)
		}
		f.Cards = append(f.Cards, c)
		f.Size = point{max(f.Size.X, corner.X+cardWidth+margin), max(f.Size.Y, corner.Y+cardHeight+margin)}
	}

	r := router{cards: centres, size: f.Size}
	for i, p := range pairs {
		link := links[i][0]
		a := arrow{From: o.Clean(link.From), Relation: o.Clean(link.Relation), To: o.Clean(link.To), Ends: fmt.Sprint(p.from, " ", p.to), Versions: f.versions(links[i], o)}
		a.Label = ansi.Truncate(strings.ReplaceAll(a.Relation, "_", " "), maxLabel, "…")
		a.Path, a.At = r.route(centres[p.from], centres[p.to], 6*ansi.StringWidth(a.Label)+4)
		f.Arrows = append(f.Arrows, a)
	}
	return f
}

// Hue returns the colour of one of the figure's Types.
func (*figure) Hue(i int) int { return i % hues }

func (f *figure) setClocks(g memory.Graph, o Options) {
	all := slices.Clone(g.Links)
	for _, node := range g.Nodes {
		all = append(all, node.Versions...)
	}
	var valid, known []time.Time
	for _, v := range all {
		valid, known = append(valid, v.ValidFrom, v.ValidTo), append(known, v.TxFrom, v.TxTo)
	}
	f.True = &clock{Name: "true_at", Label: "True at", Hint: "The world as it was then"}
	f.Known = &clock{Name: "known_at", Label: "Known at", Hint: "What Steward had learnt by then"}
	f.True.set(valid, g.Now, o.TrueAt)
	f.Known.set(known, g.Now, o.KnownAt)
}

func (f *figure) versions(items []memory.Item, o Options) []version {
	versions := make([]version, len(items))
	for i, it := range items {
		v := version{
			Text: ansi.Truncate(o.Clean(it.Text), maxText, "…"), Validity: it.Validity(), Belief: it.Belief(), Source: o.Clean(it.Source.String()),
			True: f.True.span(it.ValidFrom, it.ValidTo), Known: f.Known.span(it.TxFrom, it.TxTo),
		}
		v.Holds = f.True.isIn(v.True) && f.Known.isIn(v.Known)
		versions[i] = v
	}
	return versions
}

// group gathers the versions of each link. An import may link an entity to itself, which is not drawn.
func group(links []memory.Item) (groups [][]memory.Item) {
	compare := func(a, b memory.Item) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Relation, b.Relation))
	}
	for _, link := range slices.SortedStableFunc(slices.Values(links), compare) {
		switch last := len(groups) - 1; {
		case link.From == link.To:
		case last >= 0 && compare(groups[last][0], link) == 0:
			groups[last] = append(groups[last], link)
		default:
			groups = append(groups, []memory.Item{link})
		}
	}
	return groups
}
