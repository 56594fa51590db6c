package chart

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/awl"
)

// A kind is what a step does. It is also the step's class in the style sheet.
type kind string

const (
	kindStart    kind = "start"
	kindEnd      kind = "end"
	kindAbort    kind = "abort"
	kindTask     kind = "task"
	kindIf       kind = "if"
	kindLoop     kind = "loop"
	kindWhile    kind = "while"
	kindGoal     kind = "goal"
	kindVerdict  kind = "verdict"
	kindSet      kind = "set"
	kindWait     kind = "wait"
	kindNotify   kind = "notify"
	kindReturn   kind = "return"
	kindFail     kind = "fail"
	kindBreak    kind = "break"
	kindContinue kind = "continue"
)

// A step is one node of the chart.
type step struct {
	kind   kind
	line   int    // 0 unless it stands for a statement
	name   string // what follows the keyword
	text   string // prose under the name
	detail string // what only the tooltip has room for
	badges []string

	reads, writes []string
	loop          *awl.Loop

	body, other []*step // other is the body of @else
	verdict     *step   // of a goal

	// The graph fills in the rest.
	id      int
	in, out []*edge
	kept    []string // the writes that an enclosing loop collects
	reached bool
}

// keyword is the word that a step's heading starts with.
func (s *step) keyword() string {
	switch s.kind {
	case kindAbort:
		return "failed"
	case kindVerdict:
		return "judge"
	default:
		return string(s.kind)
	}
}

func (s *step) heading() string { return strings.TrimSpace(s.keyword() + " " + s.name) }

func describeAll(body []awl.Stmt) []*step {
	steps := make([]*step, len(body))
	for i, stmt := range body {
		steps[i] = describe(stmt)
		steps[i].line = stmt.Pos().Line
	}
	return steps
}

func describe(stmt awl.Stmt) *step {
	switch s := stmt.(type) {
	case *awl.Task:
		return describeTask(s)
	case *awl.If:
		return &step{kind: kindIf, name: s.Cond.String(), reads: s.Cond.Reads(), body: describeAll(s.Then), other: describeAll(s.Else)}
	case *awl.Loop:
		return describeLoop(s)
	case *awl.While:
		return &step{
			kind: kindWhile, name: s.Cond.String(), reads: s.Cond.Reads(), body: describeAll(s.Body),
			badges: []string{fmt.Sprintf("at most %d×", s.MaxIterations)},
		}
	case *awl.Goal:
		verdict := saying(kindVerdict, s.Success)
		verdict.name, verdict.writes = s.Name, []string{"_goal_success_met", "_goal_success_reason"}
		return &step{
			kind: kindGoal, name: s.Name, body: describeAll(s.Body), verdict: verdict,
			badges: []string{fmt.Sprintf("max actions %d", s.MaxActions)},
		}
	case *awl.Set:
		set := saying(kindSet, s.Text)
		set.name, set.writes = s.Name, []string{s.Name}
		return set
	case *awl.Return:
		return &step{kind: kindReturn, name: s.Value.String(), reads: s.Value.Reads()}
	case *awl.Wait:
		return &step{kind: kindWait, name: duration(s.For)}
	case *awl.Notify:
		return saying(kindNotify, s.Text)
	case *awl.Fail:
		return saying(kindFail, s.Text)
	case *awl.Continue:
		return saying(kindContinue, s.Text)
	case *awl.Break:
		return saying(kindBreak, s.Text)
	default:
		panic(fmt.Sprintf("chart: unknown statement %T", stmt))
	}
}

func saying(k kind, t awl.Text) *step { return &step{kind: k, text: t.String(), reads: t.Reads()} }

func describeTask(t *awl.Task) *step {
	s := &step{
		kind: kindTask, name: t.Name, text: t.Goal.String(), writes: t.Expose,
		reads: slices.Concat(t.Goal.Reads(), t.Context.Reads(), t.Constraints.Reads(), t.Success.Reads()),
	}
	for _, field := range [][2]string{
		{"Context", t.Context.String()},
		{"Constraints", t.Constraints.String()},
		{"Success", t.Success.String()},
		{"Expose", strings.Join(t.Expose, ", ")},
	} {
		if field[1] != "" {
			s.detail += "\n" + field[0] + ": " + field[1]
		}
	}
	s.badge(t.Model != "", "model "+t.Model)
	s.badge(t.Effort != "", "effort "+t.Effort)
	s.badge(t.MaxTurns > 0, fmt.Sprintf("max turns %d", t.MaxTurns))
	s.badge(t.MaxTime > 0, "max "+duration(t.MaxTime))
	s.badge(t.NoKG, "no-kg")
	s.badge(t.NoHistory, "no-history")
	s.badge(t.ContinueOnFailure, "may fail")
	return s
}

func describeLoop(l *awl.Loop) *step {
	s := &step{kind: kindLoop, name: l.Over + " as " + l.As, reads: []string{l.Over}, loop: l, body: describeAll(l.Body)}
	if l.Limit != nil {
		s.badges = append(s.badges, fmt.Sprintf("limit %d", *l.Limit))
	}
	s.badge(l.Parallel > 0, fmt.Sprintf("parallel %d", l.Parallel))
	s.badge(l.Collect != "", "collect "+l.Collect)
	if len(l.Keep) > 0 {
		s.text = "Keeps " + strings.Join(l.Keep, ", ")
	}
	return s
}

func (s *step) badge(applies bool, text string) {
	if applies {
		s.badges = append(s.badges, text)
	}
}

// duration writes d as a script would: 5m, not 5m0s.
func duration(d time.Duration) string {
	switch {
	case d > 0 && d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d > 0 && d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return fmt.Sprintf("%ds", d/time.Second)
	}
}

// jumps reports whether control goes somewhere other than the next statement.
func (s *step) jumps() bool {
	return s.kind == kindReturn || s.kind == kindFail || s.kind == kindBreak || s.kind == kindContinue
}
