package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/trigger"
)

const (
	usualHistory, maxHistory = 5, 50
	maxListedPrompt          = 120 // characters

	// momentLayout names the weekday and the zone, so that a misreading stands out.
	momentLayout = "Monday 2 January 2006 at 15:04:05 MST (-07:00)"
)

// A Desk is what the tools must know of the run that calls them, and of the scheduler.
type Desk struct {
	Workspace string // what a relative path starts from
	Now       func() time.Time
	// Vet says what an action would run with, or why it cannot run.
	Vet    func(context.Context, Action) (Vetting, error)
	Status func(ctx context.Context, a Action, history int) (Status, error)
	// Serving says whether a daemon is running.
	Serving func() bool
	// Outside says whether the session holds outside content, and MarkOutside notes that it does.
	Outside     func(context.Context) (bool, error)
	MarkOutside func(context.Context) error
}

// A clerk keeps the book for one run.
type clerk struct {
	Desk
	book *Book
}

// Tools returns the tools with which a model keeps actions. Those that change
// something work only behind the gate, since they do exactly what it let through.
func (b *Book) Tools(d Desk) []access.Tool {
	c := clerk{d, b}
	return []access.Tool{
		changing(c, "schedule_action",
			"Set a reminder, or schedule a task for one later time. Remind the user of something in an hour, tomorrow or on a date. Tell the user the time that was understood.",
			c.schedule),
		changing(c, "create_action",
			"Create a recurring job, monitor or automation: a prompt, workflow or reminder that runs unattended, daily or on another schedule, interval or cron, or on a file, MQTT, D-Bus or webhook event.",
			c.create),
		changing(c, "update_action", "Change, reschedule, enable, disable or pause a scheduled action. Only the fields given change.", c.update),
		changing(c, "delete_action", "Delete a scheduled action, or cancel a reminder.", c.remove),
		{Tool: steward.Func("list_actions", "List the scheduled actions, monitors and reminders, with when each runs next and how it last ended.", c.list).ReadOnly()},
		{Tool: steward.Func("get_action", "Show a scheduled action's definition and status, and the history and results of its recent runs.", c.get).ReadOnly()},
	}
}

// reveal returns text for the model, after marking the session if strangers may have written it.
func (c clerk) reveal(ctx context.Context, text string, outside bool) (string, error) {
	if !outside {
		return text, nil
	}
	if err := c.MarkOutside(ctx); err != nil {
		return "", access.Halt(err)
	}
	return access.Fence(text), nil
}

type listArgs struct {
	TriggerType string `json:"trigger_type,omitempty" jsonschema:"only those with this type of trigger, such as once"`
}

func (c clerk) list(ctx context.Context, in listArgs) (string, error) {
	file, err := c.book.Load()
	if err != nil {
		return "", err
	}
	var lines []string
	outside := false
	for _, a := range file.Actions {
		if in.TriggerType != "" && in.TriggerType != "all" && a.Trigger.Type != trigger.Type(strings.ToLower(in.TriggerType)) {
			continue
		}
		status, err := c.Status(ctx, a, 0)
		if err != nil {
			return "", err
		}
		lines, outside = append(lines, c.summary(a, status)), outside || a.Outside
	}
	if len(lines) == 0 {
		lines = []string{fmt.Sprintf("None of the %d actions has a trigger of type %q.", len(file.Actions), in.TriggerType)}
	}
	for _, p := range file.Problems {
		lines, outside = append(lines, p.String()), outside || p.outside
	}
	text, err := c.reveal(ctx, strings.Join(lines, "\n"), outside)
	return text + c.daemonWarning(), err
}

func (c clerk) summary(a Action, s Status) string {
	facts := []string{oneLine(a.Trigger.String())}
	switch {
	case !a.Enabled:
		facts = append(facts, "disabled")
	case s.Waits():
		facts = append(facts, "waits for the user")
	case s.Running != "":
		facts = append(facts, "running")
	case s.Next != nil:
		facts = append(facts, "next "+c.stamp(*s.Next))
	}
	if s.Last != nil {
		facts = append(facts, fmt.Sprintf("last %s at %s", s.Last.Status, c.stamp(s.Last.Time)))
	}
	prompt := oneLine(a.Prompt)
	if cut := fmt.Sprintf("%.*s", maxListedPrompt, prompt); cut != prompt {
		prompt = cut + "…"
	}
	return fmt.Sprintf("%s: %s\n  %s: %s", a.Key(), strings.Join(facts, "; "), a.Kind(), prompt)
}

func (c clerk) stamp(t time.Time) string { return t.In(c.Now().Location()).Format(time.RFC3339) }

func (c clerk) daemonWarning() string {
	if c.Serving() {
		return ""
	}
	return "\nWarning, to pass on to the user: " + c.book.NoDaemon()
}

type getArgs struct {
	Name         string  `json:"name"`
	HistoryLimit *uint16 `json:"history_limit,omitempty" jsonschema:"how many runs to show; 5 by default, 50 at most"`
}

func (c clerk) get(ctx context.Context, in getArgs) (string, error) {
	e, err := c.book.entry(in.Name)
	if err != nil {
		return "", err
	}
	if e.err != nil {
		return "", c.fault(ctx, c.book.problem(e).err(), e.outside())
	}
	history := usualHistory
	if in.HistoryLimit != nil {
		history = min(int(*in.HistoryLimit), maxHistory)
	}
	status, err := c.Status(ctx, e.action, history)
	if err != nil {
		return "", err
	}
	outside := e.action.Outside || status.Last != nil && status.Last.Outside ||
		slices.ContainsFunc(status.History, func(f Firing) bool { return f.Outside })
	text, err := c.reveal(ctx, string(encode(struct {
		Action Action `json:"action"`
		Status Status `json:"status"`
	}{e.action.Redacted(), status})), outside)
	return text + c.daemonWarning(), err
}

// fault is [clerk.reveal] for an error, which may quote the action.
func (c clerk) fault(ctx context.Context, cause error, outside bool) error {
	if !outside {
		return cause
	}
	text, err := c.reveal(ctx, cause.Error(), true)
	if err != nil {
		return err
	}
	return errors.New(text)
}
