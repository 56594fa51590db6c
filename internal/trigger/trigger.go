// Package trigger says when an action is due, and which events concern it.
//
// [Parse] reads a trigger as event-schedules.json has it. A scheduler asks
// [Trigger.First] when it meets an action, [Trigger.Overdue] when that time has
// come, and [Trigger.Next] afterwards. [ParseWhen] reads a time as people say it.
//
// The package keeps no state and never reads the clock.
package trigger

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A Type is a kind of trigger.
type Type string

// The types of trigger. The first five go by time, and the others by events.
const (
	Interval      Type = "interval"
	Schedule      Type = "schedule"
	IntervalRange Type = "interval_range"
	Once          Type = "once"
	Cron          Type = "cron"
	File          Type = "file"
	MQTT          Type = "mqtt"
	DBus          Type = "dbus"
	Webhook       Type = "webhook"
)

// Local says whether a type's events belong to the machine where they happen.
func (t Type) Local() bool { return t == File || t == DBus }

const defaultQuiet = 3 * time.Second

// A Trigger starts an action. Its methods work only on one that came from
// [Parse] or was decoded from JSON.
type Trigger struct {
	Type Type `json:"type"`

	Every    string `json:"every,omitempty"`
	At       string `json:"at,omitempty"`
	Days     string `json:"days,omitempty"`
	Between  string `json:"between,omitempty"`
	And      string `json:"and,omitempty"`
	Expr     string `json:"expr,omitempty"`
	Timezone string `json:"timezone,omitempty"`

	Topic     string `json:"topic,omitempty"`
	Retained  bool   `json:"retained,omitempty"` // MQTT's retained messages count as events
	Interface string `json:"interface,omitempty"`
	Signal    string `json:"signal,omitempty"`
	Bus       string `json:"bus,omitempty"` // "system", "session", or "" for the source's own
	Sender    string `json:"sender,omitempty"`
	Path      string `json:"path,omitempty"` // of a D-Bus object, or of files with any ~ still in it
	Secret    string `json:"secret,omitempty"`

	PayloadContains string `json:"payload_contains,omitempty"`
	PayloadRegex    string `json:"payload_regex,omitempty"`
	Debounce        string `json:"debounce,omitempty"`

	zone          *time.Location
	every, quiet  time.Duration
	once          time.Time
	days          weekdays
	at            clock
	opens, closes clock
	calendar      calendar
	pattern       *regexp.Regexp
}

// Timed reports whether t goes by time, and not by events.
func (t Trigger) Timed() bool { return t.Fixed() || t.Type == Interval || t.Type == IntervalRange }

// Fixed reports whether t's slots are on the clock, and not counted from the
// end of the last run.
func (t Trigger) Fixed() bool { return t.Type == Schedule || t.Type == Cron || t.Type == Once }

// Matches reports whether an event's payload passes both filters.
func (t Trigger) Matches(payload string) bool {
	return strings.Contains(payload, t.PayloadContains) && (t.pattern == nil || t.pattern.MatchString(payload))
}

// Quiet is how long events must pause before a burst of them becomes a run.
func (t Trigger) Quiet() time.Duration { return cmp.Or(t.quiet, defaultQuiet) }

// String describes t in plain words, without its secret.
func (t Trigger) String() string {
	var text string
	switch t.Type {
	case Interval:
		return "every " + formatDuration(t.every)
	case Schedule:
		text = fmt.Sprintf("at %s %s", t.at, t.days)
	case IntervalRange:
		text = fmt.Sprintf("every %s between %s and %s %s", formatDuration(t.every), t.opens, t.closes, t.days)
	case Once:
		return "once, on " + t.once.Format("Mon 2 Jan 2006 at 15:04 MST")
	case Cron:
		text = fmt.Sprintf("on the cron schedule %q", strings.Join(strings.Fields(t.Expr), " "))
	default:
		return t.describeEvent()
	}
	if t.Timezone != "" {
		text += " (" + t.zone.String() + ")"
	}
	return text
}

func (t Trigger) describeEvent() string {
	var words []string
	add := func(format, value string) {
		if value != "" {
			words = append(words, fmt.Sprintf(format, value))
		}
	}
	switch t.Type {
	case File:
		add("when %s changes", t.Path)
	case MQTT:
		add("on an MQTT message to %s", t.Topic)
		if t.Retained {
			words = append(words, "(also a retained one)")
		}
	case DBus:
		add("on the D-Bus signal %s", t.Interface+"."+t.Signal)
		add("from %s", t.Sender)
		add("at %s", t.Path)
		add("on the %s bus", t.Bus)
	case Webhook:
		words = append(words, "when its webhook is called")
	}
	add("if the payload contains %q", t.PayloadContains)
	if t.PayloadContains == "" {
		add("if the payload matches %#q", t.PayloadRegex)
	} else {
		add("and matches %#q", t.PayloadRegex)
	}
	return strings.Join(words, " ")
}

// Fingerprint changes when t's times or its source of events do. It ignores
// spelling, the filters, the secret and the debounce, so that editing those
// keeps a due time.
func (t Trigger) Fingerprint() string {
	var essence string
	switch c := t.calendar; t.Type {
	case Interval:
		essence = t.every.String()
	case Schedule, Cron:
		essence = fmt.Sprint(c.minutes, c.hours, c.dates, c.months, uint8(c.days), c.either, t.zone)
	case IntervalRange:
		essence = fmt.Sprint(t.every, t.opens, t.closes, uint8(t.days), t.zone)
	case Once:
		essence = t.once.UTC().Format(time.RFC3339Nano)
	case File:
		essence = t.Path
	case MQTT:
		essence = t.Topic
	case DBus:
		essence = fmt.Sprintf("%q", []string{t.Bus, t.Interface, t.Signal, t.Sender, t.Path})
	}
	sum := sha256.Sum256([]byte(string(t.Type) + " " + essence))
	return fmt.Sprintf("%x", sum[:8])
}
