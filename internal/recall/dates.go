package recall

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

var dateSyntax = sync.OnceValue(func() *regexp.Regexp {
	const (
		day   = `(\d\d?)(?:st|nd|rd|th)?`
		month = `(january|february|march|april|may|june|july|august|september|october|november|december)`
		year  = `((?:19|20)\d\d)`
	)
	return regexp.MustCompile(`\b(?:` + year + `-(\d\d)-(\d\d)` +
		`|(in )?(?:` + day + ` (?:of )?)?` + month + `(?: ` + day + `\b)?(?:,? ?` + year + `)?` +
		`|(?:in|of|during) ` + year + `|(today|yesterday|last week|last month))\b`)
})

// yearsBack is how far to look for a date that comes without a year.
const yearsBack = 10

// periodsIn returns the days, months and years that a text names, in now's zone.
func periodsIn(text string, now time.Time) []period {
	var periods []period
	add := func(year, month, day int) {
		from := time.Date(year, time.Month(max(month, 1)), max(day, 1), 0, 0, 0, 0, now.Location())
		to := from.AddDate(0, 0, 1)
		if month == 0 {
			to = from.AddDate(1, 0, 0)
		} else if day == 0 {
			to = from.AddDate(0, 1, 0)
		}
		periods = append(periods, between(from, to))
	}
	for _, m := range dateSyntax().FindAllStringSubmatch(strings.ToLower(text), 8) {
		number := func(group int) int {
			n, _ := strconv.Atoi(m[group]) // an absent group is 0
			return n
		}
		switch day, year := max(number(5), number(7)), number(8); {
		case m[1] != "":
			add(number(1), number(2), number(3))
		case m[9] != "":
			add(number(9), 0, 0)
		case m[10] != "":
			periods = append(periods, relativePeriod(m[10], now))
		case year != 0:
			add(year, monthNumber(m[6]), day)
		case day != 0 || m[4] != "": // alone, "may" and "march" are verbs
			for back := range yearsBack {
				add(now.Year()-back, monthNumber(m[6]), day)
			}
		}
	}
	return periods
}

func monthNumber(name string) int {
	t, _ := time.Parse("January", name) // dateSyntax has checked it
	return int(t.Month())
}

func relativePeriod(phrase string, now time.Time) period {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch phrase {
	case "yesterday":
		return between(today.AddDate(0, 0, -1), today)
	case "last week":
		monday := today.AddDate(0, 0, -(int(today.Weekday())+6)%7)
		return between(monday.AddDate(0, 0, -7), monday)
	case "last month":
		first := today.AddDate(0, 0, 1-today.Day())
		return between(first.AddDate(0, -1, 0), first)
	}
	return between(today, today.AddDate(0, 0, 1))
}
