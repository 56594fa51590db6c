// Package action keeps what the assistant does by itself: the actions of
// event-schedules.json, each a prompt and the trigger that starts it.
//
// [Book.Load] reads them, the other methods of a [Book] edit the file as its
// owner would, and [Book.Tools] lets a model do so. Nothing here runs an action
// or remembers that one ran.
package action

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/base/jq"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/trigger"
)

// synthesisPrompt is the prompt of the one built-in action.
const synthesisPrompt = builtinPrefix + "kg_synthesis"

const (
	builtinPrefix = "__builtin__:"
	mcpPrefix     = "mcp://"
	maxName       = 200 // bytes, so that a log file can be named after it
)

var (
	localChannels = []string{"console", "desktop", "file"}
	allChannels   = slices.Concat(localChannels, []string{"webhook", "slack", "teams", "ntfy", "email"})
)

// An Action is a prompt, and when and how to run it. Make one with [Parse].
type Action struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Prompt      string          `json:"prompt"`
	Trigger     trigger.Trigger `json:"-"`
	// RawTrigger is the trigger as it was written, with its secret. It is what gets saved.
	RawTrigger json.RawMessage            `json:"trigger"`
	Enabled    bool                       `json:"enabled"`
	Arguments  map[string]json.RawMessage `json:"prompt_arguments,omitempty"`
	MaxTurns   int                        `json:"max_turns,omitempty"` // 0 for the usual limit
	Reminder   bool                       `json:"reminder,omitempty"`
	Notify     bool                       `json:"notify,omitempty"`
	Channels   []string                   `json:"notification_channels,omitempty"` // in lower case, and never empty
	Conditions []Condition                `json:"conditions,omitempty"`
	Watch      *Watch                     `json:"watch,omitempty"`

	Allow     []string `json:"allow,omitempty"`
	Workspace string   `json:"workspace,omitempty"` // as written: it may start with "~"
	Model     string   `json:"model,omitempty"`
	BudgetUSD *float64 `json:"budget_usd,omitempty"`
	// ScriptHash is the hex SHA-256 of the workflow as the user approved it.
	ScriptHash string `json:"script_sha256,omitempty"`
	// Outside says that it was made or changed in a session that held outside content.
	Outside bool `json:"outside,omitempty"`

	Status    string `json:"status,omitempty"` // of a one-time action: pending, completed or failed
	CreatedBy string `json:"created_by,omitempty"`
	CreatedAt string `json:"created_at,omitempty"`
}

// A Watch is a read-only call whose result must change for the prompt to run.
type Watch struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	JQ        string          `json:"jq,omitempty" jsonschema:"a filter that keeps the part that matters"`
}

// A Kind says what an action's prompt is.
type Kind string

// The kinds of action.
const (
	Plain     Kind = "plain"
	Workflow  Kind = "workflow"
	MCPPrompt Kind = "mcp"
	Synthesis Kind = "synthesis"
	Reminder  Kind = "reminder"
)

// Parse reads and checks one action as it is written in the file.
func Parse(raw json.RawMessage) (Action, error) {
	a := Action{Enabled: true}
	if err := json.Unmarshal(raw, &a); err != nil {
		return Action{}, inPlainWords(err)
	}
	switch {
	case strings.TrimSpace(a.Name) == "":
		return Action{}, errors.New(`"name" is missing`)
	case len(a.Name) > maxName || strings.ContainsFunc(a.Name, unicode.IsControl):
		return Action{}, fmt.Errorf("a name must be one line of at most %d bytes", maxName)
	case strings.TrimSpace(a.Prompt) == "":
		return Action{}, errors.New(`"prompt" is missing`)
	case isNull(a.RawTrigger):
		return Action{}, errors.New(`"trigger" is missing; an example is {"type": "interval", "every": "1h"}`)
	}
	var err error
	if a.Trigger, err = trigger.Parse(a.RawTrigger); err != nil {
		return Action{}, err
	}
	a.Status = strings.ToLower(a.Status)
	if a.Channels, err = parseChannels(a.Channels); err != nil {
		return Action{}, err
	}
	if err := cmp.Or(a.checkPrompt(), a.checkLimits(), a.Watch.check(), checkConditions(a.Conditions)); err != nil {
		return Action{}, err
	}
	return a, nil
}

