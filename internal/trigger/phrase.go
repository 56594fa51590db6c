package trigger

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A phrase is the words that name a day and a time, sorted by what they say.
type phrase struct {
	this, next bool
	day        string // today, tonight, tomorrow, overmorrow or a weekday
	year       int    // 0 if the date has none
	month      time.Month
	date       int
	part       string // of the day
	time       string
	minutes    int // past that time, or before it
}

var (
	spokenClock = whole(`(\d\d?)(?:[:.h]([0-5]\d)(?::00)?|h)?(am|pm)?`)
	dayOfMonth  = whole(`(\d\d?)(?:st|nd|rd|th)?`)
	fullYear    = whole(`20\d\d`)
)

func parsePhrase(text string) (phrase, error) {
	text = strings.NewReplacer("day after tomorrow", "overmorrow", "12 noon", "noon", "12 midnight", "midnight",
		"half past ", "half-past ", "quarter past ", "quarter-past ", "quarter to ", "quarter-to ").Replace(text)
	var p phrase
	words, ok := p.takeDate(slices.DeleteFunc(strings.Fields(text), func(word string) bool { return word == "of" || word == "the" }))
	for _, word := range words {
		ok = ok && p.add(word)
	}
	if !ok {
		return phrase{}, errUnknownTime
	}
	return p, nil
}

func parseMonth(name string) (time.Month, bool) {
	for m := time.January; m <= time.December; m++ {
		if len(name) >= 3 && strings.HasPrefix(fold(m.String()), name) {
			return m, true
		}
	}
	return 0, false
}

// takeDate reads "2027-03-05", "5th march" or "march 5 2027", and returns the other words.
func (p *phrase) takeDate(words []string) (rest []string, ok bool) {
	word := func(i int) string {
		if i < 0 || i >= len(words) {
			return ""
		}
		return words[i]
	}
	for i := range words {
		if d, err := time.Parse(time.DateOnly, words[i]); err == nil && d.Year() > 0 {
			p.year, p.month, p.date = d.Date()
			return slices.Delete(words, i, i+1), true
		}
		if p.month, ok = parseMonth(words[i]); !ok {
			continue
		}
		before, after := dayOfMonth().FindStringSubmatch(word(i-1)), dayOfMonth().FindStringSubmatch(word(i+1))
		switch {
		case after != nil && (before == nil || word(i-2) == "at"):
			p.date, _ = strconv.Atoi(after[1])
		case before != nil && after == nil:
			p.date, _ = strconv.Atoi(before[1])
			i--
		default: // there is no day, or either number could be it
			return nil, false
		}
		end := i + 2
		if fullYear().MatchString(word(end)) {
			p.year, _ = strconv.Atoi(word(end))
			end++
		}
		return slices.Delete(words, i, end), true
	}
	return words, true
}

// setOnce reports whether the field was empty.
func setOnce[T comparable](field *T, value T) bool {
	var empty T
	fresh := *field == empty
	*field = value
	return fresh
}

var fractions = map[string]int{"half-past": 30, "quarter-past": 15, "quarter-to": -15}

// add reports whether the word is known, and says something new.
func (p *phrase) add(word string) bool {
	_, isWeekday := parseWeekday(word)
	switch word {
	case "a", "at", "on", "in", "o'clock", "oclock":
		return true
	case "this":
		return setOnce(&p.this, true)
	case "next":
		return setOnce(&p.next, true)
	case "tonight":
		return setOnce(&p.day, word) && setOnce(&p.part, "night")
	case "today", "tomorrow", "overmorrow":
		return setOnce(&p.day, word)
	case "noon", "midday":
		return setOnce(&p.time, "12pm")
	case "midnight":
		return setOnce(&p.time, word)
	}
	switch {
	case isWeekday:
		return setOnce(&p.day, word)
	case partsOfDay[word] != 0:
		return setOnce(&p.part, word)
	case fractions[word] != 0:
		return p.time == "" && setOnce(&p.minutes, fractions[word])
	}
	return spokenClock().MatchString(word) && setOnce(&p.time, word)
}

func (p phrase) undated() bool { return p.day == "" && p.month == 0 }

// resolve returns the first time to come that the phrase may mean, or else a past one.
func (p phrase) resolve(now time.Time) (time.Time, error) {
	zone := now.Location()
	today := dateOf(now, zone)
	at, err := p.clock(clock(now.Hour()*60 + now.Minute()))
	if err != nil {
		return time.Time{}, err
	}
	dates, err := p.dates(today)
	if err != nil {
		return time.Time{}, err
	}
	for _, date := range dates {
		wall := (at + clock(p.minutes)).on(date)
		for _, t := range append(showings(wall, zone), reach(wall, zone)) {
			if t.After(now) {
				return t, p.checkWeekday(date)
			}
		}
	}
	return now, nil
}

