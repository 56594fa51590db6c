package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/trigger"
)

// An actionForm is the flags of "actions add".
type actionForm struct {
	flags *pflag.FlagSet

	action        action.Action
	trigger       trigger.Trigger
	when, between string
	webhook       bool
	disabled      bool
	budget        float64
	arguments     []string
}

func (c *cli) addActionCommand() *cobra.Command {
	var form actionForm
	cmd := c.command("add NAME [PROMPT...]", "Add an action", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		act, err := form.read(args, time.Now())
		if err != nil {
			return usageError{err}
		}
		return c.addAction(ctx, a, act)
	})
	cmd.Long = `Add an action. PROMPT is what to do, the path of a .awl workflow, or
mcp://SERVER/PROMPT. Give one trigger: --every, --at, --cron, --when, --file or
--webhook. Adding a workflow approves its backticked commands, which are shown.

For anything else, such as an MQTT trigger, a watch or conditions, give one JSON
object, as in event-schedules.json, instead of NAME, PROMPT and the flags.`
	cmd.Example = `  steward actions add plants "Which plants need water?" --at 7:45 --days mon,thu --notify
  steward actions add tea "Take the tea out" --when "in 4 minutes" --reminder --channel desktop
  steward actions add triage triage.awl --every 1h --between 9:00-17:00 --arg project=WEB
  steward actions add '{"name": "door", "prompt": "Log it", "trigger": {"type": "mqtt", "topic": "home/door"}}'`
	form.bind(cmd)
	return cmd
}

func (f *actionForm) bind(cmd *cobra.Command) {
	f.flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.flags.StringVar(&f.trigger.Every, "every", "", "run at once, and again this `duration` after each run, such as 2h30m")
	f.flags.StringVar(&f.between, "between", "", "with --every, only in this `window`, such as 9:00-17:00")
	f.flags.StringVar(&f.trigger.At, "at", "", "run at this `time` of day, such as 7:45")
	f.flags.StringVar(&f.trigger.Days, "days", "", "with --at or --between, on these `days`: daily (default), weekdays, weekends, or such as mon,thu")
	f.flags.StringVar(&f.trigger.Expr, "cron", "", "run on this five-field cron `schedule`")
	f.flags.StringVar(&f.when, "when", "", "run once at this `time`, such as \"in 2 hours\" or \"next friday 14:30\"")
	f.flags.StringVar(&f.trigger.Timezone, "timezone", "", "read times in this IANA `zone`, such as Europe/Berlin")
	f.flags.StringVar(&f.trigger.Path, "file", "", "run when this `path` changes: a file, a folder or a glob")
	f.flags.BoolVar(&f.webhook, "webhook", false, "run on POST /hooks/NAME")

	f.flags.BoolVar(&f.action.Reminder, "reminder", false, "only send PROMPT as a notification, with no model call")
	f.flags.BoolVar(&f.action.Notify, "notify", false, "send each result as a notification")
	f.flags.StringSliceVar(&f.action.Channels, "channel", nil, "notify on this `channel`: console, desktop, file, webhook, slack, teams, ntfy or email")
	f.flags.StringSliceVar(&f.action.Allow, "allow", nil, "let its runs call the tools that match this `glob` without asking")
	f.flags.StringArrayVar(&f.arguments, "arg", nil, "give the workflow or MCP prompt a `NAME=VALUE`")
	f.flags.Float64Var(&f.budget, "budget", 0, "cap each run at this many `dollars`; 0 is no cap")
	f.flags.StringVar(&f.action.Model, "model", "", modelHelp)
	f.flags.StringVar(&f.action.Workspace, "workspace", "", "run in this `folder`, instead of the daemon's")
	f.flags.StringVar(&f.action.Description, "description", "", "a `note` on what it is for")
	f.flags.BoolVar(&f.disabled, "disabled", false, "save it, but do not let it fire")
	cmd.Flags().AddFlagSet(f.flags)
}

// given returns those of the flags that are on the command line, or all that are if none is named.
func (f *actionForm) given(names ...string) (flags []string) {
	f.flags.VisitAll(func(flag *pflag.Flag) {
		off := flag.Value.Type() == "bool" && flag.Value.String() == "false"
		if flag.Changed && !off && (len(names) == 0 || slices.Contains(names, flag.Name)) {
			flags = append(flags, "--"+flag.Name)
		}
	})
	return flags
}

func (f *actionForm) read(args []string, now time.Time) (action.Action, error) {
	raw, err := f.written(args, now)
	if err != nil {
		return action.Action{}, err
	}
	act, err := action.Parse(raw)
	if bad, ok := errors.AsType[*trigger.ValueError](err); ok && len(f.given()) > 0 {
		name := cmp.Or(map[string]string{"expr": "cron", "and": "between", "path": "file"}[bad.Field], bad.Field)
		return action.Action{}, fmt.Errorf("--%s is %q: %w", name, f.flags.Lookup(name).Value, bad.Err)
	} else if err != nil {
		return action.Action{}, err
	}
	act.CreatedBy, act.CreatedAt = cmp.Or(act.CreatedBy, "user"), now.Format(time.RFC3339)
	return act, act.CheckAhead(now)
}