// CheckKeys refuses a key that [Parse] would ignore, and that [Book.Add] would so lose.
func CheckKeys(raw json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(new(Action)); err != nil {
		return fmt.Errorf("the JSON object is not an action: %w", inPlainWords(err))
	}
	return nil
}

// inPlainWords rewrites an error that names Go types.
func inPlainWords(err error) error {
	fault, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	want := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.String: "text in quotes", reflect.Int: "a whole number",
		reflect.Float64: "a number", reflect.Slice: "a list",
	}[fault.Type.Kind()]
	subject := "an action"
	if fault.Field != "" {
		subject = fmt.Sprintf("%q", fault.Field)
	}
	return fmt.Errorf("%s must be %s, but this is a JSON %s", subject, cmp.Or(want, "an object"), fault.Value)
}

func parseChannels(names []string) ([]string, error) {
	if len(names) == 0 {
		return []string{"console"}, nil
	}
	var channels []string
	for _, name := range names {
		channel := strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(allChannels, channel) {
			return nil, fmt.Errorf("unknown notification channel %q; use %s", name, strings.Join(allChannels, ", "))
		}
		if !slices.Contains(channels, channel) {
			channels = append(channels, channel)
		}
	}
	return channels, nil
}

func (a Action) checkPrompt() error {
	switch server, prompt := a.MCPPrompt(); {
	case a.Kind() == MCPPrompt && (server == "" || prompt == ""):
		return fmt.Errorf("the prompt %q must have the form mcp://SERVER/PROMPT", a.Prompt)
	case a.Kind() == Plain && strings.HasPrefix(a.Prompt, builtinPrefix):
		return fmt.Errorf("unknown built-in %q; the only one is %s", a.Prompt, synthesisPrompt)
	}
	return nil
}

func (a Action) checkLimits() error {
	switch {
	case a.MaxTurns < 0:
		return errors.New(`"max_turns" cannot be negative`)
	case a.BudgetUSD != nil && *a.BudgetUSD < 0:
		return errors.New(`"budget_usd" cannot be negative; 0 is no cap`)
	}
	for _, glob := range a.Allow {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return fmt.Errorf(`%q in "allow" is not a tool's name or a pattern such as "jira__*"`, glob)
		}
	}
	return nil
}

func (w *Watch) check() error {
	switch {
	case w == nil:
		return nil
	case w.Tool == "":
		return errors.New(`"watch" needs the name of a read-only "tool"`)
	case isNull(w.Arguments):
		w.Arguments = json.RawMessage("{}")
	case w.Arguments[0] != '{':
		return errors.New(`"watch.arguments" must be an object`)
	}
	if w.JQ != "" {
		if _, err := jq.Compile(w.JQ); err != nil {
			return fmt.Errorf(`"watch.jq": %w`, err)
		}
	}
	return nil
}

// Key identifies an action. It is the name, and for a one-time action, which
// may share its name, also the time as it is written.
func (a Action) Key() string {
	if !a.once() {
		return a.Name
	}
	var once struct{ At string }
	_ = json.Unmarshal(a.RawTrigger, &once) // Parse has read it
	return a.Name + "@" + once.At
}

func (a Action) once() bool { return a.Trigger.Type == trigger.Once }

// Finished says whether the file marks a one-time action as having run.
func (a Action) Finished() bool {
	return a.once() && (a.Status == "completed" || a.Status == "failed")
}

// Kind says how the prompt is to be taken.
func (a Action) Kind() Kind {
	switch {
	case a.Reminder:
		return Reminder
	case a.Prompt == synthesisPrompt:
		return Synthesis
	case userfile.HasExt(a.Prompt, ".awl"):
		return Workflow
	case strings.HasPrefix(a.Prompt, mcpPrefix):
		return MCPPrompt
	}
	return Plain
}

// MCPPrompt returns the parts of the prompt of an action of that kind.
func (a Action) MCPPrompt() (server, prompt string) {
	server, prompt, _ = strings.Cut(strings.TrimPrefix(a.Prompt, mcpPrefix), "/")
	return server, prompt
}

// A Vetting is what an action would run with, beyond what it says itself.
type Vetting struct {
	Script     string   // the absolute path of its workflow, if it has one
	ScriptHash string   // of that file as it is now
	Commands   []string // what the workflow's backticks grant
	BudgetUSD  float64  // the cap in force for a run; 0 is none
	Warnings   []string
}
