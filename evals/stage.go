package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/session"
)

// Every case is told the same time and place, so that runs can be compared.
const (
	fixedNow       = "Now: Tuesday 2026-03-10 09:30 UTC +00:00"
	fixedWorkspace = "/home/user/work"
)

// A trial is a case, with what Steward would send a model for it.
type trial struct {
	Case
	assistant.Scene
}

// stage rehearses each case on a new bot in scratch, with none of the user's settings.
func stage(ctx context.Context, scratch string, cases []Case) (trials []trial, err error) {
	environment := os.Environ()
	defer func() { err = errors.Join(err, setEnvironment(environment)) }()
	for i, c := range cases {
		scene, err := rehearse(ctx, filepath.Join(scratch, strconv.Itoa(i)), c)
		t := trial{c, scene}
		if err == nil {
			err = t.check()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		trials = append(trials, t)
	}
	return trials, nil
}

func setEnvironment(entries []string) (err error) {
	os.Clearenv()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

func rehearse(ctx context.Context, dir string, c Case) (assistant.Scene, error) {
	workspace := filepath.Join(dir, "work")
	if err := errors.Join(os.MkdirAll(workspace, 0o700), setEnvironment([]string{
		"HOME=" + dir, "STEWARD_EMBEDDING_MODEL=none",
		"STEWARD_MODEL=anthropic/none", "ANTHROPIC_API_KEY=none", // a run needs a model, though a rehearsal asks it nothing
	})); err != nil {
		return assistant.Scene{}, err
	}
	h, err := home.Open("")
	if err != nil {
		return assistant.Scene{}, err
	}
	a, err := assistant.Open(ctx, h, slog.New(slog.DiscardHandler))
	if err != nil {
		return assistant.Scene{}, err
	}
	m := assistant.Message{Text: c.Say, Options: session.Options{Workspace: workspace}}
	if c.PA {
		m.To = crew.FrontDoor
	}
	scene, err := a.Rehearse(ctx, m)
	now := regexp.MustCompile(`(?m)^Now: .*`)
	for i, part := range scene.Message.Parts {
		scene.Message.Parts[i].Text = strings.ReplaceAll(now.ReplaceAllString(part.Text, fixedNow), workspace, fixedWorkspace)
	}
	return scene, errors.Join(err, a.Close())
}

func (t trial) tool(name string) (steward.Tool, bool) {
	all := slices.Concat(t.Declared, t.Findable)
	if i := slices.IndexFunc(all, func(tool steward.Tool) bool { return tool.Name == name }); i >= 0 {
		return all[i], true
	}
	return steward.Tool{}, false
}

// check finds what a case names and the product lacks, since no model could pass such a case.
func (t trial) check() error {
	choices := slices.Clone(t.Want)
	for _, name := range slices.Concat(t.May, slices.Collect(maps.Keys(t.Results))) {
		choices = append(choices, Choice{Tool: name})
	}
	for _, choice := range choices {
		for _, name := range choice.tools() {
			tool, ok := t.tool(name)
			if !ok {
				return fmt.Errorf("the run has no tool called %q", name)
			}
			var schema struct{ Properties map[string]json.RawMessage }
			_ = json.Unmarshal(tool.Schema, &schema) // a tool with no schema has no parameters
			for parameter := range choice.Args {
				if schema.Properties[parameter] == nil {
					return fmt.Errorf("%s has no parameter called %q", name, parameter)
				}
			}
		}
	}
	return nil
}
