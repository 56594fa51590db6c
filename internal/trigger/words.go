package trigger

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // containers often have no zone files

	"github.com/steward/steward/internal/base/lazy"
)

const (
	day     = 24 * time.Hour
	longest = 3660 * day
)

func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// whole is a pattern that a text must match from end to end.
func whole(pattern string) func() *regexp.Regexp { return lazy.Regexp(`^(?:` + pattern + `)$`) }

// durationTerm splits off the first number and unit.
var durationTerm = whole(`(\d+(?:\.\d+)?|\.\d+) *([a-z]+)(?:,? +and +|,? *)(.*)`)

func unit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

// ParseDuration reads a length of time such as 90m, 1d2h or "2 weeks".
func ParseDuration(text string) (time.Duration, error) {
	var total float64
	for rest := fold(text); rest != ""; {
		term := durationTerm().FindStringSubmatch(rest)
		if term == nil || unit(term[2]) == 0 {
			return 0, errors.New("use numbers with s, m, h, d or w, such as 45s, 1.5h or 1d2h")
		}
		n, _ := strconv.ParseFloat(term[1], 64) // too many digits give infinity, which is refused below
		total, rest = total+n*float64(unit(term[2])), term[3]
	}
	if total < float64(time.Second) || total > float64(longest) {
		return 0, errors.New("it must be from one second to ten years")
	}
	return time.Duration(math.Round(total/float64(time.Millisecond))) * time.Millisecond, nil
}

func formatDuration(d time.Duration) string {
	var text strings.Builder
	for _, name := range []string{"d", "h", "m"} {
		if n := d / unit(name); n > 0 {
			fmt.Fprintf(&text, "%d%s", n, name)
		}
		d %= unit(name)
	}
	if d > 0 {
		fmt.Fprintf(&text, "%gs", d.Seconds())
	}
	return text.String()
}

// A clock is a time of day, in minutes after midnight.
type clock int

var partsOfDay = map[string]clock{"morning": 9 * 60, "noon": 12 * 60, "afternoon": 14 * 60, "evening": 18 * 60, "night": 22 * 60}

func parseClock(text string) (clock, error) {
	if c, ok := partsOfDay[fold(text)]; ok {
		return c, nil
	}
	t, err := time.Parse("15:04", fold(text))
	if err != nil {
		return 0, errors.New("use H:MM from 0:00 to 23:59, or morning, noon, afternoon, evening or night")
	}
	return clock(t.Hour()*60 + t.Minute()), nil
}

func (c clock) String() string { return fmt.Sprintf("%d:%02d", c/60, c%60) }

// on returns the wall time of c on a date.
func (c clock) on(date time.Time) time.Time { return date.Add(time.Duration(c) * time.Minute) }

// weekdays has one bit for each [time.Weekday].
type weekdays uint8

const (
	everyDay weekdays = 1<<7 - 1
	weekend  weekdays = 1<<time.Saturday | 1<<time.Sunday
	workdays          = everyDay &^ weekend
)

func parseDays(text string) (weekdays, error) {
	var days weekdays
	for name := range strings.SplitSeq(text, ",") {
		switch name = fold(name); name {
		case "daily", "everyday":
			days |= everyDay
		case "weekdays":
			days |= workdays
		case "weekends":
			days |= weekend
		default:
			d, ok := parseWeekday(name)
			if !ok {
				return 0, errors.New("use daily, weekdays, weekends, or days with commas between them, such as mon,thu")
			}
			days |= 1 << d
		}
	}
	return days, nil
}

func parseWeekday(name string) (time.Weekday, bool) {
	for d := range time.Weekday(7) {
		if len(name) >= 3 && strings.HasPrefix(fold(d.String()), name) {
			return d, true
		}
	}
	return 0, false
}

func (w weekdays) has(d time.Weekday) bool { return w&(1<<d) != 0 }

func (w weekdays) String() string {
	switch w {
	case everyDay:
		return "every day"
	case workdays:
		return "on weekdays"
	case weekend:
		return "on weekends"
	}
	var names []string
	for i := range time.Weekday(7) {
		if d := (time.Monday + i) % 7; w.has(d) {
			names = append(names, d.String()[:3])
		}
	}
	return "on " + strings.Join(names, ", ")
}

func parseZone(text string) (*time.Location, error) {
	title := []byte(fold(text))
	for i, c := range title {
		if 'a' <= c && c <= 'z' && (i == 0 || strings.IndexByte("/_-", title[i-1]) >= 0) {
			title[i] = c - 'a' + 'A'
		}
	}
	area, place, _ := strings.Cut(string(title), "/")
	for _, name := range []string{
		strings.TrimSpace(text), string(title), strings.ToUpper(string(title)),
		strings.ToUpper(area) + "/" + place, area + "/" + strings.ToUpper(place), // US/Eastern, Etc/UTC
	} {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, errors.New("use an IANA name, with its capitals, such as Europe/Berlin")
}

// parseStamp reads a date and time, which is in zone unless it has an offset.
func parseStamp(text string, zone *time.Location) (time.Time, error) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	text = strings.NewReplacer(" +", "+", " -", "-", " UTC", "Z").Replace(text)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if wall, err := time.Parse(layout, text); err == nil {
			return reach(wall, zone), nil
		}
		for _, offset := range []string{"Z07:00", "Z0700"} {
			if t, err := time.Parse(layout+offset, text); err == nil {
				return t.In(zone), nil
			}
		}
	}
	return time.Time{}, errors.New("use a date that exists and a time, such as 2027-01-05 14:00 or 2027-01-05T14:00:00+01:00")
}
