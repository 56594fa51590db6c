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

var errUnknownTime = errors.New(`say it like "in 2 hours", "5pm", "tomorrow 9:30am", "next friday 14:30", "5 March at noon" or "2027-01-05 14:00"`)

// ParseWhen reads a time as people say it, in now's zone. It refuses one that
// has passed, and one that could well mean two things.
//
// A time with no day, or a date with no year, is the next one to come. "Friday"
// may be today, and "next Friday" is the first one after today. With no am or
// pm, an hour is on the 24-hour clock, so "tomorrow at 9" is in the morning;
// but 1 to 6 are refused, unless they are written as in "05:30".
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

// smallNumbers are the words for 1 to 19, and tens those for 20 to 90.
const (
	smallNumbers = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
	tens         = "twenty thirty forty fifty sixty seventy eighty ninety"
)

// numberIn reads a number from 1 to 99 that is written as one word, such as "forty-five".
func numberIn(word string) (int, bool) {
	small := func(word string) int { return slices.Index(strings.Fields(smallNumbers), word) + 1 }
	first, second, joined := strings.Cut(word, "-")
	if i := slices.Index(strings.Fields(tens), first); i >= 0 {
		return 20 + 10*i + small(second), !joined || 0 < small(second) && small(second) < 10
	}
	return small(word), small(word) > 0
}

// normalize leaves lower-case words with one space between them, and numbers as digits.
func normalize(text string) string {
	words := strings.Fields(strings.TrimRight(strings.ReplaceAll(fold(text), ", ", " "), ".!"))
	for i, word := range words {
		if n, ok := numberIn(word); ok {
			words[i] = strconv.Itoa(n)
		}
	}
	text = strings.NewReplacer("a.m.", "am", "p.m.", "pm", "a.m", "am", "p.m", "pm", "’", "'").Replace(strings.Join(words, " "))
	return strings.NewReplacer(" am", "am", " pm", "pm").Replace(text)
}

var (
	spanAndTime = whole(`in (\d{1,3}|a) (day|week)s? (at .*)`)
	andAHalf    = whole(`(\d+) (?:and 1 half ([a-z]+)|([a-z]+) and 1 half)`)
)

func parseSpoken(text string, now time.Time) (time.Time, error) {
	text = normalize(text)
	if m := spanAndTime().FindStringSubmatch(text); m != nil {
		n, _ := strconv.Atoi(strings.Replace(m[1], "a", "1", 1))
		text = dateOf(now, now.Location()).Add(time.Duration(n)*unit(m[2])).Format(time.DateOnly) + " " + m[3]
	}
	if span, ok := strings.CutPrefix(text, "in "); ok && !strings.HasPrefix(span, "the ") {
		return parseSpan(strings.TrimSuffix(span, " from now"), now)
	}
	if span, ok := strings.CutSuffix(text, " from now"); ok {
		return parseSpan(span, now)
	}
	p, err := parsePhrase(text)
	if err != nil {
		return time.Time{}, err
	}
	return p.resolve(now)
}

// parseSpan reads a length of time from now. Whole days keep the time of day
// across a change of the clocks, and hours are hours.
func parseSpan(text string, now time.Time) (time.Time, error) {
	text = strings.NewReplacer(" a quarter of an hour ", " 15m ", " half an hour ", " 30m ", " a half hour ", " 30m ", " an ", " 1 ", " a ", " 1 ").Replace(" " + text + " ")
	if m := andAHalf().FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		text = m[1] + ".5 " + m[2] + m[3]
	}
	d, err := ParseDuration(text)
	if err != nil {
		return time.Time{}, err
	}
	text = strings.TrimSpace(text)
	if last := text[strings.LastIndexAny(text, "0123456789 ")+1:]; d%day == 0 && unit(last) >= day {
		return reach(now.UTC().Add(offset(now, now.Location())+d), now.Location()), nil
	}
	return onTheWall(now).Add(d), nil
}
