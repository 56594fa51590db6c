package assistant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

const (
	kindRequested = "requested" // the steward.Call of a [KindCall] run
	guestCallID   = "call"
)

// GuestCall prepares a run that makes one call. So the call can wait for
// approval, outlast a crash and be undone, just as a model's can.
func (a *Assistant) GuestCall(ctx context.Context, g Guest, tool string, args json.RawMessage) (*Visit, error) {
	options, p, err := a.planVisit(ctx, g)
	if err != nil {
		return nil, err
	}
	call, prompt := steward.CallPart(guestCallID, tool, string(args)).Call, g.Name+" calls "+tool
	return &Visit{a, session.Draft{
		Run:     session.Run{ID: store.NewID(), Kind: KindCall, Prompt: prompt, Options: options},
		Message: userMessage(steward.TextPart(prompt)),
		Notes:   []session.Note{{Kind: kindRequested, Body: call}},
	}, p}, nil
}

// makeCall is the work of a [KindCall] run.
func (d *driver) makeCall(ctx context.Context) error {
	calls, err := session.NotesOf[steward.Call](ctx, d.Sessions, d.Run, kindRequested)
	if err != nil {
		return err
	}
	tools, err := d.toolsWithoutModel(ctx)
	if err != nil {
		return err
	}
	call := last(calls)
	err = d.loop(ctx, &steward.Agent{Model: caller(call), Resolve: tools.resolve, History: d.Lease})
	if err == nil && call.Name == "save_knowledge" {
		d.embedNewest(ctx)
	}
	return err
}

// embedNewest makes a fact findable by its meaning. A home that only guests
// use has no model to wait for, which is when vectors are usually made.
func (a *Assistant) embedNewest(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := a.Memory.Index.Embed(ctx, nil); err != nil && ctx.Err() == nil {
		a.Log.WarnContext(ctx, "some memories have no vector yet", "error", err)
	}
}

// caller stands in for a model. It makes one call, and then answers or fails with the result.
func caller(call steward.Call) steward.Model {
	return steward.ModelFunc(func(_ context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			part := steward.Part{Kind: steward.PartCall, Call: &call}
			if result := last(last(req.Messages).Parts).Result; result != nil {
				if result.IsError {
					yield(steward.Event{}, errors.New(strings.TrimPrefix(result.Text, "Error: ")))
					return
				}
				part = steward.TextPart(result.Text)
			}
			yield(steward.Event{Kind: steward.EventReply, Message: &steward.Message{Parts: []steward.Part{part}, Stop: steward.StopEnd}}, nil)
		}
	})
}

func (d *driver) toolsWithoutModel(ctx context.Context) (_ *toolset, err error) {
	if d.compactor, _, err = d.newCompactor(ctx); err != nil {
		return nil, err
	}
	return d.toolset(ctx)
}

// calledFlow returns the [Flow] of the workflow that a [KindCall] run has started, or nil.
func (a *Assistant) calledFlow(ctx context.Context, run session.Run) (*Flow, error) {
	script, err := a.Sessions.Run(ctx, childOf(run.ID, guestCallID))
	if errors.Is(err, session.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return a.flow(ctx, script)
}

// GuestRead makes a call that only reads. It passes the gate and is audited,
// but has nothing to approve or undo, and so leaves no run behind.
func (a *Assistant) GuestRead(ctx context.Context, g Guest, name string, args json.RawMessage) (string, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	options, p, err := a.planVisit(ctx, g)
	if err != nil {
		return "", err
	}
	options.Planning = true // so the gate refuses whatever does more
	run := session.Run{ID: "mcp:" + g.Name, Kind: KindCall, Options: options}
	d := &driver{Assistant: a, Lease: a.Sessions.Detached(run), plan: p, face: logFace{a.Log}}
	tools, err := d.toolsWithoutModel(ctx)
	if err != nil {
		return "", err
	}
	tool, ok := tools.builtIn(name)
	if !ok {
		return "", fmt.Errorf("%q: %w", name, steward.ErrUnknownTool)
	}
	tool.Tool = masking(tool.Tool, a.Home.Secrets)
	call := *steward.CallPart("", name, string(args)).Call
	result, err := a.tracer.Tool(tools.gate.Guard(tool)).Run(ctx, call.Args)
	if err != nil {
		result = steward.Result{Text: err.Error(), IsError: true}
	}
	return result.Text, errors.Join(err, a.Policy.Finished(ctx, run.ID, call, result))
}
