package action

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/trigger"
)

// repeatWithin is how soon a second "in 2 hours" must follow the first to mean the same time.
const repeatWithin = time.Minute

// namedAfter is how many characters of its prompt name an errand that has no description.
const namedAfter = 50

// An errand is something for one time, as schedule_action and the older file describe it.
type errand struct {
	Prompt       string `json:"prompt" jsonschema:"the text of the reminder, or with execute_query what to do"`
	Description  string `json:"description,omitempty" jsonschema:"a few words, which name it"`
	ExecuteQuery bool   `json:"execute_query,omitempty" jsonschema:"carry the prompt out at that time, instead of only showing it"`
	Notify       *bool  `json:"notify,omitempty" jsonschema:"send the user the result; true by default"`
	CreateReport bool   `json:"create_report,omitempty" jsonschema:"with execute_query, also save the result as a report"`
}

func (e errand) at(when string, channels []string) (Action, error) {
	a := Action{
		Name:       cmp.Or(firstOf(e.Description, 190), firstOf(e.Prompt, namedAfter), "reminder"),
		Prompt:     e.Prompt,
		RawTrigger: encode(writtenTrigger{Type: "once", At: when}),
		Enabled:    true, Reminder: !e.ExecuteQuery, Notify: e.Notify == nil || *e.Notify,
		Channels: channels, Status: "pending",
	}
	if e.CreateReport && a.Kind() == Plain && a.Prompt != "" {
		a.Prompt += "\n\nSave the result as a report."
	}
	return Parse(a.written())
}

var numbered = lazy.Regexp(` \(\d+\)$`)

// ReminderTitle returns the action's name, unless that only repeats the text that it would stand over.
func (a Action) ReminderTitle() string {
	name := numbered().ReplaceAllString(a.Name, "")
	if name == firstOf(a.Prompt, namedAfter) || strings.EqualFold(strings.TrimRight(name, ".!"), strings.TrimRight(oneLine(a.Prompt), ".!")) {
		return "Reminder"
	}
	return a.Name
}

type scheduleArgs struct {
	errand
	TimeSpec string `json:"time_spec" jsonschema:"as people say it: in 2 hours, tomorrow at 9am, next friday 14:30, 2027-01-05 14:00"`
}

func (c clerk) schedule(ctx context.Context, in scheduleArgs, asked time.Time) (proposal, error) {
	due, err := c.understand(in, asked)
	if err != nil {
		return proposal{}, err
	}
	a, err := in.at(due.Format(time.RFC3339), []string{"desktop", "file"})
	if err == nil {
		a, err = a.Anchored(c.Workspace)
	}
	if err != nil {
		return proposal{}, err
	}
	return c.addition(ctx, a, fmt.Sprintf("once, %q, counted from when you were first asked", in.TimeSpec), asked)
}

// understand returns the time that a call means. If it repeats a call of a
// moment ago, that is the earlier one's time, so that the two are one job.
func (c clerk) understand(in scheduleArgs, asked time.Time) (time.Time, error) {
	file, err := c.book.Load()
	if err != nil {
		return time.Time{}, err
	}
	for _, a := range file.Actions {
		created, err := time.Parse(time.RFC3339, a.CreatedAt)
		if err != nil || !a.once() || !strings.HasPrefix(a.Prompt, in.Prompt) || asked.Sub(created).Abs() > repeatWithin {
			continue
		}
		due, _ := a.Trigger.First(asked)
		if meant, err := trigger.ParseWhen(in.TimeSpec, created.In(asked.Location())); err == nil && meant.Equal(due) && due.After(asked) {
			return meant, nil
		}
	}
	return trigger.ParseWhen(in.TimeSpec, asked)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// firstOf returns a name of at most n characters from the start of text, with room for a number.
func firstOf(text string, n int) string {
	text = fmt.Sprintf("%.*s", n, oneLine(text))
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), maxName-10)], ""))
}
