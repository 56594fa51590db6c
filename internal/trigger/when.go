package trigger

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxWhen = 200 // bytes

var errUnknownTime = errors.New(`say it like "in 2 hours", "5pm", "tomorrow 9:30am", "next friday 14:30" or "2027-01-05 14:00"`)

// ParseWhen reads a time as people say it, in now's zone. It refuses one that
// has passed, and one that could mean two things.
//
// A time with no day is the next one to come. "Friday" may be today, and "next
// Friday" is the first one after today.
func ParseWhen(text string, now time.Time) (time.Time, error) {
	if len(text) > maxWhen {
		return time.Time{}, fmt.Errorf("the time is longer than %d bytes: %w", maxWhen, errUnknownTime)
	}
	t, err := parseStamp(text, now.Location())
	if err != nil {
		t, err = parseSpoken(text, now)
	}
	if err == nil && !t.After(now) {
		err = fmt.Errorf("it has passed, as it is now %s", now.Format("Mon 2 Jan 2006 15:04 MST"))
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot use the time %q: %w", text, err)
	}
	return t, nil
}

func parseSpoken(text string, now time.Time) (time.Time, error) {
	text = strings.Join(strings.Fields(strings.ReplaceAll(fold(text), ",", " ")), " ")
	if span, ok := strings.CutPrefix(text, "in "); ok && !strings.HasPrefix(span, "the ") {
		return parseSpan(span, now)
	}
	if span, ok := strings.CutSuffix(text, " from now"); ok {
		return parseSpan(span, now)
	}

	text = strings.NewReplacer(" a.m.", "am", " p.m.", "pm", "a.m.", "am", "p.m.", "pm", " am", "am", " pm", "pm").Replace(text)
	var p phrase
	for word := range strings.FieldsSeq(text) {
		if !p.add(word) {
			return time.Time{}, errUnknownTime
		}
	}
	at, err := p.clock()
	if err != nil {
		return time.Time{}, err
	}
	dates, err := p.dates(dateOf(now, now.Location()))
	if err != nil {
		return time.Time{}, err
	}
	var t time.Time
	for _, date := range dates {
		if t = reach(at.on(date), now.Location()); t.After(now) {
			break
		}
	}
	return t, nil
}

// parseSpan reads a length of time from now. Whole days keep the time of day
// across a change of the clocks, and hours are hours.
func parseSpan(text string, now time.Time) (time.Time, error) {
	words := strings.Fields(strings.NewReplacer("half an hour", "30m", "an hour and a half", "90m").Replace(text))
	numbers := []string{"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"}
	for i, word := range words {
		if word == "a" || word == "an" {
			word = "one"
		}
		if n := slices.Index(numbers, word); n >= 0 {
			words[i] = strconv.Itoa(n + 1)
		}
	}
	text = strings.Join(words, " ")
	d, err := parseDuration(text)
	if err != nil {
		return time.Time{}, err
	}
	if last := text[strings.LastIndexAny(text, "0123456789 ")+1:]; d%day == 0 && unit(last) >= day {
		return reach(now.UTC().Add(offset(now, now.Location())+d), now.Location()), nil
	}
	return now.Add(d), nil
}

// A phrase is the words that name a day and a time, sorted by what they say.
type phrase struct {
	next bool
	day  string // today, tomorrow, a weekday or a date
	part string // of the day
	time string
}

var spokenClock = lazily(`(\d\d?)(?::([0-5]\d))?(am|pm)?`)

// add reports whether the word is known, and says something new.
func (p *phrase) add(word string) bool {
	set := func(field *string, value string) bool {
		fresh := *field == ""
		*field = value
		return fresh
	}
	_, isWeekday := parseWeekday(word)
	_, isPart := partsOfDay[word]
	_, notDate := time.Parse(time.DateOnly, word)
	switch {
	case slices.Contains([]string{"at", "on", "in", "the", "this", "o'clock"}, word):
		return true
	case word == "next":
		p.next = true
		return true
	case word == "tonight":
		return set(&p.day, word) && set(&p.part, "night")
	case word == "today", word == "tomorrow", isWeekday, notDate == nil:
		return set(&p.day, word)
	case word == "noon", word == "midday":
		return set(&p.time, "12pm")
	case isPart:
		return set(&p.part, word)
	case word == "midnight", spokenClock().MatchString(word):
		return set(&p.time, word)
	}
	return false
}

// clock returns the time of day, which is 24:00 or more in the night after the day.
func (p phrase) clock() (clock, error) {
	switch {
	case p.time == "" && p.part == "":
		return 0, fmt.Errorf("it has no time of day: %w", errUnknownTime)
	case p.time == "":
		return partsOfDay[p.part], nil
	case p.time == "midnight" && (p.day == "" || p.day == "today" || p.part == "night"):
		return 24 * 60, nil
	case p.time == "midnight":
		return 0, errors.New("midnight could be the start or the end of that day: say 0:00 or 23:59")
	}
	m := spokenClock().FindStringSubmatch(p.time)
	hour, _ := strconv.Atoi(m[1])
	minute, _ := strconv.Atoi("0" + m[2])
	twelveHour := 1 <= hour && hour <= 12
	switch half := m[3]; {
	case hour > 23, half != "" && !twelveHour:
		return 0, fmt.Errorf("no clock shows %s", p.time)
	case half == "am":
		hour %= 12
	case half == "pm":
		hour = hour%12 + 12
	case twelveHour && m[1][0] != '0' && p.part != "":
		hour = hourIn(p.part, hour)
	case twelveHour && m[2] == "":
		return 0, fmt.Errorf("say %[1]dam or %[1]dpm", hour)
	}
	return within(p.part, clock(hour*60+minute))
}

// hourIn turns an hour from 1 to 12 into the one that a part of the day has.
func hourIn(part string, hour int) int {
	if hour %= 12; part == "morning" || part == "night" && hour < 6 {
		return hour
	}
	return hour + 12
}

// within checks a time against the part of the day that was named with it.
func within(part string, at clock) (clock, error) {
	switch {
	case part == "night" && at < 6*60:
		return at + 24*60, nil
	case part != "" && (part == "morning") != (at < 12*60):
		return 0, fmt.Errorf("%s is not in the %s", at, part)
	}
	return at, nil
}

// dates returns the dates that the phrase may mean, of which the first that is not past counts.
func (p phrase) dates(today time.Time) ([]time.Time, error) {
	if weekday, ok := parseWeekday(p.day); ok {
		date := today.AddDate(0, 0, int(weekday-today.Weekday()+7)%7)
		if p.next && date.Equal(today) {
			return []time.Time{date.Add(7 * day)}, nil
		}
		return []time.Time{date, date.Add(7 * day)}, nil
	}
	switch {
	case p.next:
		return nil, errUnknownTime
	case p.day == "tomorrow":
		return []time.Time{today.Add(day)}, nil
	case p.day == "tonight", p.part != "" && (p.day == "" || p.day == "today"):
		// Said after midnight, "tonight at 2" is in the night that began yesterday.
		return []time.Time{today.Add(-day), today}, nil
	case p.day == "", p.day == "today":
		return []time.Time{today, today.Add(day)}, nil
	}
	date, err := time.Parse(time.DateOnly, p.day)
	return []time.Time{date}, err
}
