package action

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/trigger"
)

// A writtenTrigger is a trigger as a model or an older file gives it, which is never with a secret.
type writtenTrigger struct {
	Type            string `json:"type" jsonschema:"interval (every), schedule (at, days), interval_range (every, between, and, days), once (at), cron (expr), file (path), mqtt (topic), dbus (interface, signal) or webhook"`
	Every           string `json:"every,omitempty" jsonschema:"such as 45s or 2h30m"`
	Between         string `json:"between,omitempty" jsonschema:"H:MM"`
	And             string `json:"and,omitempty" jsonschema:"H:MM"`
	At              string `json:"at,omitempty" jsonschema:"24-hour H:MM, or for once an ISO 8601 date and time"`
	Days            string `json:"days,omitempty" jsonschema:"daily, weekdays, weekends, or such as mon,thu"`
	Expr            string `json:"expr,omitempty" jsonschema:"five cron fields"`
	Timezone        string `json:"timezone,omitempty" jsonschema:"IANA name; the user's by default"`
	Path            string `json:"path,omitempty" jsonschema:"a file, folder or glob; for dbus an object path"`
	Topic           string `json:"topic,omitempty"`
	Retained        bool   `json:"retained,omitempty"`
	Interface       string `json:"interface,omitempty"`
	Signal          string `json:"signal,omitempty"`
	Sender          string `json:"sender,omitempty"`
	Bus             string `json:"bus,omitempty" jsonschema:"system or session"`
	PayloadContains string `json:"payload_contains,omitempty"`
	PayloadRegex    string `json:"payload_regex,omitempty"`
	Debounce        string `json:"debounce,omitempty" jsonschema:"the pause that ends a burst of events; 3s by default"`
}

// in gives the user's zone to a time of day that names none, since that is the clock which the model was shown.
func (t writtenTrigger) in(zone *time.Location) writtenTrigger {
	if t.Timezone == "" && t.At+t.Between+t.Expr != "" && zone != time.Local {
		t.Timezone = zone.String()
	}
	return t
}

// settings are the optional fields that a model may write. The hash, the
// outside mark and the status are not among them.
type settings struct {
	Description *string                    `json:"description,omitempty"`
	Arguments   map[string]json.RawMessage `json:"prompt_arguments,omitzero" jsonschema:"a workflow's variables, or an MCP prompt's arguments"`
	Enabled     *bool                      `json:"enabled,omitempty"`
	Reminder    *bool                      `json:"reminder,omitempty" jsonschema:"only show the prompt to the user, with no model call"`
	Notify      *bool                      `json:"notify,omitempty" jsonschema:"send the user each result; without it they hear only of failures"`
	Channels    []string                   `json:"notification_channels,omitzero" jsonschema:"console (default), desktop, file, webhook, slack, teams, ntfy, email"`
	Conditions  []Condition                `json:"conditions,omitzero"`
	Watch       *Watch                     `json:"watch,omitempty" jsonschema:"a free read-only call made first; the prompt runs only when its result has changed. Use it for monitors"`
	Allow       []string                   `json:"allow,omitzero" jsonschema:"globs of tools that its runs may call without asking; the user must approve"`
	Workspace   *string                    `json:"workspace,omitempty" jsonschema:"the folder to run in; by default the daemon's, not the current one"`
	Model       *string                    `json:"model,omitempty"`
	MaxTurns    *int                       `json:"max_turns,omitempty"`
	BudgetUSD   *float64                   `json:"budget_usd,omitempty" jsonschema:"most that one run may cost; 0 is no cap"`
}

var unsettable = []string{
	"description", "prompt_arguments", "reminder", "notify", "notification_channels", "conditions", "watch",
	"allow", "workspace", "model", "max_turns", "budget_usd",
}

type createArgs struct {
	Name    string         `json:"name"`
	Prompt  string         `json:"prompt" jsonschema:"what to do, complete in itself since each run starts afresh; or the path of a .awl workflow; or mcp://SERVER/PROMPT"`
	Trigger writtenTrigger `json:"trigger"`
	settings
}

type updateArgs struct {
	Name    string          `json:"name"`
	Prompt  *string         `json:"prompt,omitempty"`
	Trigger *writtenTrigger `json:"trigger,omitempty" jsonschema:"replaces the whole trigger"`
	settings
	Unset []string `json:"unset,omitempty" jsonschema:"fields to remove, such as watch"`
}

type deleteArgs struct {
	Name string `json:"name"`
}

// Anchored returns the action with its relative paths taken from dir, since
// the daemon works in another folder.
func (a Action) Anchored(dir string) (Action, error) {
	o, _ := parseObject(a.written()) // a struct is an object
	if err := o.anchor(dir, a); err != nil {
		return Action{}, err
	}
	return Parse(encode(o))
}

// anchor makes absolute the paths among o's members, which are all or some of a's.
func (o *object) anchor(dir string, a Action) (err error) {
	fix := func(o *object, key string) {
		if path := o.text(key); path != "" && err == nil {
			if path, err = userfile.ExpandHome(path); !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			o.set(key, filepath.Clean(path))
		}
	}
	fix(o, "workspace")
	if a.Kind() == Workflow {
		fix(o, "prompt")
	}
	if t, _ := parseObject(o.get("trigger")); t != nil && a.Trigger.Type == trigger.File {
		fix(&t, "path")
		o.set("trigger", t)
	}
	return err
}

