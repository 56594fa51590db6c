package trigger

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func parse(format string, args ...any) Trigger {
	return testkit.Must(Parse(fmt.Appendf(nil, format, args...)))
}

func cronIn(zone, expr string) Trigger {
	return parse(`{"type": "cron", "expr": %q, "timezone": %q}`, expr, zone)
}

var described = map[string]string{
	`{"type": " INTERVAL ", "every": "90min", "later": 1}`:                                                 "every 1h30m",
	`{"type": "schedule", "at": "7:45", "days": "mon,thu"}`:                                                "at 7:45 on Mon, Thu",
	`{"type": "schedule", "at": "noon", "days": "daily", "timezone": "america/new_york"}`:                  "at 12:00 every day (America/New_York)",
	`{"type": "schedule", "at": "0:00", "days": "daily", "timezone": "us/eastern"}`:                        "at 0:00 every day (US/Eastern)",
	`{"type": "interval_range", "every": "1h", "between": "22:00", "and": "6:00"}`:                         "every 1h between 22:00 and 6:00 every day",
	`{"type": "once", "at": "2027-01-05T14:00:00", "timezone": "Europe/Berlin"}`:                           "once, on Tue 5 Jan 2027 at 14:00 CET",
	`{"type": "cron", "expr": " 30  2 * * * ", "timezone": "etc/utc"}`:                                     `on the cron schedule "30 2 * * *" (Etc/UTC)`,
	`{"type": "file", "path": "~/Downloads/**/*.pdf"}`:                                                     "when ~/Downloads/**/*.pdf changes",
	`{"type": "mqtt", "topic": "home/+/door/#", "retained": true, "payload_regex": "O."}`:                  "on an MQTT message to home/+/door/# (also a retained one) if the payload matches `O.`",
	`{"type": "webhook", "secret": "hush", "payload_contains": "a", "payload_regex": "b"}`:                 "when its webhook is called if the payload contains \"a\" and matches `b`",
	`{"type": "dbus", "interface": "a.B", "signal": "C", "bus": "SYSTEM", "path": "/a", "sender": ":1.5"}`: "on the D-Bus signal a.B.C from :1.5 at /a on the system bus",
}

func TestEveryType(t *testing.T) {
	for raw, want := range described {
		testkit.Equal(t, parse("%s", raw).String(), want)
	}
	for kind, example := range examples {
		testkit.Equal(t, parse("%s", example).Type, kind)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"45s": "45s", "2h30m": "2h30m", "90min": "1h30m", "2H": "2h", " 1h 30m ": "1h30m", "1.5h": "1h30m", ".5m": "30s", "1d2h": "1d2h",
		"1500ms": "1.5s", "1w": "7d", "2 hours": "2h", "1 hour, 5 mins and 3 seconds": "1h5m3s", "0h1s": "1s", "3660d": "3660d",
	} {
		testkit.Equal(t, parse(`{"type": "interval", "every": %q}`, text).String(), "every "+want)
	}
}

func TestTimesAndDays(t *testing.T) {
	for _, c := range [][3]string{
		{"7:45", "weekdays", "at 7:45 on weekdays"},
		{"07:05", "WeekEnds", "at 7:05 on weekends"},
		{"23:59", "daily", "at 23:59 every day"},
		{"Morning", "everyday", "at 9:00 every day"},
		{"afternoon", "Sunday, MONDAY", "at 14:00 on Mon, Sun"},
		{"evening", "tue,wed,tues,thurs", "at 18:00 on Tue, Wed, Thu"},
		{"NIGHT", "weekends,fri", "at 22:00 on Fri, Sat, Sun"},
	} {
		testkit.Equal(t, parse(`{"type": "schedule", "at": %q, "days": %q}`, c[0], c[1]).String(), c[2])
	}
}

func TestStamps(t *testing.T) {
	for _, text := range []string{
		"2027-01-05T14:00:00", "2027-01-05 14:00", "2027-01-05t14:00:00.000000", "2027-01-05T13:00:00Z", "2027-01-05 13:00 UTC",
		"2027-01-05T14:00:00+01:00", "2027-01-05T18:30+0530", "2027-01-05 08:00:00 -05:00",
	} {
		due, _ := parse(`{"type": "once", "at": %q, "timezone": "Europe/Berlin"}`, text).First(time.Time{})
		testkit.Equal(t, show(due), "2027-01-05 14:00 +01:00")
	}
}

