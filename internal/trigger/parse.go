package trigger

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"
)

var examples = map[Type]string{
	Interval:      `{"type": "interval", "every": "1h30m"}`,
	Schedule:      `{"type": "schedule", "at": "7:45", "days": "mon,thu"}`,
	IntervalRange: `{"type": "interval_range", "every": "1h", "between": "9:00", "and": "17:00", "days": "weekdays"}`,
	Once:          `{"type": "once", "at": "2027-01-05T14:00:00"}`,
	Cron:          `{"type": "cron", "expr": "30 2 * * *"}`,
	File:          `{"type": "file", "path": "~/Downloads/*.pdf"}`,
	MQTT:          `{"type": "mqtt", "topic": "home/+/door"}`,
	DBus:          `{"type": "dbus", "interface": "org.freedesktop.login1.Manager", "signal": "PrepareForSleep", "bus": "system"}`,
	Webhook:       `{"type": "webhook"}`,
}

// Parse reads and checks a trigger. It ignores keys that it does not know.
func Parse(raw json.RawMessage) (Trigger, error) {
	type fields Trigger // without UnmarshalJSON
	var t Trigger
	var p parser
	err := json.Unmarshal(raw, (*fields)(&t))
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" && wrong.Field != "type" {
		p.err = fmt.Errorf("%q must be a %s, not a JSON %s", wrong.Field, wrong.Type.Kind(), wrong.Value)
	} else if err != nil {
		return Trigger{}, fmt.Errorf("the trigger must be a JSON object such as %s", examples[Schedule])
	}

	t.Type, t.Bus = Type(fold(string(t.Type))), fold(t.Bus)
	example, known := examples[t.Type]
	if !known {
		return Trigger{}, fmt.Errorf(`the trigger's "type" is %q: use interval, schedule, interval_range, once, cron, file, mqtt, dbus or webhook, as in %s`,
			t.Type, examples[Schedule])
	}
	if t.Timed() {
		p.times(&t)
	} else {
		p.events(&t)
	}
	if p.err != nil {
		return Trigger{}, fmt.Errorf("the trigger's %w; a valid trigger is %s", p.err, example)
	}
	return t, nil
}

// UnmarshalJSON is [Parse], so that a trigger survives being stored.
func (t *Trigger) UnmarshalJSON(data []byte) (err error) {
	*t, err = Parse(data)
	return err
}

// A ValueError is a field's text that cannot be used.
type ValueError struct {
	Field, Text string
	Err         error
}

func (e *ValueError) Error() string { return fmt.Sprintf("%q is %q: %v", e.Field, e.Text, e.Err) }

func (e *ValueError) Unwrap() error { return e.Err }

// A parser reads several fields, and keeps the first error.
type parser struct{ err error }

func required[T any](p *parser, name, text string, parse func(string) (T, error)) (value T) {
	if p.err != nil {
		return value
	}
	if strings.TrimSpace(text) == "" {
		p.err = fmt.Errorf("%q is missing", name)
		return value
	}
	value, err := parse(text)
	if err != nil {
		p.err = &ValueError{name, text, err}
	}
	return value
}

func optional[T any](p *parser, name, text string, parse func(string) (T, error), otherwise T) T {
	if text == "" {
		return otherwise
	}
	return required(p, name, text, parse)
}

func (p *parser) times(t *Trigger) {
	t.zone = optional(p, "timezone", t.Timezone, parseZone, time.Local)
	switch t.Type {
	case Interval:
		t.every = required(p, "every", t.Every, ParseDuration)
	case Schedule:
		t.at = required(p, "at", t.At, parseClock)
		t.days = required(p, "days", t.Days, parseDays)
		t.calendar = weekly(t.at, t.days)
	case IntervalRange:
		t.every = required(p, "every", t.Every, ParseDuration)
		t.opens = required(p, "between", t.Between, parseClock)
		t.closes = required(p, "and", t.And, parseClock)
		t.days = optional(p, "days", t.Days, parseDays, everyDay)
		if p.err == nil && t.opens == t.closes {
			p.err = &ValueError{"and", t.And, errors.New("it starts and ends at the same time, which leaves no window")}
		}
	case Once:
		t.once = required(p, "at", t.At, func(text string) (time.Time, error) { return parseStamp(text, t.zone) })
	case Cron:
		t.calendar = required(p, "expr", t.Expr, parseCron)
	}
}

// The names that MQTT and D-Bus allow.
var (
	topicFilter   = shape(`(([^/+#\x00]*|\+)/)*([^/+#\x00]*|\+|#)`, "+ and # must each be a whole level, and # the last")
	busKind       = shape(`system|session`, "use system or session")
	interfaceName = shape(`[A-Za-z_]\w*(\.[A-Za-z_]\w*)+`, "use a dotted name such as org.example.Player")
	signalName    = shape(`[A-Za-z_]\w*`, "use the signal's name alone, without its interface")
	senderName    = shape(`:?[\w-]+(\.[\w-]+)+`, "use a bus name such as org.freedesktop.login1")
	objectPath    = shape(`/|(/\w+)+`, "use an object path such as /org/freedesktop/login1")
)

func (p *parser) events(t *Trigger) {
	t.pattern = optional(p, "payload_regex", t.PayloadRegex, regexp.Compile, nil)
	t.quiet = optional(p, "debounce", t.Debounce, ParseDuration, 0)
	switch t.Type {
	case File:
		required(p, "path", t.Path, func(glob string) (bool, error) { return path.Match(glob, "") })
	case MQTT:
		required(p, "topic", t.Topic, topicFilter)
	case DBus:
		required(p, "interface", t.Interface, interfaceName)
		required(p, "signal", t.Signal, signalName)
		optional(p, "bus", t.Bus, busKind, "")
		optional(p, "sender", t.Sender, senderName, "")
		optional(p, "path", t.Path, objectPath, "")
	}
}

// shape returns a parser of text that must match a pattern as a whole.
func shape(pattern, remedy string) func(string) (string, error) {
	wanted := whole(pattern)
	return func(text string) (string, error) {
		if !wanted().MatchString(text) {
			return "", errors.New(remedy)
		}
		return text, nil
	}
}
