package awl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/spell"
)

// Findings are what can be known of a script without running it.
type Findings struct {
	Problems Problems `json:"problems"`
	Inputs   []Input  `json:"inputs"`
	Commands []string `json:"commands"` // the shell-quoted prefixes that its backticks grant

	script *Script
}

// An Input is a variable that a script reads and never sets.
type Input struct {
	Name string `json:"name"`
	Line int    `json:"line"` // where it is first read
}

// Err returns the [Problems] that keep the script from running, or nil.
func (f Findings) Err() error {
	return slices.DeleteFunc(slices.Clone(f.Problems), func(p Problem) bool { return p.Severity != Error }).orNil()
}

// pythonLiterals are variables here, but are rarely meant so.
var pythonLiterals = map[string]string{"True": "true", "False": "false", "None": "null"}

// Missing returns [Problems] that name each input that vars lacks, or nil.
func (f Findings) Missing(vars Vars) error {
	script := cmp.Or(f.script, &Script{})
	r := newReporter(script.File, script.lines)
	known := slices.Sorted(maps.Keys(vars))
	first := map[string]spot{}
	for stmt := range Walk(script.Body) {
		known = append(known, producedBy(stmt)...)
		for _, read := range readsOf(stmt) {
			if at, seen := first[read.name]; !seen || read.at.line < at.line {
				first[read.name] = read.at
			}
		}
	}
	for _, input := range f.Inputs {
		if _, given := vars[input.Name]; given || r.full(Error) {
			continue
		}
		fix := "pass " + input.Name + "=VALUE"
		if meant := cmp.Or(pythonLiterals[input.Name], spell.Nearest(input.Name, known)); meant != "" {
			fix += ", or " + didYouMean(meant)
		}
		r.report(Error, spot{input.Line, first[input.Name].offset}, "the input "+quote(input.Name)+" is missing", fix)
	}
	return r.sorted().orNil()
}

// Check examines every branch of s. The variables named in builtIn count as set from the start.
func Check(s *Script, builtIn []string) Findings {
	c := checker{
		reporter: newReporter(s.File, s.lines), top: s.Goal(),
		defined: map[string]bool{}, produced: map[string]int{}, exposed: map[string]int{}, inputs: map[string]int{},
	}
	c.problems = slices.Clone(s.notes)
	for _, name := range builtIn {
		c.defined[name] = true
	}
	for stmt := range Walk(s.Body) {
		for _, name := range producedBy(stmt) {
			c.produced[name] = cmp.Or(c.produced[name], stmt.Pos().Line)
		}
	}
	for _, stmt := range s.Body {
		if goal, ok := stmt.(*Goal); ok && goal != c.top {
			c.report(Error, c.find(goal, "@goal"), fmt.Sprintf("there is already a top-level @goal, on line %d", c.top.Line), "give each goal a script of its own")
		}
	}
	c.body(s.Body)

	f := Findings{Problems: c.sorted(), Commands: distinct(c.commands), script: s}
	for _, name := range c.inputOrder {
		f.Inputs = append(f.Inputs, Input{name, c.inputs[name]})
	}
	slices.SortStableFunc(f.Inputs, func(a, b Input) int { return cmp.Compare(a.Line, b.Line) })
	return f
}

// The variables that hold a goal's verdict.
const (
	goalMet    = "_goal_success_met"
	goalReason = "_goal_success_reason"
)

func producedBy(stmt Stmt) []string {
	switch s := stmt.(type) {
	case *Task:
		return s.Expose
	case *Set:
		return []string{s.Name}
	case *Goal:
		return []string{goalMet, goalReason}
	case *Loop:
		if s.Collect != "" {
			return []string{s.As, s.Collect}
		}
		return []string{s.As}
	}
	return nil
}

type checker struct {
	*reporter
	top        *Goal
	loops      int
	defined    map[string]bool // so far, or already warned of
	produced   map[string]int  // the first line that sets each variable
	exposed    map[string]int  // the last task so far that exposes each
	inputs     map[string]int  // the first line that reads each
	inputOrder []string
	commands   []string
}

