package assistant

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/workflow"
)

// A Moment is one thing that happened in a run. One of Message, Call and Step is set.
type Moment struct {
	Start, End time.Time // End is zero until it is over
	Children   []Report  // the runs that it started

	Message *steward.Message // the user's, the loop's or the model's
	Cost    *float64         // of the model's, if it has a price

	Call      *steward.Call
	Decisions []policy.Entry // of the gate
	Result    *steward.Result

	Step *workflow.Entry
}

// Timeline joins a run's log, its audit trail and its children, in order of time.
// The log has no mark for the start of a request, so a reply counts from the item before it.
func (a *Assistant) Timeline(ctx context.Context, run session.Run) ([]Moment, error) {
	items, err := a.Sessions.RunItems(ctx, run)
	if err != nil {
		return nil, err
	}
	t := timeline{Assistant: a, calls: map[string]int{}, last: run.Created.Time}
	for _, item := range items {
		if err := t.add(item, run.Kind == KindWorkflow); err != nil {
			return nil, fmt.Errorf("item %d of session %s: %w", item.Seq, item.Session, err)
		}
		t.last = item.Time.Time
	}
	trail, err := a.Policy.Trail(ctx, run.ID, 0)
	if err != nil {
		return nil, err
	}
	for _, entry := range trail {
		if i, ok := t.calls[entry.CallID]; ok && entry.Decides() {
			t.moments[i].Decisions = append(t.moments[i].Decisions, entry)
		}
	}
	err = t.addChildren(ctx, run)
	return t.moments, err
}

type timeline struct {
	*Assistant
	moments []Moment
	calls   map[string]int // the index of a call's moment, by its id
	last    time.Time      // of the item before
}

func (t *timeline) add(item session.Item, scripted bool) error {
	at := item.Time.Time
	switch item.Kind {
	case session.KindMessage:
		if m, ok := item.Message(); ok && !scripted { // a workflow's messages only stand for its script and its result
			t.addMessage(m, at)
		}
	case session.KindStarted:
		var mark struct {
			CallID string `json:"call_id"`
		}
		if err := json.Unmarshal(item.Body, &mark); err != nil {
			return err
		}
		if i, ok := t.calls[mark.CallID]; ok {
			t.moments[i].Start = at
		}
	case kindStep, kindNotified:
		var step workflow.Entry
		if err := json.Unmarshal(item.Body, &step); err != nil {
			return err
		}
		m := Moment{Step: &step, Start: at.Add(-time.Duration(step.Seconds * float64(time.Second))), End: at}
		if step.Kind == workflow.KindWait { // it is logged as it begins
			if m.Start, m.End = at, step.Until; m.End.After(time.Now()) {
				m.End = time.Time{}
			}
		}
		// A task that is taken up again replaces its failure.
		t.moments = append(slices.DeleteFunc(t.moments, func(old Moment) bool { return old.Step != nil && old.Step.Step == step.Step }), m)
	}
	return nil
}

func (t *timeline) addMessage(m steward.Message, at time.Time) {
	switch m.Role {
	case steward.RoleUser:
		t.moments = append(t.moments, Moment{Message: &m, Start: at, End: at})
	case steward.RoleAssistant:
		reply := Moment{Message: &m, Start: t.last, End: at}
		if cost, known := t.Usage.Prices.Cost(m.Model, m.Usage); known {
			reply.Cost = &cost
		}
		t.moments = append(t.moments, reply)
		for _, call := range m.Calls() {
			t.calls[call.ID] = len(t.moments)
			t.moments = append(t.moments, Moment{Call: &call, Start: at})
		}
	case steward.RoleTool:
		for _, part := range m.Parts {
			if part.Result == nil {
				continue
			}
			if i, ok := t.calls[part.Result.CallID]; ok {
				t.moments[i].Result, t.moments[i].End = part.Result, at
			}
		}
	}
}

func (t *timeline) addChildren(ctx context.Context, run session.Run) error {
	children, err := t.Reports(ctx, session.Filter{Parent: run.ID})
	if err != nil {
		return err
	}
	unplaced := make(map[string]Report, len(children))
	for _, child := range children {
		unplaced[child.ID] = child
	}
	place := func(m *Moment, key string) bool {
		child, ok := unplaced[childOf(run.ID, key)]
		if ok {
			m.Children = append(m.Children, child)
			delete(unplaced, child.ID)
		}
		return ok
	}
	for i := range t.moments {
		switch m := &t.moments[i]; {
		case m.Step != nil:
			if place(m, string(m.Step.Step)) && !m.Children[0].Status.Ended() {
				m.Step.Report, m.End = awl.Report{}, time.Time{}
			}
		case m.Call != nil && !place(m, m.Call.ID):
			for n := 0; n < len(children) && len(unplaced) > 0; n++ {
				place(m, fmt.Sprint(m.Call.ID, "/", n))
			}
		}
	}
	// What is left are the tasks whose end the workflow has not logged.
	for _, child := range slices.Backward(children) {
		if _, left := unplaced[child.ID]; !left {
			continue
		}
		steps, err := session.NotesOf[awl.Step](ctx, t.Sessions, child.Run, kindAssigned)
		if err != nil {
			return err
		}
		name, _, _ := strings.Cut(child.Prompt, ": ")
		m := Moment{Step: &workflow.Entry{Step: last(steps), Kind: workflow.KindTask, Name: name, Run: child.ID}, Start: child.Created.Time, Children: []Report{child}}
		if child.Status.Ended() {
			m.End = child.Updated.Time
		}
		t.moments = append(t.moments, m)
	}
	return nil
}
