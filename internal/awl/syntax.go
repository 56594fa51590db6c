package awl

import (
	"iter"
	"slices"
	"time"
)

// A Script is a parsed workflow. Nothing changes it afterwards, so one can be
// checked, drawn and run at the same time.
type Script struct {
	File     string // as messages name it
	MaxSteps int
	Body     []Stmt

	lines []string // for the problems that [Check] finds
	notes Problems // what the parser found odd, but not wrong
}

// A Stmt is one of the pointer types below.
type Stmt interface{ Pos() Position }

// A Position counts lines and characters from 1.
type Position struct{ Line, Column int }

// Pos returns p, and so makes a [Stmt] of whatever embeds it.
func (p Position) Pos() Position { return p }

// The statements.
type (
	// A Task is one query to an agent.
	Task struct {
		Position
		Name                                string
		Goal, Context, Constraints, Success Text
		Expose                              []string
		TaskOptions
		ContinueOnFailure bool
	}

	// An If runs one of two bodies.
	If struct {
		Position
		Cond       Expr
		Then, Else []Stmt
	}

	// A Loop runs its body for each item of a collection.
	Loop struct {
		Position
		Over, As string
		Limit    *int     // nil for all items
		Parallel int      // 0 unless parallel= is given
		Collect  string   // "" if nothing is collected
		Keep     []string // the fields of collect=r(a, b)
		Body     []Stmt

		overAt spot
	}

	// A While runs its body as long as a condition holds.
	While struct {
		Position
		Cond          Expr
		MaxIterations int
		Body          []Stmt
	}

	// A Goal runs its body once, and then has its criterion judged.
	Goal struct {
		Position
		Name       string
		MaxActions int
		Success    Text
		Body       []Stmt
	}

	// A Set stores a text in a variable.
	Set struct {
		Position
		Name string
		Text Text
	}

	// A Return ends the script with a value.
	Return struct {
		Position
		Value Expr
	}

	// A Wait sleeps.
	Wait struct {
		Position
		For time.Duration
	}

	// A Notify tells the user something.
	Notify struct {
		Position
		Text Text
	}

	// A Fail aborts the script.
	Fail struct {
		Position
		Text Text
	}

	// A Continue goes on with the next iteration of the innermost loop.
	Continue struct {
		Position
		Text Text
	}

	// A Break leaves the innermost loop.
	Break struct {
		Position
		Text Text
	}
)

// TaskOptions are what the host needs to know of a task's first line. A zero field is unset.
type TaskOptions struct {
	Model           string // low, medium or high; "" for default
	Effort          string // low, medium, high, xhigh, max or no
	MaxTurns        int
	MaxTime         time.Duration
	NoKG, NoHistory bool
}

// An Expr is a condition, or the value of a [Return].
type Expr interface {
	// String returns the expression as it was written.
	String() string
	// Reads lists the variables that it mentions, each once, in order.
	Reads() []string

	compiled() *expression
}

// Goal returns the top-level goal, which makes a script persistent, or nil.
func (s *Script) Goal() *Goal {
	for _, stmt := range s.Body {
		if goal, ok := stmt.(*Goal); ok {
			return goal
		}
	}
	return nil
}

// Mentions reports whether any statement reads the variable.
func (s *Script) Mentions(name string) bool {
	for stmt := range Walk(s.Body) {
		if slices.ContainsFunc(readsOf(stmt), func(r read) bool { return r.name == name }) {
			return true
		}
	}
	return false
}

// Walk yields the statements of body and of the blocks in it, in source order.
func Walk(body []Stmt) iter.Seq[Stmt] {
	return func(yield func(Stmt) bool) { walk(body, yield) }
}

func walk(body []Stmt, yield func(Stmt) bool) bool {
	for _, stmt := range body {
		first, second := bodiesOf(stmt)
		if !yield(stmt) || !walk(first, yield) || !walk(second, yield) {
			return false
		}
	}
	return true
}

func bodiesOf(stmt Stmt) (first, second []Stmt) {
	switch s := stmt.(type) {
	case *If:
		return s.Then, s.Else
	case *Loop:
		return s.Body, nil
	case *While:
		return s.Body, nil
	case *Goal:
		return s.Body, nil
	}
	return nil, nil
}

// A read is one mention of a variable.
type read struct {
	name string
	at   spot
}

// readsOf lists what stmt itself reads, without the statements inside it.
func readsOf(stmt Stmt) (reads []read) {
	switch s := stmt.(type) {
	case *If:
		return s.Cond.compiled().reads
	case *Loop:
		return []read{{s.Over, s.overAt}}
	case *While:
		return s.Cond.compiled().reads
	case *Return:
		return s.Value.compiled().reads
	}
	for _, text := range textsOf(stmt) {
		reads = append(reads, text.reads...)
	}
	return reads
}

func textsOf(stmt Stmt) []Text {
	switch s := stmt.(type) {
	case *Task:
		return []Text{s.Goal, s.Context, s.Constraints, s.Success}
	case *Goal:
		return []Text{s.Success}
	case *Set:
		return []Text{s.Text}
	case *Notify:
		return []Text{s.Text}
	case *Fail:
		return []Text{s.Text}
	case *Continue:
		return []Text{s.Text}
	case *Break:
		return []Text{s.Text}
	}
	return nil
}

func namesOf(reads []read) []string {
	var names []string
	for _, r := range reads {
		names = append(names, r.name)
	}
	return distinct(names)
}

// distinct drops the repeats from names, in place.
func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}
