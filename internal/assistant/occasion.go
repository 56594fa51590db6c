package assistant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/schedule"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/workflow"
)

// Workspace returns the folder in which an action works. The usual one is made when a run needs it.
func (a *Assistant) Workspace(act action.Action) (string, error) {
	usual, err := userfile.ExpandHome(filepath.Join("~", "steward", a.Home.Bot, "workspace"))
	if err != nil || act.Workspace == "" {
		return usual, err
	}
	dir, err := userfile.ExpandHome(act.Workspace)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(usual, dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the workspace %s is not a folder; make it, or change the action", dir)
	}
	return dir, nil
}

// UsualWorkspace makes the folder in which runs work when there is no current one to speak of, and returns it.
func (a *Assistant) UsualWorkspace() (string, error) {
	dir, err := a.Workspace(action.Action{})
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("making the workspace: %w", err)
	}
	return dir, nil
}

func (a *Assistant) scriptOf(act action.Action) (*workflow.Program, error) {
	workspace, err := a.Workspace(act)
	if err != nil {
		return nil, err
	}
	path, err := workflow.Locate(a.Home, workspace, act.Prompt)
	if err != nil {
		return nil, err
	}
	if !userfile.HasExt(path, ".awl") { // a syntax error would quote it, to whoever reads the action's history
		return nil, fmt.Errorf("%s is a link to a file that is not a .awl script; name the script itself", act.Prompt)
	}
	return workflow.Load(path)
}

func (a actor) HashScript(act action.Action) (string, error) {
	program, err := a.scriptOf(act)
	if err != nil {
		return "", err
	}
	return program.Hash(), nil
}

// blankRun returns a run with an action's rights and limits, and its plan.
func (a actor) blankRun(ctx context.Context, act action.Action) (run session.Run, p plan, err error) {
	run = session.Run{ID: store.NewID(), Prompt: act.Prompt, Subject: "the action " + act.Key(), Options: session.Options{
		Action: act.Name, Model: act.Model, MaxTurns: act.MaxTurns, Budget: act.BudgetUSD, Channels: act.Channels,
		Allow: slices.Clone(act.Allow), Outside: act.Outside,
	}}
	if run.Workspace, err = a.Workspace(act); err != nil {
		return run, p, err
	}
	if err := os.MkdirAll(run.Workspace, 0o700); err != nil {
		return run, p, fmt.Errorf("making the workspace: %w", err)
	}
	p, err = a.plan(ctx, run.Options)
	run.Autonomy, run.Context = p.autonomy, p.context
	return run, p, err
}

func (a actor) Draft(ctx context.Context, o schedule.Occasion) (session.Draft, error) {
	run, plan, err := a.blankRun(ctx, o.Action)
	if err != nil {
		return session.Draft{}, err
	}
	run.Cause = string(o.Cause)
	run.Outside = run.Outside || len(o.Events) > 0 || o.Sight != nil && o.Sight.Outside
	switch o.Action.Kind() {
	case action.Workflow:
		return a.draftWorkflow(ctx, o, run, plan)
	case action.Synthesis:
		run.Kind = KindSynthesis
		return session.Draft{Run: run, Message: userMessage(steward.TextPart("Learn from the latest conversations and reports."))}, nil
	default:
		if plan.noModel != nil {
			return session.Draft{}, plan.noModel
		}
		return a.draftPrompt(ctx, o, run)
	}
}

func (a actor) draftPrompt(ctx context.Context, o schedule.Occasion, run session.Run) (session.Draft, error) {
	m := Message{Text: o.Action.Prompt, Options: run.Options}
	m.takeDirectives()
	if o.Action.Kind() == action.MCPPrompt {
		server, name := o.Action.MCPPrompt()
		values := map[string]string{}
		for name, value := range arguments(o.Action) {
			values[name] = value.String()
		}
		ctx, cancel := context.WithTimeout(ctx, lookLimit)
		defer cancel()
		if err := a.fill(ctx, &m, server, name, values); err != nil {
			return session.Draft{}, err
		}
	}
	recalled := a.recall(ctx, &m, m.Text)
	m.Outside = m.Outside || o.Last.Outside
	run.Kind, run.Options = KindAction, m.Options
	parts := []steward.Part{a.contextPart(run.Workspace, situation(o)+recalled)}
	if cause := describeCause(o); cause != "" {
		parts = append(parts, steward.TextPart(a.Home.Secrets.Mask(cause)))
	}
	return session.Draft{Run: run, Message: userMessage(append(parts, m.parts()...)...)}, nil
}

// situation tells a model that nobody is there, and what it said the last time.
func situation(o schedule.Occasion) string {
	text := fmt.Sprintf("This is the action %q, which runs unattended %s. Your last reply is its result.\n", o.Action.Name, o.Action.Trigger)
	if o.Cause == agenda.BySlot && time.Since(o.Slot) > time.Minute {
		text += "It was due at " + o.Slot.Local().Format(time.DateTime) + ".\n"
	}
	if o.Last.Text != "" {
		text += fmt.Sprintf("Its last result, of %s, so that you can tell what is new:\n%s\n",
			o.Last.Time.Local().Format(time.DateTime), inContext(fenceIf(o.Last.Outside, o.Last.Text)))
	}
	return text
}

