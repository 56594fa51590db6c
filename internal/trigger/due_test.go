package trigger

import (
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

const layout = "2006-01-02 15:04 -07:00"

func at(text string) time.Time        { return testkit.Must(time.Parse(layout, text)) }
func show(t time.Time) string         { return t.Format(layout) }
func zone(name string) *time.Location { return testkit.Must(time.LoadLocation(name)) }

// january reads "4 09:00" as that day and time of January 2027 in UTC. The 4th is a Monday.
func january(text string) time.Time {
	return testkit.Must(time.Parse("2006-01 2 15:04", "2027-01 "+text))
}

func inUTC(fields string) Trigger { return parse(`{"timezone": "UTC", "type": %s}`, fields) }

const (
	everyMinute = `"interval", "every": "1m"`
	mondays     = `"schedule", "at": "9:00", "days": "mon"`
	officeHours = `"interval_range", "every": "4h", "between": "9:00", "and": "17:00", "days": "weekdays"`
	fridayNight = `"interval_range", "every": "3h", "between": "22:00", "and": "6:00", "days": "fri"`
	oneMonday   = `"once", "at": "2027-01-04 09:00"`
)

func TestDueTimes(t *testing.T) {
	for _, c := range []struct{ trigger, seen, want string }{
		{everyMinute, "4 09:00", "4 09:00, 4 09:01, 4 09:02"},
		{mondays, "4 09:00", "4 09:00, 11 09:00, 18 09:00"},
		{mondays, "4 09:01", "11 09:00, 18 09:00, 25 09:00"},
		{oneMonday, "1 00:00", "4 09:00"},
		{oneMonday, "9 00:00", "4 09:00"},
		{officeHours, "4 08:00", "4 09:00, 4 13:00, 5 09:00"},
		{officeHours, "4 09:00", "4 09:00, 4 13:00, 5 09:00"},
		{officeHours, "4 10:10", "4 14:10, 5 09:00, 5 13:00"},
		{officeHours, "8 17:00", "11 09:00, 11 13:00, 12 09:00"},
		{fridayNight, "8 02:00", "8 22:00, 9 01:00, 9 04:00"},
		{fridayNight, "9 02:00", "9 05:00, 15 22:00, 16 01:00"},
		{`"interval_range", "every": "1h", "between": "22:00", "and": "0:00"`, "4 12:00", "4 22:00, 4 23:00, 5 22:00"},
	} {
		trigger := inUTC(c.trigger)
		first, _ := trigger.First(january(c.seen))
		got := first.Format("2 15:04")
		for _, next := range trigger.Upcoming(first, 2) {
			got += next.Format(", 2 15:04")
		}
		if got != c.want {
			t.Errorf("%s, seen on %s: got %s, want %s", trigger, c.seen, got, c.want)
		}
	}
}

func TestOverdue(t *testing.T) {
	for _, c := range []struct {
		name, trigger, due, now, slot string
		missed                        int
		skip                          bool
	}{
		{"on time", mondays, "4 09:00", "4 09:00", "4 09:00", 0, false},
		{"24 hours late", mondays, "4 09:00", "5 09:00", "4 09:00", 0, false},
		{"later still", mondays, "4 09:00", "5 09:01", "4 09:00", 0, true},
		{"only the latest slot counts", mondays, "4 09:00", "18 12:00", "18 09:00", 2, false},
		{"once, 24 hours late", oneMonday, "4 09:00", "5 09:00", "4 09:00", 0, false},
		{"once, later still", oneMonday, "4 09:00", "5 09:01", "4 09:00", 0, true},
		{"an interval sleeps 8 hours", everyMinute, "4 01:00", "4 09:00", "4 09:00", 480, false},
		{"cron sleeps 8 hours", `"cron", "expr": "* * * * *"`, "4 01:00", "4 09:00", "4 09:00", 480, false},
		{"an interval is never too late", `"interval", "every": "1w"`, "4 09:00", "10 09:00", "4 09:00", 0, false},
		{"the window is open", officeHours, "4 09:00", "4 16:59", "4 13:00", 1, false},
		{"the window has closed", officeHours, "4 09:00", "4 17:00", "4 13:00", 1, true},
		{"the next window is open", officeHours, "4 10:00", "5 09:30", "5 09:00", 2, false},
		{"the window is open after midnight", fridayNight, "8 22:00", "9 05:59", "9 04:00", 2, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			testkit.Equal(t, inUTC(c.trigger).Overdue(january(c.due), january(c.now)), Catchup{january(c.slot), c.missed, c.skip})
		})
	}
}

// A scheduler that keeps only a due time runs nothing twice, whatever the clock does.
func TestTheClockJumps(t *testing.T) {
	for _, fields := range []string{`"cron", "expr": "0 * * * *"`, `"interval", "every": "1h"`, `"interval_range", "every": "1h", "between": "0:00", "and": "23:00"`} {
		trigger := inUTC(fields)
		due, _ := trigger.First(january("4 00:00"))
		var ran []string
		for reading := range strings.FieldsSeq("00:00 01:00 09:00 09:01 01:00 02:00 09:00 09:59 10:00") {
			if now := january("4 " + reading); !due.After(now) {
				slot := trigger.Overdue(due, now).Slot
				ran = append(ran, slot.Format("15:04"))
				due, _ = trigger.Next(slot)
			}
		}
		testkit.Equal(t, ran, []string{"00:00", "01:00", "09:00", "10:00"})
	}
}

