package chart

import (
	"maps"
	"slices"
	"time"

	"github.com/steward/steward/internal/awl"
)

// The labels of the edges that leave a step with two ways out.
const (
	labelYes  = "yes"
	labelNo   = "no"
	labelEach = "each"
	labelDone = "done"
)

// An edge is one way that control passes between steps.
type edge struct {
	from, to *step
	label    string
	gives    []string // the variables set on the way
	vars     []string // those of them that are read later
	sealed   bool     // it ends a parallel iteration, whose variables are dropped
}

// A graph is the control flow of a script.
type graph struct {
	start, end, abort *step
	body              []*step
	steps             []*step // in source order; without abort if nothing leads there
	edges             []*edge
	inputs            []string
}

// A scope is a loop whose body is being linked.
type scope struct {
	head   *step
	breaks []*edge
}

func (s *scope) parallel() bool { return s.head.loop != nil && s.head.loop.Parallel > 0 }

func (s *scope) collects() []string {
	if l := s.head.loop; l != nil && l.Collect != "" {
		return []string{l.Collect}
	}
	return nil
}

func newGraph(s *awl.Script) *graph {
	g := &graph{
		start: &step{kind: kindStart}, end: &step{kind: kindEnd}, abort: &step{kind: kindAbort},
		body: describeAll(s.Body), inputs: inputs(s),
	}
	g.add(g.start, nil)
	g.add(g.end, g.link(g.body, g.leave(g.start, "", g.inputs), nil))
	if len(g.abort.in) > 0 {
		g.add(g.abort, nil)
	}
	g.markReached()
	g.findVariables()
	return g
}

func (g *graph) add(s *step, in []*edge) {
	s.id = len(g.steps)
	g.steps = append(g.steps, s)
	join(in, s)
}

// leave starts an edge whose end is not known yet.
func (g *graph) leave(s *step, label string, gives []string) []*edge {
	e := &edge{from: s, label: label, gives: gives}
	s.out = append(s.out, e)
	g.edges = append(g.edges, e)
	return []*edge{e}
}

func join(edges []*edge, to *step) {
	for _, e := range edges {
		e.to = to
	}
	to.in = append(to.in, edges...)
}

// link leads the open edges through body, and returns those that come out of it.
func (g *graph) link(body []*step, open []*edge, loops []*scope) []*edge {
	for _, s := range body {
		g.add(s, open)
		switch s.kind {
		case kindIf:
			yes, no := g.leave(s, labelYes, nil), g.leave(s, labelNo, nil)
			open = slices.Concat(g.link(s.body, yes, loops), g.link(s.other, no, loops))
		case kindLoop, kindWhile:
			open = g.linkLoop(s, loops)
		case kindGoal:
			g.add(s.verdict, g.link(s.body, g.leave(s, "", nil), loops))
			open = g.leave(s.verdict, "", s.verdict.writes)
		case kindReturn, kindFail, kindBreak, kindContinue:
			g.linkJump(s, loops)
			open = nil
		default:
			s.kept = collected(s, loops)
			open = g.leave(s, "", s.writes)
		}
	}
	return open
}

func (g *graph) linkLoop(s *step, loops []*scope) []*edge {
	inner := &scope{head: s}
	var enter, done []*edge
	if s.loop != nil {
		enter, done = g.leave(s, labelEach, []string{s.loop.As}), g.leave(s, labelDone, inner.collects())
	} else {
		enter, done = g.leave(s, labelYes, nil), g.leave(s, labelNo, nil)
	}
	back := g.link(s.body, enter, append(loops, inner))
	for _, e := range back {
		e.sealed = e.sealed || inner.parallel()
	}
	join(back, s)
	return append(done, inner.breaks...)
}

func (g *graph) linkJump(s *step, loops []*scope) {
	out := g.leave(s, "", nil)
	if s.kind == kindReturn {
		join(out, g.end)
		return
	}
	if s.kind == kindFail || len(loops) == 0 { // a stray @break or @continue aborts too
		join(out, g.abort)
		return
	}
	inner := loops[len(loops)-1]
	out[0].sealed = inner.parallel()
	if s.kind == kindContinue {
		join(out, inner.head)
		return
	}
	out[0].gives = inner.collects()
	inner.breaks = append(inner.breaks, out...)
}

func (g *graph) markReached() {
	g.start.reached = true
	for queue := []*step{g.start}; len(queue) > 0; queue = queue[1:] {
		for _, e := range queue[0].out {
			if !e.to.reached {
				e.to.reached = true
				queue = append(queue, e.to)
			}
		}
	}
}

// collected lists what s exposes to the collect= of the loops around it.
func collected(s *step, loops []*scope) []string {
	if s.kind != kindTask {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.writes), func(name string) bool {
		return !slices.ContainsFunc(loops, func(in *scope) bool {
			return in.collects() != nil && (len(in.head.loop.Keep) == 0 || slices.Contains(in.head.loop.Keep, name))
		})
	})
}

// findVariables fills in the vars of each edge.
func (g *graph) findVariables() {
	readers := map[string][]*step{}
	for _, s := range g.steps {
		for _, name := range s.reads {
			readers[name] = append(readers[name], s)
		}
	}
	read := map[*edge][]string{}
	for name, steps := range readers {
		for _, e := range sources(name, steps) {
			read[e] = append(read[e], name)
		}
	}
	for _, e := range g.edges {
		for _, name := range e.gives {
			if (slices.Contains(read[e], name) || slices.Contains(e.from.kept, name)) && !slices.Contains(e.vars, name) {
				e.vars = append(e.vars, name)
			}
		}
	}
}

// sources walks back from the readers of a variable to the edges that can have set it last.
func sources(name string, readers []*step) []*edge {
	var found []*edge
	seen := map[*step]bool{}
	for queue := slices.Clone(readers); len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, e := range queue[0].in {
			gives := slices.Contains(e.gives, name)
			switch {
			case gives && (!e.sealed || e.from.kind == kindBreak):
				found = append(found, e)
			case !e.sealed:
				queue = append(queue, e.from)
			}
		}
	}
	return found
}

// inputs lists the variables that whoever runs s has to supply.
func inputs(s *awl.Script) []string {
	folders := []string{"config_dir", "reports_dir", "logs_dir", "tmpdir"} // which the host sets
	var names []string
	for _, input := range awl.Check(s, slices.AppendSeq(folders, maps.Keys(awl.BuiltIns(time.Time{})))).Inputs {
		names = append(names, input.Name)
	}
	return names
}