// describeCause returns the events and the change that a prompt is about, or "".
func describeCause(o schedule.Occasion) string {
	var sections, events []string
	for _, e := range o.Events {
		lines := []string{"Source: " + string(e.Source), "Type: " + e.Type, "Time: " + e.Time.Local().Format(time.RFC3339)}
		for _, key := range slices.Sorted(maps.Keys(e.Metadata)) {
			lines = append(lines, key+": "+e.Metadata[key])
		}
		events = append(events, strings.Join(append(lines, "Payload: "+e.Payload), "\n"))
	}
	if len(events) > 0 {
		sections = append(sections, fmt.Sprintf("The events that fired the action (%d):\n%s", len(events), access.Fence(strings.Join(events, "\n\n"))))
	}
	if o.Sight != nil {
		sections = append(sections, "The result of "+o.Action.Watch.Tool+", which the action watches:\n"+fenceIf(o.Sight.Outside, clip.To(o.Sight.Text, maxResultBytes)))
		if change := change(o); change != "" {
			sections = append(sections, "What has changed in it since the last run:\n"+fenceIf(o.Sight.Outside, clip.To(change, maxResultBytes)))
		}
	}
	return strings.Join(sections, "\n\n")
}

func (a actor) draftWorkflow(ctx context.Context, o schedule.Occasion, run session.Run, p plan) (session.Draft, error) {
	program, err := a.scriptOf(o.Action)
	if err == nil && program.NeedsModel() {
		err = a.preflight(program, p)
	}
	if err != nil {
		return session.Draft{}, err
	}
	if program.Hash() == o.Approved {
		run.Allow = append(run.Allow, policy.Commands(program.Commands)...)
	} else if len(program.Commands) > 0 {
		if err := a.Schedule.Alert(ctx, o.Action.Name+" has a script that you have not approved", fmt.Errorf(
			"%s has changed, so its backticks grant nothing; if the change is yours, use steward actions approve %q", program.File, o.Action.Name)); err != nil {
			return session.Draft{}, err
		}
	}
	run.Outside = run.Outside || o.Last.Outside && program.Mentions("last_result")
	vars := arguments(o.Action)
	maps.Copy(vars, occasionVars(o))
	return a.draftScript(ctx, run, program, vars)
}

func arguments(act action.Action) awl.Vars {
	vars := awl.Vars{}
	for name, raw := range act.Arguments {
		vars[name] = valueOf(raw)
	}
	return vars
}

// occasionVars are what a script knows of why it runs.
func occasionVars(o schedule.Occasion) awl.Vars {
	vars := awl.Vars{"last_result": awl.TextValue(o.Last.Text)}
	if !o.Action.Trigger.Timed() { // also when it is fired by hand, so that it lacks no input
		latest := last(o.Events)
		vars["events"], vars["event"] = valueOf(append([]event.Event{}, o.Events...)), valueOf(latest)
		vars["event_source"], vars["event_type"] = awl.TextValue(string(latest.Source)), awl.TextValue(latest.Type)
		vars["event_payload"] = awl.TextValue(latest.Payload)
		for key, value := range latest.Metadata {
			if _, taken := vars["event_"+key]; !taken {
				vars["event_"+key] = awl.TextValue(value)
			}
		}
	}
	if o.Sight != nil {
		vars["watch_result"], vars["watch_change"] = awl.TextValue(o.Sight.Text), awl.TextValue(change(o))
		if json.Valid([]byte(o.Sight.Text)) {
			vars["watch_result"] = valueOf(json.RawMessage(o.Sight.Text))
		}
	}
	return vars
}

// valueOf converts what is sure to be JSON. Only what nests too deeply stays text.
func valueOf(x any) (v awl.Value) {
	text, err := json.Marshal(x)
	if cmp.Or(err, json.Unmarshal(text, &v)) != nil {
		return awl.TextValue(string(text))
	}
	return v
}

func (a actor) Author(ctx context.Context, path string) (string, error) {
	path, err := userfile.Resolve(path)
	if err != nil {
		return "", nil //nolint:nilerr // no tool can have written through a loop of links
	}
	id, err := a.Changes.Author(ctx, path, time.Now().Add(-10*time.Minute))
	if id == "" {
		return "", err
	}
	run, err := a.Sessions.Run(ctx, id)
	if errors.Is(err, session.ErrNotFound) {
		return "", nil
	}
	return run.Action, err
}

func (a actor) Keep(ctx context.Context, run session.Run, entityType string, outside bool) error {
	_, err := a.Memory.Add(ctx, memory.Fact{
		Type: entityType, Key: run.Action, Text: clip.To(run.Answer, maxSnapshot), ValidFrom: run.Updated.Time,
		Source: memory.Source{Kind: memory.FromTool, Session: run.Session, Run: run.ID, Outside: outside},
	})
	return err
}