var refused = [][2]string{
	{`"hourly"`, "must be a JSON object"},
	{`{"type":`, "must be a JSON object"},
	{`{"type": 5}`, `must be a JSON object`},
	{`null`, `"type" is ""`},
	{`{"type": "daily"}`, `"type" is "daily": use interval,`},
	{`{"type": "interval"}`, `"every" is missing; a valid trigger is {"type": "interval"`},
	{`{"type": "interval", "every": 60}`, `"every" must be a string, not a JSON number`},
	{`{"type": "interval", "every": "60"}`, "use numbers with s, m, h"},
	{`{"type": "interval", "every": "-1h"}`, "use numbers with"},
	{`{"type": "interval", "every": "1,5h"}`, "use numbers with"},
	{`{"type": "interval", "every": "1 month"}`, "use numbers with"},
	{`{"type": "interval", "every": "0s"}`, "from one second"},
	{`{"type": "interval", "every": "500ms"}`, "from one second"},
	{`{"type": "interval", "every": "99999999999999999999h"}`, "to ten years"},
	{`{"type": "schedule", "at": "9:00"}`, `"days" is missing`},
	{`{"type": "schedule", "at": "24:00", "days": "daily"}`, "from 0:00 to 23:59"},
	{`{"type": "schedule", "at": "9:5", "days": "daily"}`, "use H:MM"},
	{`{"type": "schedule", "at": "9pm", "days": "daily"}`, "use H:MM"},
	{`{"type": "schedule", "at": "9:00", "days": "mon-fri"}`, "use daily, weekdays"},
	{`{"type": "schedule", "at": "9:00", "days": "mon,"}`, "use daily, weekdays"},
	{`{"type": "schedule", "at": "9:00", "days": ["mon"]}`, `"days" must be a string`},
	{`{"type": "interval_range", "every": "1h", "between": "9:00"}`, `"and" is missing`},
	{`{"type": "interval_range", "every": "1h", "between": "9:00", "and": "morning"}`, "leaves no window"},
	{`{"type": "once", "at": "2027-01-05"}`, "and a time"},
	{`{"type": "once", "at": "2027-02-29 09:00"}`, "a date that exists"},
	{`{"type": "once", "at": "2027-01-05 09:00", "timezone": "Berlin"}`, "use an IANA name"},
	{`{"type": "cron", "expr": "@daily"}`, "use five fields"},
	{`{"type": "file", "path": "*[a]x*["}`, "syntax error in pattern"},
	{`{"type": "mqtt", "topic": "a/#/b"}`, "# the last"},
	{`{"type": "mqtt", "topic": "a+"}`, "whole level"},
	{`{"type": "dbus", "interface": "Player", "signal": "S"}`, "dotted name"},
	{`{"type": "dbus", "interface": "a.B", "signal": "a.B.S"}`, "name alone"},
	{`{"type": "dbus", "interface": "a.B", "signal": "S", "bus": "user"}`, "system or session"},
	{`{"type": "dbus", "interface": "a.B", "signal": "S", "path": "a/"}`, "object path"},
	{`{"type": "webhook", "payload_regex": "("}`, "missing closing )"},
	{`{"type": "webhook", "debounce": "soon"}`, `"debounce" is "soon"`},
}

func TestBadTriggers(t *testing.T) {
	for _, c := range refused {
		_, err := Parse([]byte(c[0]))
		testkit.Fails(t, err, c[1])
	}
}

func TestEvents(t *testing.T) {
	filtered := parse(`{"type": "webhook", "payload_contains": "ON", "payload_regex": "door\\d", "debounce": "10s"}`)
	for payload, want := range map[string]bool{"the door1 is ON": true, "door1 on": false, "door ON": false, "": false} {
		testkit.Equal(t, filtered.Matches(payload), want)
	}
	testkit.Equal(t, filtered.Quiet(), 10*time.Second)

	plain := parse(`{"type": "webhook"}`)
	_, due := plain.First(time.Now())
	testkit.Equal(t, []bool{plain.Matches(""), plain.Timed(), due}, []bool{true, false, false})
	testkit.Equal(t, plain.Quiet(), 3*time.Second)
}

func TestFingerprintIgnoresSpelling(t *testing.T) {
	seen := map[string]bool{}
	for _, same := range [][]string{
		{`"interval", "every": "90min"`, `"Interval", "every": "1.5h"`},
		{`"interval", "every": "1h"`},
		{`"schedule", "at": "morning", "days": "weekends"`, `"schedule", "at": "09:00", "days": "sun,sat"`},
		{`"schedule", "at": "9:00", "days": "weekends", "timezone": "Asia/Tokyo"`},
		{`"cron", "expr": "0 9 * jan 5-7"`, `"cron", "expr": "0 9 ? 1 FRI,sat,0"`},
		{`"once", "at": "2027-01-05T13:00Z"`, `"once", "at": "2027-01-05 14:00", "timezone": "Europe/Paris"`},
		{`"mqtt", "topic": "a"`, `"mqtt", "topic": "a", "payload_contains": "b", "debounce": "1m"`},
		{`"file", "path": "a"`},
	} {
		want := parse(`{"type": %s}`, same[0]).Fingerprint()
		testkit.Equal(t, seen[want], false)
		seen[want] = true
		for _, other := range same[1:] {
			testkit.Equal(t, parse(`{"type": %s}`, other).Fingerprint(), want)
		}
	}
}

// FuzzParse checks that whatever is accepted can be stored, and has times in order.
func FuzzParse(f *testing.F) {
	for raw := range described {
		f.Add(raw)
	}
	for _, c := range refused {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, raw string) {
		trigger, err := Parse([]byte(raw))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "the trigger") {
				t.Fatalf("unexplained error %q", err)
			}
			return
		}
		var stored Trigger
		testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(trigger)), &stored))
		testkit.Equal(t, stored.String()+stored.Fingerprint(), trigger.String()+trigger.Fingerprint())
		checkIncreasing(t, trigger, at("2027-03-27 12:00 +00:00"), 4)
	})
}
