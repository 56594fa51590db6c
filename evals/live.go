package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/catalog"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
)

// A live is a real model on trial.
type live struct {
	model   steward.Model
	secrets *home.Secrets
	record  string // the folder for cassettes, if any
}

// openLive opens a model by the variables of the environment alone.
func openLive(scratch, chosen, record string) (l live, err error) {
	// A fallback would put another model's choices in the score.
	if err := errors.Join(os.Setenv("STEWARD_HOME", filepath.Join(scratch, "live")), os.Unsetenv(models.Fallback.Name)); err != nil {
		return l, err
	}
	h, err := home.Open("default")
	if err != nil {
		return l, err
	}
	catalogue, err := models.New(h, slog.Default())
	if err != nil {
		return l, err
	}
	spec, err := catalogue.Main(chosen)
	if errors.Is(err, models.ErrNotSetUp) {
		return l, errors.New("no model is set up: export its variables, as in docs/models.md; no bot's .env is read")
	} else if err != nil {
		return l, err
	}
	model, err := catalogue.Open(spec, func(m steward.Model) steward.Model { return m })
	return live{model, h.Secrets, record}, err
}

// try lets the model reply until there is a verdict. An error says nothing of its choices.
func (l live) try(ctx context.Context, t trial) (v verdict, tape cassette, _ error) {
	tape = cassette{Recorded: time.Now().UTC().Truncate(time.Second), Inputs: t.inputs()}
	agent := &steward.Agent{Model: l.model, System: t.System, Tools: t.Declared, Resolve: t.standIn}
	history := new(steward.MemoryHistory)
	if err := history.Append(ctx, t.Name, t.Message); err != nil {
		return v, tape, err
	}
	agent.History = history
	for event, err := range agent.Conversation(t.Name).Resume(ctx) {
		switch {
		case errors.As(err, new(*steward.IncompleteError)):
			tape.Stopped = err.Error()
		case err != nil:
			return v, tape, errors.New(l.secrets.Mask(err.Error()))
		case event.Kind == steward.EventReply:
			tape.Replies = append(tape.Replies, *event.Message)
		default:
			continue
		}
		if v = t.judge(tape); v.status != open {
			break
		}
	}
	if l.record == "" {
		return v, tape, nil
	}
	return v, tape, tape.write(l.record, t.Name)
}

// standIn returns what takes the place of a call's tool. Only the search of the
// catalogue is real, and that reads nothing but the scene.
func (t trial) standIn(_ context.Context, call steward.Call) (steward.Tool, error) {
	call, err := meant(call)
	if err != nil {
		return steward.Tool{}, err
	}
	if _, exists := t.tool(call.Name); !exists {
		return steward.Tool{}, catalog.Unknown(t.Findable, call.Name)
	}
	list := func(context.Context) ([]steward.Tool, string) { return t.Findable, "" }
	return steward.Tool{Name: call.Name, Repeatable: true, Run: func(ctx context.Context, _ json.RawMessage) (steward.Result, error) {
		for _, search := range []steward.Tool{catalog.FindTool(list), catalog.HelpTool(list)} {
			if search.Name == call.Name {
				return search.Run(ctx, call.Args)
			}
		}
		return steward.Result{Text: cmp.Or(t.Results[call.Name], "(no output)")}, nil
	}}, nil
}
