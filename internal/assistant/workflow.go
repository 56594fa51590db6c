package assistant

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/workflow"
)

// The items of a workflow's log.
const (
	kindScript   = "script"   // a workflow.Start
	kindStep     = "step"     // a workflow.Entry
	kindNotified = "notified" // the same, kept apart so that notifications can be listed cheaply
	kindRemark   = "remark"   // a remark
	kindEnded    = "ended"    // a scriptEnd
)

// A scriptEnd is logged when a script has nothing more to do.
type scriptEnd struct {
	Return awl.Value `json:"return"`
	// Retry is the task that broke off and so stopped the script. Resuming takes it up again.
	Retry awl.Step `json:"retry,omitempty"`
}

// A ScriptError reports that a script has aborted, or that some of its tasks have failed.
type ScriptError struct {
	Err       error
	Resumable bool // resuming would not just give the same result
}

func (e *ScriptError) Error() string { return e.Err.Error() }

// RunScript runs a script that the user has chosen, so its backticks are grants.
func (a *Assistant) RunScript(ctx context.Context, name string, vars awl.Vars, options session.Options, face Face) Outcome {
	path, err := workflow.Locate(a.Home, options.Workspace, name)
	if err != nil {
		return Outcome{Err: err}
	}
	program, err := workflow.Load(path)
	if err != nil {
		return Outcome{Err: err}
	}
	plan, err := a.plan(ctx, options)
	if err != nil {
		return Outcome{Err: err}
	}
	options.Autonomy, options.Context = plan.autonomy, plan.context
	options.Allow = append(options.Allow, policy.Commands(program.Commands)...)
	draft, err := a.draftScript(ctx, session.Run{ID: store.NewID(), Options: options}, program, vars)
	if err == nil && program.NeedsModel() {
		err = a.preflight(program, plan)
	}
	if err != nil {
		return Outcome{Err: err}
	}
	for _, warning := range program.Warnings() {
		face.Note(warning.Error())
	}
	interrupted, err := a.Sessions.Runs(ctx, session.Filter{Status: session.Interrupted, Kind: KindWorkflow})
	if err != nil {
		return Outcome{Err: err}
	}
	if i := slices.IndexFunc(interrupted, func(run session.Run) bool { return run.Subject == draft.Run.Subject }); i >= 0 {
		face.Note("starting from the top; to go on with the run that was interrupted instead: steward runs resume " + interrupted[i].ID)
	}
	lease, err := a.Sessions.Submit(ctx, draft.Run, draft.Message, draft.Notes...)
	if err != nil {
		return Outcome{Err: err}
	}
	return a.drive(ctx, lease, plan, face)
}

