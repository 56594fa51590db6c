package assistant

import (
	"context"
	"errors"
	"slices"

	"github.com/steward/steward"
)

// A Scene is all that a model is given at the start of a run. None of its tools can be run.
type Scene struct {
	System   string
	Declared []steward.Tool
	Findable []steward.Tool // what find_tools searches
	Message  steward.Message
}

var errRehearsed = errors.New("this run was only rehearsed")

// A rehearsal is the face of a run that stops before its first request.
type rehearsal struct {
	logFace
	scene Scene
}

// Rehearse takes a message along the path of [Assistant.Ask] as far as the first
// request, and returns that. It leaves a failed run behind, so use a scratch home.
func (a *Assistant) Rehearse(ctx context.Context, m Message) (Scene, error) {
	r := &rehearsal{logFace: logFace{a.Log}}
	if err := a.Ask(ctx, m, r).Err; !errors.Is(err, errRehearsed) {
		return Scene{}, err
	}
	return r.scene, nil
}

func (r *rehearsal) stop(ctx context.Context, t *toolset, system string, declared []steward.Tool) error {
	messages, err := t.Load(ctx, t.Run.Session)
	if err != nil {
		return err
	}
	findable, _ := t.findable(ctx)
	r.scene = Scene{System: system, Declared: inert(declared), Findable: inert(findable), Message: last(messages)}
	return errRehearsed
}

func inert(tools []steward.Tool) []steward.Tool {
	tools = slices.Clone(tools)
	for i, t := range tools {
		tools[i] = steward.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema, Effect: t.Effect}
	}
	return tools
}
