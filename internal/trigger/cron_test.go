package trigger

import (
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// The times that follow Friday 1 January 2027 at 0:00, without their year if it is 2027.
var cronTimes = map[string]string{
	"*/20 * * * *":         "01-01 00:20, 01-01 00:40, 01-01 01:00",
	"*/60 * * * *":         "01-01 01:00, 01-01 02:00",
	"5,10-11 9-17/8 * * *": "01-01 09:05, 01-01 09:10, 01-01 09:11, 01-01 17:05",
	"0 9 1 FEB,jul *":      "02-01 09:00, 07-01 09:00, 2028-02-01 09:00",
	"0 9 31 * *":           "01-31 09:00, 03-31 09:00, 05-31 09:00",
	"0 9 29 2 *":           "2028-02-29 09:00, 2032-02-29 09:00",

	"0 9 * * 0":       "01-03 09:00, 01-10 09:00",
	"0 9 * * 7":       "01-03 09:00, 01-10 09:00",
	"0 9 * * 7-7":     "01-03 09:00, 01-10 09:00",
	"0 9 * * sat-sun": "01-02 09:00, 01-03 09:00, 01-09 09:00",
	"0 9 * * 1-7/3":   "01-03 09:00, 01-04 09:00, 01-07 09:00",
	"0 9 ? * Mon-Fri": "01-01 09:00, 01-04 09:00",

	// A date or a weekday will do, unless one of the two starts with a star.
	"0 9 13 * fri":   "01-01 09:00, 01-08 09:00, 01-13 09:00, 01-15 09:00",
	"0 9 1-31 * mon": "01-01 09:00, 01-02 09:00",
	"0 9 30 2 mon":   "02-01 09:00, 02-08 09:00",
	"0 9 */2 * mon":  "01-11 09:00, 01-25 09:00, 02-01 09:00",
	"0 9 29 2 */7":   "2032-02-29 09:00, 2060-02-29 09:00, 2088-02-29 09:00, 2128-02-29 09:00",
}

func TestCron(t *testing.T) {
	for expr, want := range cronTimes {
		var got []string
		for _, slot := range cronIn("UTC", expr).Upcoming(at("2027-01-01 00:00 +00:00"), 1+strings.Count(want, ",")) {
			got = append(got, strings.TrimPrefix(slot.Format("2006-01-02 15:04"), "2027-"))
		}
		testkit.Equal(t, expr+": "+strings.Join(got, ", "), expr+": "+want)
	}
}

var badCron = map[string]string{
	"* * * *": "five fields", "0 0 9 * * *": "five fields", "TZ=UTC 0 9 * *": "the minute cannot",
	"60 * * * *": "the minute cannot be 60: use *, or 0 to 59", "*/0 * * * *": "the minute cannot", "*-5 * * * *": "the minute cannot",
	"*/90 * * * *": "use an interval trigger", "0 24 * * *": "the hour cannot", "0 17-9 * * *": "the hour cannot",
	"0 0 0 * *": "the day of the month cannot", "0 0 L * *": "the day of the month cannot", "0 0 , * 1": "the day of the month cannot",
	"0 0 * 13 *": "the month cannot", "0 0 * * 8": "the day of the week cannot", "0 0 * * 1#2": "the day of the week cannot",
	"0 0 * * sunmon": "the day of the week cannot", "0 0 30 2 *": "never comes", "0 0 31 4,6,9,11 *": "never comes", "0 0 31 2 */2": "never comes",
}

func TestBadCron(t *testing.T) {
	for expr, want := range badCron {
		_, err := parseCron(expr)
		testkit.Fails(t, err, want)
	}
}

// FuzzCron checks that an expression that is accepted does come.
func FuzzCron(f *testing.F) {
	for _, table := range []map[string]string{cronTimes, badCron} {
		for expr := range table {
			f.Add(expr)
		}
	}
	f.Fuzz(func(t *testing.T, expr string) {
		if c, err := parseCron(expr); err == nil {
			trigger := Trigger{Type: Cron, Expr: expr, calendar: c, zone: zone("Europe/Berlin")}
			testkit.Equal(t, len(checkIncreasing(t, trigger, at("2027-10-31 00:10 +00:00"), 3)), 3)
		}
	})
}