func (p phrase) checkWeekday(date time.Time) error {
	if weekday, ok := parseWeekday(p.day); ok && weekday != date.Weekday() {
		return fmt.Errorf("%s is a %s, not a %s", date.Format("2 January 2006"), date.Weekday(), weekday)
	}
	return nil
}

// clock returns the time of day, which is 24:00 or more in the night after the day.
func (p phrase) clock(now clock) (clock, error) {
	switch {
	case p.time == "" && (p.part == "" || p.minutes != 0):
		return 0, fmt.Errorf("it has no time of day: %w", errUnknownTime)
	case p.time == "":
		return partsOfDay[p.part], nil
	case p.time == "midnight" && (p.undated() || p.day == "today" || p.part == "night"):
		return 24 * 60, nil
	case p.time == "midnight":
		return 0, errors.New("midnight could be the start or the end of that day: say 0:00 or 23:59")
	}
	m := spokenClock().FindStringSubmatch(p.time)
	hour, _ := strconv.Atoi(m[1])
	minute, _ := strconv.Atoi("0" + m[2])
	at, half := clock(hour*60+minute), m[3]
	switch twelveHour := 1 <= hour && hour <= 12; {
	case hour > 23, half != "" && !twelveHour:
		return 0, fmt.Errorf("no clock shows %s", p.time)
	case half == "am":
		at %= noon
	case half == "pm":
		at = at%noon + noon
	case twelveHour && m[1][0] != '0':
		return p.eitherHalf(at, now)
	}
	return within(p.part, at)
}

const noon clock = 12 * 60

// eitherHalf decides whether a time from 1:00 to 12:59 is before or after noon.
func (p phrase) eitherHalf(at, now clock) (clock, error) {
	am := at % noon
	switch {
	case p.part == "morning", p.part == "night" && am < 6*60:
		return within(p.part, am)
	case p.part != "":
		return within(p.part, am+noon)
	case at < 7*60, (p.undated() || p.day == "today") && at < noon && at <= now && now < at+noon:
		return 0, fmt.Errorf("say %[1]sam or %[1]spm", strings.TrimSuffix(at.String(), ":00"))
	}
	return at, nil
}

// within checks a time against the part of the day that was named with it.
func within(part string, at clock) (clock, error) {
	switch {
	case part == "night" && at < 6*60:
		return at + 24*60, nil
	case part != "" && (part == "morning") != (at < noon), (part == "evening" || part == "night") && at < 16*60:
		return 0, fmt.Errorf("%s is not in the %s", at, part)
	}
	return at, nil
}

// dates returns the dates that the phrase may mean, of which the first that is not past counts.
// Yesterday is often among them, as its night goes on after midnight.
func (p phrase) dates(today time.Time) ([]time.Time, error) {
	after := func(days ...int) (dates []time.Time) {
		for _, n := range days {
			dates = append(dates, today.AddDate(0, 0, n))
		}
		return dates
	}
	weekday, isWeekday := parseWeekday(p.day)
	ahead := int(weekday-today.Weekday()+7) % 7
	switch {
	case p.month != 0 && !p.next && (p.day == "" || isWeekday):
		return p.calendarDates(today)
	case p.month != 0, p.next && !isWeekday:
		return nil, errUnknownTime
	case p.next && ahead == 0:
		return after(7), nil
	case isWeekday && p.this:
		return after(ahead), nil
	case isWeekday:
		return after(ahead, ahead+7), nil
	case p.day == "tomorrow":
		return after(1), nil
	case p.day == "overmorrow":
		return after(2), nil
	case p.day != "", p.this:
		return after(-1, 0), nil
	}
	return after(-1, 0, 1), nil
}

func (p phrase) calendarDates(today time.Time) ([]time.Time, error) {
	first, last := p.year, p.year
	if p.year == 0 {
		first, last = today.Year(), today.Year()+8 // enough for a 29 February
	}
	var dates []time.Time
	for year := first; year <= last; year++ {
		date := time.Date(year, p.month, p.date, 0, 0, 0, 0, time.UTC)
		if date.Equal(today) { // not next year's, even if the time has passed
			return []time.Time{date}, nil
		}
		if date.Month() == p.month {
			dates = append(dates, date)
		}
	}
	if dates == nil {
		return nil, fmt.Errorf("there is no %d %s", p.date, p.month)
	}
	return dates, nil
}
