package trigger

import (
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

// wednesday is when the phrases below are said.
func wednesday() time.Time { return time.Date(2027, 1, 6, 10, 20, 0, 0, zone("Europe/Berlin")) }

var understood = map[string][]string{
	"2027-01-06 10:35": {"in 15 minutes", "in 15m", "in fifteen mins", "in a quarter of an hour", "in 900 seconds"},
	"2027-01-06 10:50": {"in half an hour", "in thirty minutes", "half an hour from now"},
	"2027-01-06 11:05": {"in forty-five minutes"},
	"2027-01-06 11:50": {"in an hour and a half", "in one and a half hours", "in 1.5 hours", "in 1h30m", "in 1 hour and 30 minutes", "in 1 hour, 30 minutes"},
	"2027-01-06 12:20": {"in 2 hours", " In  TWO hours. ", "2 hours from now", "in 2 hours from now"},
	"2027-01-13 10:20": {"in a week", "in 7 days"},
	"2027-01-06 11:00": {"at 11", "11am", "today at 11:00"},
	"2027-01-06 12:00": {"noon", "at midday", "12 noon", "12pm", "at 12"},
	"2027-01-06 14:00": {"this afternoon", "in the afternoon", "at 14", "14h", "2 in the afternoon"},
	"2027-01-06 17:00": {"5pm", "5 PM", "5 p.m.", "5 p.m. today", "17:00", "17:00:00", "five pm", "five o’clock this evening"},
	"2027-01-06 17:30": {"5:30pm", "5.30 pm", "17h30", "half past 5pm", "half past five in the evening"},
	"2027-01-06 16:45": {"a quarter to 5pm"},
	"2027-01-06 22:00": {"tonight", "tonight at 10", "10 at night"},
	"2027-01-07 00:00": {"midnight", "tonight at midnight", "tonight at 12", "12am", "tomorrow 0:00"},
	"2027-01-07 02:00": {"tonight at 2", "2am", "02:00", "at 2 in the morning"},
	"2027-01-07 09:00": {"tomorrow at 9", "tomorrow 9:00", "9am tomorrow", "tomorrow morning", "tomorrow at nine o'clock", "9am", "in the morning", "thursday at 9"},
	"2027-01-07 20:00": {"tomorrow evening at 8", "tomorrow night at 8", "Tomorrow, 8 pm"},
	"2027-01-08 14:30": {
		"next friday 14:30", "friday at 2:30pm", "on Fri at 14:30", "this friday 14:30", "the day after tomorrow at 14:30", "in 2 days at 14:30",
		"2027-01-08 14:30", "2027-01-08T13:30:00Z", "2027-01-08 at 2:30 pm", "Friday, January 8th, 2027 at 2:30 PM", "8 jan 14:30", "14:30 on the 8th of january",
	},
	"2027-01-09 00:00": {"friday night at midnight"},
	"2027-01-06 15:00": {"wednesday 3pm", "jan 6 3pm"},
	"2027-01-13 15:00": {"next wednesday 3pm", "in a week at 3pm"},
	"2027-01-13 09:00": {"wednesday 9am"},
	"2027-03-05 09:00": {"march 5 at 9", "5 march at 9", "at 9 march 5"},
	"2028-01-05 09:00": {"jan 5 9am"},
	"2028-02-29 12:00": {"29 feb at noon"},
}

func TestParseWhen(t *testing.T) {
	for want, phrases := range understood {
		for _, text := range phrases {
			if got, err := ParseWhen(text, wednesday()); err != nil || got.Format("2006-01-02 15:04") != want {
				t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
			}
		}
	}
}

var notUnderstood = map[string][]string{
	"it has passed":          {"today at 9am", "today 08:00", "this morning", "this wednesday 9am", "jan 6 9am", "2027-01-06 10:20", "5 march 2026 9am"},
	"say 5am or 5pm":         {"at 5", "tomorrow at 5"},
	"say 3:30am or 3:30pm":   {"tomorrow 3:30"},
	"say 9am or 9pm":         {"at 9", "today at 9:00"},
	"the start or the end":   {"friday at midnight", "midnight tomorrow", "5 march at midnight"},
	"no time of day":         {"", "tomorrow", "next friday", "2027-03-05", "march 5", "half past tonight"},
	"no clock shows":         {"25:00", "13pm", "0am"},
	"is not in the":          {"tomorrow morning at 5pm", "this evening at 12", "tonight at 9am"},
	"there is no":            {"30 february 9am", "feb 29 2027 9am", "march 0 9am"},
	"is a Friday, not a Mon": {"monday 8 january 9am"},
	"use numbers with":       {"in a month", "in a few minutes", "in 5", "in -5 minutes", "in 1,5 hours", "in twenty five minutes"},
	"from one second":        {"in 0 minutes", "in 999 weeks"},
	"longer than":            {strings.Repeat("at ", 100)},
	"say it like": {
		"now", "soon", "yesterday 5pm", "last friday 5pm", "2 hours ago", "next week", "3/5 at 9am", "5pm EST", "5pm 6pm", "9:75", "every day at 9am",
		"today tomorrow 5pm", "monday or tuesday 5pm", "tomorrow 5 march 9am", "5 march 9", "2027-02-30 14:00", "morgen um 9",
	},
}

func TestParseWhenRefuses(t *testing.T) {
	for want, phrases := range notUnderstood {
		for _, text := range phrases {
			if got, err := ParseWhen(text, wednesday()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %s, %v; want an error with %q", text, got, err, want)
			}
		}
	}
}

func TestParseWhenAtAwkwardMoments(t *testing.T) {
	for _, c := range [][3]string{
		{"2027-01-07 00:30 +01:00", "tonight at 2", "2027-01-07 02:00 +01:00"},
		{"2027-01-07 00:30 +01:00", "tonight at 11", "2027-01-07 23:00 +01:00"},
		{"2027-01-06 22:00 +01:00", "at 9", "2027-01-07 09:00 +01:00"},
		{"2027-12-31 23:00 +01:00", "tomorrow at 9", "2028-01-01 09:00 +01:00"},
		{"2027-03-27 12:00 +01:00", "in 1 day", "2027-03-28 12:00 +02:00"},
		{"2027-03-27 12:00 +01:00", "in 24 hours", "2027-03-28 13:00 +02:00"},
		{"2027-03-27 12:00 +01:00", "tomorrow 2:30am", "2027-03-28 03:00 +02:00"},
		{"2027-10-30 12:00 +02:00", "tomorrow 2:30am", "2027-10-31 02:30 +02:00"},
		{"2027-10-31 02:10 +01:00", "2:30am", "2027-10-31 02:30 +01:00"},
	} {
		testkit.Equal(t, show(testkit.Must(ParseWhen(c[1], at(c[0]).In(zone("Europe/Berlin"))))), c[2])
	}
}

// FuzzParseWhen checks that a time is in the future, and means the same when it is said back.
func FuzzParseWhen(f *testing.F) {
	for _, table := range []map[string][]string{understood, notUnderstood} {
		for _, phrases := range table {
			for _, text := range phrases {
				f.Add(text, uint16(0))
			}
		}
	}
	start := wednesday()
	f.Fuzz(func(t *testing.T, text string, later uint16) {
		now := start.Add(time.Duration(later) * 10 * time.Minute)
		got, err := ParseWhen(text, now)
		if err != nil || got.Year() > 9999 {
			return
		}
		if again, err := ParseWhen(got.Format(time.RFC3339Nano), now); !got.After(now) || !again.Equal(got) {
			t.Fatalf("%q at %s is %s, and then %s, %v", text, now, got, again, err)
		}
	})
}