// preflight finds a fault in the settings before the first task has any effect.
func (a *Assistant) preflight(program *workflow.Program, p plan) error {
	if p.noModel != nil {
		return p.noModel
	}
	for stmt := range awl.Walk(program.Body) {
		var err error
		switch stmt := stmt.(type) {
		case *awl.Task:
			_, err = a.taskPlan(p, awl.Assignment{TaskOptions: stmt.TaskOptions})
		case *awl.Goal:
			_, err = goal.OpenJudge(a.Home)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// draftScript fixes the variables with which a script starts.
func (a *Assistant) draftScript(ctx context.Context, run session.Run, program *workflow.Program, given awl.Vars) (session.Draft, error) {
	reports, err := a.ReportFiles().Dir()
	if err != nil {
		return session.Draft{}, err
	}
	if run.Scratch == "" && program.Mentions(workflow.Scratch) { // a script inside another shares its folder
		root, err := workflow.ScratchRoot(a.Home)
		if err != nil {
			return session.Draft{}, err
		}
		run.Scratch = filepath.Join(root, run.ID)
	}
	start := workflow.Start{
		File: program.File, Source: program.Source, Given: given, Defaults: a.Variables(ctx),
		BuiltIn: workflow.BuiltIns(time.Now(), a.Home.Dir, reports, run.Scratch),
	}
	if top := program.Goal(); top != nil {
		state, err := a.Goals.Get(ctx, top.Name)
		if err != nil {
			return session.Draft{}, err
		}
		start.Saved, run.Outside = state.Vars, run.Outside || state.Outside
		if state.Status != goal.Active {
			start.Skip = fmt.Sprintf("The goal %s is %s, so nothing was run. To go on with it: steward goals resume %[1]s", top.Name, state.Status)
		}
	}
	if err := program.Missing(start.Vars()); err != nil && start.Skip == "" {
		return session.Draft{}, errors.New(err.Error()) // the call is at fault, and not the file
	}
	run.Kind, run.Prompt, run.Subject = KindWorkflow, program.File, program.File
	return session.Draft{Run: run, Message: userMessage(steward.TextPart("Run " + program.File)), Notes: []session.Note{{Kind: kindScript, Body: start}}}, nil
}

// Variables returns those of variables.yaml. While that is broken they are the
// last good ones, or none.
func (a *Assistant) Variables(ctx context.Context) awl.Vars {
	_, problems := whole(a.reloadVariables)()
	for _, problem := range a.live.unreported(workflow.DefaultsFile, problems) {
		a.Log.WarnContext(ctx, "variables.yaml was not read", "error", problem)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.variables
}

// Script returns the stored copy of the script that a run executes.
func (a *Assistant) Script(ctx context.Context, run session.Run) (workflow.Start, error) {
	starts, err := session.NotesOf[workflow.Start](ctx, a.Sessions, run, kindScript)
	if err == nil && len(starts) == 0 {
		err = fmt.Errorf("run %s has not begun a script", run.ID)
	}
	return last(starts), err
}

// Steps returns the steps that a workflow has finished, in that order.
func (a *Assistant) Steps(ctx context.Context, run session.Run) ([]workflow.Entry, error) {
	return session.NotesOf[workflow.Entry](ctx, a.Sessions, run, kindStep, kindNotified)
}

// replay runs a workflow's script from the top. The steps in its log answer at once.
func (d *driver) replay(ctx context.Context) error {
	start, err := d.Script(ctx, d.Run)
	if err != nil {
		return err
	}
	if start.Skip != "" {
		return d.say(ctx, start.Skip)
	}
	script, err := awl.Parse(start.File, start.Source)
	if err != nil {
		return err
	}
	if d.Run.Scratch != "" {
		if err := os.MkdirAll(d.Run.Scratch, 0o700); err != nil {
			return fmt.Errorf("making tmpdir: %w", err)
		}
	}
	host, err := d.host(ctx, start.File)
	if err != nil {
		return err
	}
	result, err := awl.Run(ctx, script, start.Vars(), host)
	if err != nil {
		return err
	}
	if top := script.Goal(); top != nil && result.Abort == nil {
		if err := d.recordCycle(ctx, top.Name, start, result); err != nil {
			return err
		}
	}
	return d.endScript(ctx, result)
}

func (d *driver) recordCycle(ctx context.Context, name string, start workflow.Start, result awl.Result) (err error) {
	cycle := goal.Cycle{Goal: name, Script: start.File, Run: d.Run.ID, Vars: start.Lasting(result.Vars)}
	if verdict := result.Verdict; verdict != nil {
		cycle.Met, cycle.Reason = verdict.Met && result.OK(), verdict.Reason
	}
	if cycle.Outside, err = d.Outside(ctx); err != nil {
		return err
	}
	return d.Goals.Record(ctx, cycle)
}

func (d *driver) endScript(ctx context.Context, result awl.Result) error {
	end := scriptEnd{Return: result.Return}
	if abort := result.Abort; abort != nil && abort.Task != "" {
		task, err := d.Sessions.Run(ctx, d.childID(string(abort.Step)))
		if err == nil && brokeOff(task) {
			end.Retry = abort.Step
		} else if err != nil && !errors.Is(err, session.ErrNotFound) {
			return err
		}
	}
	if err := errors.Join(d.CancelChildren(ctx), d.Note(ctx, kindEnded, end)); err != nil {
		return err
	}
	if !result.Return.IsNull() {
		if err := d.say(ctx, result.Return.String()); err != nil {
			return err
		}
	}
	if end.Retry == "" && filepath.Base(d.Run.Scratch) == d.Run.ID {
		d.removeScratch(ctx, d.Run.Scratch)
	}
	if !result.OK() {
		return &ScriptError{result.Err(), end.Retry != ""}
	}
	return nil
}

// say gives the run an answer that no model wrote, unless it has that one already.
func (d *driver) say(ctx context.Context, text string) error {
	if d.Run.Answer == text {
		return nil
	}
	return d.Append(ctx, d.Run.Session, steward.Message{Role: steward.RoleAssistant, Parts: []steward.Part{steward.TextPart(text)}})
}

func (a *Assistant) removeScratch(ctx context.Context, dir string) {
	if err := os.RemoveAll(dir); err != nil {
		a.Log.WarnContext(ctx, "a run's tmpdir was not removed", "error", err)
	}
}

// pruneScratch removes the temporary folders of runs that will not go on.
func (a *Assistant) pruneScratch(ctx context.Context, before time.Time) {
	root, err := workflow.ScratchRoot(a.Home)
	if err != nil {
		return // then no run has had one
	}
	dirs, _ := os.ReadDir(root) // likewise
	for _, dir := range dirs {
		run, err := a.Sessions.Run(ctx, dir.Name())
		if errors.Is(err, session.ErrNotFound) || slices.Contains([]session.Status{session.Done, session.Cancelled}, run.Status) ||
			run.Status == session.Failed && run.Updated.Before(before) {
			a.removeScratch(ctx, filepath.Join(root, dir.Name()))
		}
	}
}

// Cancel stops a run and its descendants for good.
func (a *Assistant) Cancel(ctx context.Context, id string) error {
	if err := a.Sessions.Cancel(ctx, id); err != nil {
		return err
	}
	a.pruneScratch(ctx, time.Time{})
	return nil
}