func (c *checker) body(body []Stmt) {
	for _, stmt := range body {
		if _, isGoal := stmt.(*Goal); !isGoal {
			c.reads(stmt)
		}
		for _, text := range textsOf(stmt) {
			for _, m := range text.botched {
				c.report(Info, m.at, "this stays as written and is not filled in: "+m.message, m.fix)
			}
		}
		switch s := stmt.(type) {
		case *Task:
			c.task(s)
		case *If:
			c.body(s.Then)
			c.body(s.Else)
		case *Loop:
			c.loop(s)
		case *While:
			c.loopBody(s.Body)
		case *Goal:
			c.body(s.Body)
			c.reads(s) // the criterion is filled in after the body
			c.grant(s.Success)
		case *Break, *Continue:
			if c.loops == 0 {
				c.report(Info, c.find(s, ""), "outside a loop, this aborts the script", "use @return or @fail to end it")
			}
		}
		for _, name := range producedBy(stmt) {
			c.defined[name] = true
		}
	}
}

func (c *checker) reads(stmt Stmt) {
	for _, r := range readsOf(stmt) {
		switch line, first := c.produced[r.name], c.inputs[r.name]; {
		case c.defined[r.name], givesDefault(stmt, r.name):
		case line != 0:
			c.defined[r.name] = true
			c.report(Warning, r.at, fmt.Sprintf("%s is read before the statement on line %d has set it", quote(r.name), line), "read it later, or first give it a default: @set it inside "+quote("@if not "+r.name))
		case first == 0:
			c.inputs[r.name], c.inputOrder = r.at.line, append(c.inputOrder, r.name)
		default:
			c.inputs[r.name] = min(first, r.at.line)
		}
	}
}

// givesDefault reports whether stmt is an @if that only asks if a variable has a value, and sets it if it has none.
func givesDefault(stmt Stmt, name string) bool {
	s, ok := stmt.(*If)
	if !ok || !asksIfSet(s.Cond.compiled().root, name) {
		return false
	}
	whenUnset := s.Else
	if s.Cond.compiled().root.eval(nil).Truth() {
		whenUnset = s.Then
	}
	return slices.ContainsFunc(whenUnset, func(stmt Stmt) bool { return slices.Contains(producedBy(stmt), name) })
}

// asksIfSet reports whether n is the variable itself or its comparison with null, perhaps negated.
func asksIfSet(n node, name string) bool {
	switch n := n.(type) {
	case *path:
		return n.name == name && len(n.selectors) == 0
	case *negation:
		return asksIfSet(n.of, name)
	case *comparison:
		return (n.operator == "==" || n.operator == "!=") && n.right == literal{} && asksIfSet(n.left, name)
	}
	return false
}

func (c *checker) task(t *Task) {
	c.levels(t)
	for _, name := range t.Expose {
		c.exposed[name] = t.Line
	}
	c.grant(t.Goal)
	c.grant(t.Context)
}

func (r *reporter) levels(t *Task) {
	r.choice(t, "model=", t.Model, "model level", "low", "medium", "high", "default")
	r.choice(t, "effort=", t.Effort, "effort", "low", "medium", "high", "xhigh", "max", "no")
}

func (r *reporter) choice(t *Task, option, value, what string, choices ...string) {
	if value != "" && !slices.Contains(choices, value) {
		r.report(Error, r.find(t, option+value), "unknown "+what+" "+quote(value), suggest(value, choices))
	}
}

func (c *checker) loop(s *Loop) {
	c.defined[s.As] = true
	c.loopBody(s.Body)
	for _, field := range s.Keep {
		if c.exposed[field] > s.Line || c.full(Warning) {
			continue
		}
		var exposed []string
		for name, line := range c.exposed {
			if line > s.Line {
				exposed = append(exposed, name)
			}
		}
		slices.Sort(exposed)
		fix := `add it to the "Expose:" of a task in the loop`
		if meant := spell.Nearest(field, exposed); meant != "" {
			fix = didYouMean(meant)
		}
		c.report(Warning, c.find(s, "collect="), "no task in the loop exposes "+quote(field), fix)
	}
}

func (c *checker) loopBody(body []Stmt) {
	c.loops++
	c.body(body)
	c.loops--
}

// find returns where word stands in the first line of stmt, or else where the statement starts.
func (r *reporter) find(stmt Stmt, word string) spot {
	at := spot{line: stmt.Pos().Line}
	if 0 < at.line && at.line <= len(r.lines) {
		line := r.lines[at.line-1]
		at.offset = max(strings.Index(line, word), strings.Index(line, "@"), 0)
	}
	return at
}