// written returns the action as the file would have it.
func (f *actionForm) written(args []string, now time.Time) (json.RawMessage, error) {
	if strings.HasPrefix(strings.TrimSpace(args[0]), "{") {
		if len(args) > 1 || len(f.given()) > 0 {
			return nil, errors.New("a JSON object is the whole action; put the prompt and the flags' values in it")
		}
		return json.RawMessage(args[0]), action.CheckKeys(json.RawMessage(args[0]))
	}
	if len(args) == 1 {
		return nil, errors.New("PROMPT is missing")
	}
	t, err := f.readTrigger(now)
	if err != nil {
		return nil, err
	}
	act := f.action
	act.Name, act.Prompt, act.Enabled = args[0], strings.Join(args[1:], " "), !f.disabled
	act.Notify = act.Notify || len(act.Channels) > 0
	if f.flags.Changed("budget") {
		act.BudgetUSD = &f.budget
	}
	vars, err := variables("", f.arguments)
	if err != nil {
		return nil, err
	}
	act.Arguments = map[string]json.RawMessage{}
	for name, value := range vars {
		if act.Arguments[name], err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	if act.RawTrigger, err = json.Marshal(t); err != nil {
		return nil, err
	}
	return json.Marshal(act)
}

func (f *actionForm) readTrigger(now time.Time) (t trigger.Trigger, err error) {
	kinds := f.given("every", "at", "cron", "when", "file", "webhook")
	if len(kinds) == 0 {
		return t, errors.New("say when it runs, with --every, --at, --cron, --when, --file or --webhook")
	} else if len(kinds) > 1 {
		return t, fmt.Errorf("an action has one trigger; choose one of %s", strings.Join(kinds, " and "))
	}
	if flag := f.flags.Lookup(strings.TrimPrefix(kinds[0], "--")); strings.TrimSpace(flag.Value.String()) == "" {
		return t, fmt.Errorf("%s is empty", kinds[0])
	}
	t = f.trigger
	var idle []string // the flags that mean nothing to this trigger
	switch kind := kinds[0]; {
	case kind == "--every" && f.between != "":
		var ok bool
		if t.Between, t.And, ok = strings.Cut(f.between, "-"); !ok {
			return t, fmt.Errorf("--between is %q; write it as 9:00-17:00", f.between)
		}
		t.Type = trigger.IntervalRange
	case kind == "--every":
		t.Type, idle = trigger.Interval, f.given("days", "timezone")
	case kind == "--at":
		t.Type, t.Days, idle = trigger.Schedule, cmp.Or(t.Days, "daily"), f.given("between")
	case kind == "--cron":
		t.Type, idle = trigger.Cron, f.given("days", "between")
	case kind == "--when":
		t.Type, idle = trigger.Once, f.given("days", "between")
		t.At, err = understandTime(f.when, t.Timezone, now)
	case kind == "--file":
		t.Type, idle = trigger.File, f.given("days", "between", "timezone")
	default:
		t.Type, idle = trigger.Webhook, f.given("days", "between", "timezone")
	}
	if len(idle) > 0 {
		return t, fmt.Errorf("%s has no meaning with %s alone; leave it out, or use --at, or --every with --between", idle[0], kinds[0])
	}
	return t, err
}

func understandTime(text, zone string, now time.Time) (string, error) {
	if zone != "" {
		location, err := time.LoadLocation(zone)
		if err != nil {
			return "", fmt.Errorf("--timezone: %w; use a name such as Europe/Berlin", err)
		}
		now = now.In(location)
	}
	due, err := trigger.ParseWhen(text, now)
	if err != nil {
		return "", fmt.Errorf("--when: %w", err)
	}
	return due.Format(time.RFC3339), nil
}

func (c *cli) addAction(ctx context.Context, a *assistant.Assistant, act action.Action) error {
	dir, err := c.workspace()
	if err != nil {
		return err
	}
	if act, err = act.Anchored(dir); err != nil {
		return err
	}
	vetting, err := a.VetAction(ctx, act)
	if err != nil {
		return err
	}
	act.ScriptHash = vetting.ScriptHash
	saved, added, err := a.Actions.Add(ctx, act)
	if err != nil {
		return err
	}
	for _, warning := range vetting.Warnings {
		c.note("warning: " + warning)
	}
	c.warnIfNoDaemon(a)
	return c.print(struct {
		action.Row
		Added bool `json:"added"`
	}{saved.Row(nil), added}, func(w io.Writer) {
		switch {
		case added:
			fmt.Fprintf(w, "Added %s\n%s", saved.Key(), saved.Describe(vetting))
		case saved.Enabled:
			fmt.Fprintf(w, "Nothing was added, since %s already does that job. To replace it, delete it first.\n", saved.Key())
		default:
			fmt.Fprintf(w, "Nothing was added, since %s is that job, and only needs to be enabled.\n", saved.Key())
		}
	})
}