func (c clerk) create(ctx context.Context, in createArgs, asked time.Time) (proposal, error) {
	in.Trigger = in.Trigger.in(asked.Location())
	a, err := Parse(encode(in))
	if err == nil {
		a, err = a.Anchored(c.Workspace)
	}
	if err == nil {
		err = a.CheckAhead(asked)
	}
	if err != nil {
		return proposal{}, err
	}
	return c.addition(ctx, a, a.Trigger.String(), asked)
}

// patch returns the members that a call changes in an entry.
func (c clerk) patch(old entry, in updateArgs) (object, error) {
	patch, _ := parseObject(encode(in)) // a struct is an object
	patch.set("name", nil)
	patch.set("unset", nil)
	for _, key := range in.Unset {
		if !slices.Contains(unsettable, key) {
			return nil, fmt.Errorf("%q cannot be unset; those that can are %s", key, strings.Join(unsettable, ", "))
		}
		patch = append(patch, member{key: key, value: json.RawMessage("null")})
	}
	e := old.with(patch)
	if e.err != nil {
		return nil, e.err
	}
	if in.Trigger != nil && e.action.Trigger.Type == trigger.Webhook {
		// The model has never seen the secret, so it cannot have meant to remove it.
		before, _ := parseObject(old.members().get("trigger"))
		after, _ := parseObject(patch.get("trigger"))
		after.set("secret", before.get("secret"))
		patch.set("trigger", after)
	}
	return patch, patch.anchor(c.Workspace, e.action)
}

func (c clerk) update(ctx context.Context, in updateArgs, asked time.Time) (proposal, error) {
	old, err := c.book.entry(in.Name)
	if err != nil {
		return proposal{}, err
	}
	if in.Trigger != nil {
		in.Trigger = new(in.Trigger.in(asked.Location()))
	}
	p, err := c.revision(ctx, old, in, asked)
	if err != nil {
		return proposal{}, c.fault(ctx, err, old.outside())
	}
	return p, nil
}

func (c clerk) revision(ctx context.Context, old entry, in updateArgs, asked time.Time) (proposal, error) {
	patch, err := c.patch(old, in)
	if err != nil {
		return proposal{}, err
	}
	e := old.with(patch)
	a, changed := e.action, differences(old, e)
	switch {
	case e.err != nil:
		return proposal{}, e.err
	case old.err == nil && len(changed) == 0:
		return c.idle(fmt.Sprintf("%q is already as you ask. %s", a.Key(), c.outlook(a)), a.Outside), nil
	case !a.Enabled && slices.Equal(changed, []string{"enabled"}):
		// This hands out nothing, and must work even if the workflow is gone.
		return proposal{text: fmt.Sprintf("Disable the action %q", a.Key()), apply: c.replacement(old, e, Vetting{})}, nil
	}
	if old.err != nil || old.action.Trigger.Fingerprint() != a.Trigger.Fingerprint() {
		if err := a.CheckAhead(asked); err != nil {
			return proposal{}, err
		}
		e = e.without("status") // what has run is to run again
	}
	// Whoever changes the prompt of an action that has grants gets to use them.
	v, grants, err := c.vet(ctx, a)
	if err != nil {
		return proposal{}, err
	}
	if was := old.action.BudgetUSD; was != nil && looser(v.BudgetUSD, *was) {
		grants = true
	}
	if e = e.without("script_sha256"); v.ScriptHash != "" {
		e = e.with(object{{key: "script_sha256", value: encode(v.ScriptHash)}})
	}
	return proposal{
		text:   fmt.Sprintf("Change the action %q (%s) to\n%s", in.Name, strings.Join(changed, ", "), a.Describe(v)),
		insist: grants, apply: c.replacement(old, e, v),
	}, nil
}

// differences names the fields in which two entries differ.
func differences(old, e entry) (keys []string) {
	before, after := old.members(), e.members()
	if old.err == nil && e.err == nil { // so that a default counts as what it stands for
		before, _ = parseObject(old.action.written())
		after, _ = parseObject(e.action.written())
	}
	for _, m := range slices.Concat(after, before) {
		if !sameJSON(before.get(m.key), after.get(m.key)) && !slices.Contains(keys, m.key) {
			keys = append(keys, m.key)
		}
	}
	return keys
}

// replacement returns the function that puts e where old is.
func (c clerk) replacement(old, e entry, v Vetting) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		if outside, err := c.Outside(ctx); err != nil {
			return "", access.Halt(err)
		} else if outside {
			e = e.with(object{{key: "outside", value: encode(true)}})
		}
		err := c.book.edit(ctx, func(d *document) error {
			i := d.index(old)
			if i < 0 {
				return errStale
			}
			return d.put(i, e)
		})
		if err != nil {
			return "", err
		}
		text, err := c.reveal(ctx, c.receipt("Changed", e.action, v), old.outside())
		if e.action.Enabled {
			text += c.daemonWarning()
		}
		return text, err
	}
}

func (c clerk) remove(_ context.Context, in deleteArgs, _ time.Time) (proposal, error) {
	d, err := c.book.read()
	if err != nil {
		return proposal{}, err
	}
	e, _, err := d.locate(in.Name)
	if err == nil {
		err = d.remove(in.Name) // from this copy, so that nobody is asked in vain
	}
	if err != nil {
		return proposal{}, err
	}
	text := fmt.Sprintf("Delete the action %q, which is not valid", in.Name)
	if e.err == nil {
		text = fmt.Sprintf("Delete the action %q\n%s", in.Name, e.action.Outline())
	}
	return proposal{
		text: text,
		apply: func(ctx context.Context) (string, error) {
			return fmt.Sprintf("Deleted %q.", in.Name), c.book.Delete(ctx, in.Name)
		},
	}, nil
}