// Times with a monotonic reading are compared by it, and it stands still while a machine sleeps.
func TestDueTimesHaveNoMonotonicReading(t *testing.T) {
	now, trigger := time.Now(), inUTC(everyMinute)
	first, _ := trigger.First(now)
	next, _ := trigger.Next(now)
	for _, due := range []time.Time{first, next, trigger.Overdue(now, now).Slot, testkit.Must(ParseWhen("in 2 hours", now))} {
		if strings.Contains(due.String(), "m=") {
			t.Errorf("%s has one", due)
		}
	}
}

func TestClockChanges(t *testing.T) {
	const berlin, lordHowe, havana, santiago = "Europe/Berlin", "Australia/Lord_Howe", "America/Havana", "America/Santiago"
	daily := func(at string) string { return `"schedule", "days": "daily", "at": "` + at + `"` }
	cron := func(expr string) string { return `"cron", "expr": "` + expr + `"` }
	window := func(every, from, to string) string {
		return `"interval_range", "every": "` + every + `", "between": "` + from + `", "and": "` + to + `"`
	}
	for _, c := range []struct{ zone, trigger, from, want string }{
		{berlin, cron("30 2 * * *"), "2027-03-27 12:00 +01:00", "28 03:00 +02:00, 29 02:30 +02:00"},
		{berlin, cron("30 2 * * *"), "2027-10-30 12:00 +02:00", "31 02:30 +02:00, 1 02:30 +01:00"},
		{berlin, daily("2:30"), "2027-10-31 02:10 +01:00", "1 02:30 +01:00"},
		{berlin, cron("0,30 2,3 * * *"), "2027-03-28 00:00 +01:00", "28 03:00 +02:00, 28 03:30 +02:00, 29 02:00 +02:00"},
		{berlin, cron("30 * * * *"), "2027-03-28 01:00 +01:00", "28 01:30 +01:00, 28 03:30 +02:00"},
		{berlin, cron("30 * * * *"), "2027-10-31 02:00 +02:00", "31 02:30 +02:00, 31 02:30 +01:00, 31 03:30 +01:00"},
		{berlin, cron("*/20 2 * * *"), "2027-10-31 02:30 +02:00", "31 02:40 +02:00, 31 02:00 +01:00"},
		{berlin, `"once", "at": "2027-03-28 02:30"`, "2027-03-01 00:00 +01:00", "28 03:00 +02:00"},
		{berlin, `"once", "at": "2027-10-31 02:30"`, "2027-03-01 00:00 +01:00", "31 02:30 +02:00"},
		{berlin, window("2h", "23:00", "4:00"), "2027-03-27 12:00 +01:00", "27 23:00 +01:00, 28 01:00 +01:00, 28 23:00 +02:00"},
		{berlin, window("1h", "2:00", "3:00"), "2027-10-31 00:00 +02:00", "31 02:00 +02:00, 31 02:00 +01:00, 1 02:00 +01:00"},
		{berlin, window("10m", "2:10", "2:50"), "2027-03-28 00:00 +01:00", "28 03:00 +02:00, 29 02:10 +02:00"},
		{"America/New_York", daily("2:30"), "2027-03-13 12:00 -05:00", "14 03:00 -04:00, 15 02:30 -04:00"},
		{"America/New_York", daily("1:30"), "2027-11-06 12:00 -04:00", "7 01:30 -04:00, 8 01:30 -05:00"},
		{"America/St_Johns", daily("2:30"), "2027-03-13 12:00 -03:30", "14 03:00 -02:30, 15 02:30 -02:30"},
		{"Asia/Kathmandu", cron("0 * * * *"), "2027-03-28 00:00 +00:00", "28 06:00 +05:45, 28 07:00 +05:45"},
		{lordHowe, daily("2:15"), "2027-10-02 12:00 +10:30", "3 02:30 +11:00, 4 02:15 +11:00"},
		{lordHowe, daily("1:45"), "2027-04-03 12:00 +11:00", "4 01:45 +11:00, 5 01:45 +10:30"},
		{havana, cron("0 0 * * *"), "2023-03-11 12:00 -05:00", "12 01:00 -04:00, 13 00:00 -04:00"},
		{havana, cron("0 0 * * *"), "2023-11-04 12:00 -04:00", "5 00:00 -04:00, 6 00:00 -05:00"},
		{santiago, cron("0 0 * * sun"), "2023-09-02 12:00 -04:00", "3 01:00 -03:00, 10 00:00 -03:00"},
		{santiago, daily("23:30"), "2023-04-01 12:00 -03:00", "1 23:30 -03:00, 2 23:30 -04:00"},
		{"America/Nuuk", cron("30 23 * * sat"), "2024-03-30 12:00 -02:00", "31 00:00 -01:00, 6 23:30 -01:00"},
		{"Pacific/Apia", daily("9:00"), "2011-12-29 12:00 -10:00", "31 00:00 +14:00, 31 09:00 +14:00"}, // it had no 30 December
	} {
		trigger := parse(`{"timezone": %q, "type": %s}`, c.zone, c.trigger)
		var got []string
		for _, slot := range trigger.Upcoming(at(c.from), 1+strings.Count(c.want, ",")) {
			got = append(got, slot.Format("2 15:04 -07:00"))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s, from %s: got %s, want %s", trigger, c.from, got, c.want)
		}
	}
}
