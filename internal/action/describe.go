package action

import (
	"fmt"
	"strconv"
	"strings"
)

// Redacted returns the action without its webhook's secret, to be shown and not saved.
func (a Action) Redacted() Action {
	if a.Trigger.Secret != "" {
		a.Trigger.Secret = "(hidden)"
	}
	a.RawTrigger = encode(a.Trigger)
	return a
}

// Describe lays out all that a person must know to approve an action. It does
// not depend on the clock. No value can pose as a line of its own.
func (a Action) Describe(v Vetting) string { return a.describe(a.Trigger.String(), v) }

// Outline says when an action runs and what it does. Unlike [Action.Describe], it needs no vetting.
func (a Action) Outline() string {
	var s sheet
	s.addWhen(a.Trigger.String())
	s.add("Prompt", a.Prompt)
	return s.String()
}

func (a Action) describe(when string, v Vetting) string {
	var s sheet
	s.addWhen(when)
	if !a.Enabled {
		s.add("State", "disabled")
	}
	s.add("About", a.Description)
	if w := a.Watch; w != nil {
		s.add("Watches", strings.TrimSpace(w.Tool+" "+string(encode(w.Arguments))+" "+w.JQ))
	}
	switch a.Kind() {
	case Reminder:
		s.add("Reminder", a.Prompt)
	case Workflow:
		s.add("Workflow", a.Prompt)
		s.add("SHA-256", v.ScriptHash)
	default:
		s.add("Prompt", a.Prompt)
	}
	if len(a.Arguments) > 0 {
		s.add("Arguments", string(encode(a.Arguments)))
	}
	for _, c := range a.Conditions {
		s.add("If", c.If+", then "+string(encode(c.Then)))
	}
	if a.Notify || a.Reminder {
		s.add("Notifies", strings.Join(a.Channels, ", "))
	} else {
		s.add("Notifies", "only if it fails or needs you")
	}
	s.add("Workspace", a.Workspace)
	s.add("Model", a.Model)
	if a.MaxTurns > 0 {
		s.add("Max turns", strconv.Itoa(a.MaxTurns))
	}
	for _, glob := range a.Allow {
		s.add("Grants", glob)
	}
	for _, command := range v.Commands {
		s.add("Grants", "the command `"+command+"`")
	}
	if len(a.Allow)+len(v.Commands) == 0 {
		s.add("Grants", "none")
	}
	if a.Kind() != Reminder || a.BudgetUSD != nil {
		s.add("Budget", budget(v.BudgetUSD))
	}
	return s.String()
}

func budget(usd float64) string {
	switch {
	case usd == 0:
		return "no cap"
	case usd < 0.01:
		return fmt.Sprintf("$%g a run", usd)
	}
	return fmt.Sprintf("$%.2f a run", usd)
}

// A sheet is a column of labels beside one of values.
type sheet struct{ strings.Builder }

func (s *sheet) add(label, value string) {
	if value == "" {
		return
	}
	for _, line := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r) }) {
		fmt.Fprintf(s, "  %-10s %s\n", label, line)
		label = ""
	}
}

// NoDaemon is the warning for whoever makes an action while nothing would run it.
func (b *Book) NoDaemon() string {
	bot := ""
	if b.Home.Bot != "default" {
		bot = " --bot " + b.Home.Bot
	}
	return fmt.Sprintf("No daemon is running, so no action fires. Start one with `steward serve%s`, or for good with `steward service install%[1]s`.", bot)
}

func (s *sheet) addWhen(trigger string) { s.add("When", strings.TrimPrefix(trigger, "when ")) }
