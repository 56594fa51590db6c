package assistant

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/jq"
	"github.com/steward/steward/internal/schedule"
)

const (
	// lookLimit is how long a firing waits for a server.
	lookLimit = 2 * time.Minute
	// maxSight is how many bytes of a watched result are kept. A hash stands for the rest.
	maxSight = 200 << 10
)

// Look makes an action's watched call. It passes the gate as a run's would, but nobody can be asked.
func (a actor) Look(ctx context.Context, act action.Action) (schedule.Sight, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lookLimit, fmt.Errorf("there was no answer within %v", lookLimit))
	defer cancel()
	run, plan, err := a.blankRun(ctx, act)
	if err != nil {
		return schedule.Sight{}, err
	}
	run.ID, run.Kind = "watch:"+act.Name, kindWatch // for the audit trail
	d := &driver{Assistant: a.Assistant, Lease: a.Sessions.Detached(run), plan: plan, face: logFace{a.Log}}
	text, err := d.call(ctx, steward.Call{Name: act.Watch.Tool, Args: act.Watch.Arguments})
	if err == nil {
		text, err = normalize(ctx, text, act.Watch.JQ)
	}
	if len(text) > maxSight {
		text = fmt.Sprintf("%s\n[The whole has %d bytes, and the SHA-256 %x]", clip.To(text, maxSight), len(text), sha256.Sum256([]byte(text)))
	}
	return schedule.Sight{Text: text, Outside: d.Run.Outside}, err
}

// call returns the whole result of a read-only call, without a fence.
func (d *driver) call(ctx context.Context, call steward.Call) (text string, err error) {
	tools, err := d.toolsWithoutModel(ctx)
	if err != nil {
		return "", err
	}
	tool, call, err := tools.find(ctx, call)
	if err != nil {
		return "", err
	}
	// Fetching changes nothing either. It asks only because of what an address can carry.
	if tool.EffectOf(call.Args) != steward.EffectRead && tool.Name != "fetch_url" {
		return "", errors.New("only a read-only tool can be watched; if this is one, list it in its server's readonly_tools")
	}
	if tool.Outside {
		d.Run.Outside, tool.Outside = true, false
	}
	tool.Tool = masking(tool.Tool, d.Home.Secrets)
	tools.gate.Run = unmarked{d}
	result, err := d.tracer.Tool(tools.gate.Guard(tool)).Run(access.WantWhole(ctx), call.Args)
	if err == nil && result.IsError {
		err = errors.New(clip.To(result.Text, 1000))
	}
	return result.Text, err
}

// unmarked is a watch as the gate sees it. Its arguments are fixed, so no stranger has a say in them.
type unmarked struct{ *driver }

func (unmarked) Outside(context.Context) (bool, error) { return false, nil }

func unattended(q access.Question) error {
	if q.Always == "" {
		return errors.New("the call needs an answer, and a watch cannot ask")
	}
	return fmt.Errorf("a watch cannot ask for approval, so it needs a grant for %s; see steward permissions --help, or the action's \"allow\"", q.Always)
}

// normalize filters a result, and lays out JSON so that the order of keys is no change, and a change is a line.
func normalize(ctx context.Context, text, filter string) (string, error) {
	if filter == "" {
		if !json.Valid([]byte(text)) {
			return text, nil
		}
		filter = "."
	}
	query, err := jq.Compile(filter)
	if err != nil {
		return "", err
	}
	values, err := query.Run(ctx, []byte(text), jq.Options{})
	if err != nil {
		return "", fmt.Errorf("its jq filter: %w", err)
	}
	for i, value := range values {
		var out bytes.Buffer
		if err := json.Indent(&out, value, "", " "); err != nil {
			return "", err
		}
		values[i] = out.Bytes()
	}
	return jq.Text(values, true), nil
}

// change returns how an occasion's watched result differs from the one before, as a diff.
func change(o schedule.Occasion) string {
	if o.Before == nil {
		return ""
	}
	line := func(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }
	return udiff.Unified("before", "now", line(*o.Before), line(o.Sight.Text))
}
