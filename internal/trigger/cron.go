package trigger

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// star is the parser's mark on a field that is written as *.
const star = 1 << 63

// A cronField is one of an expression's five. Each is parsed alone, so that an error can name it.
type cronField struct {
	name, values string
	size         int
	parse        func(text string) (uint64, bool)
}

var cronFields = [5]cronField{
	{"minute", "0 to 59", 60, cronBits(cron.Minute, func(s *cron.SpecSchedule) uint64 { return s.Minute })},
	{"hour", "0 to 23", 24, cronBits(cron.Hour, func(s *cron.SpecSchedule) uint64 { return s.Hour })},
	{"day of the month", "1 to 31", 31, cronBits(cron.Dom, func(s *cron.SpecSchedule) uint64 { return s.Dom })},
	{"month", "1 to 12 or jan to dec", 12, cronBits(cron.Month, func(s *cron.SpecSchedule) uint64 { return s.Month })},
	{"day of the week", "0 to 7 or sun to sat", 7, cronWeekdays},
}

var cronItem = whole(`(?:\*|\?|[0-9a-z]+(?:-[0-9a-z]+)?)(?:/(\d+))?`)

func parseCron(text string) (calendar, error) {
	texts := strings.Fields(fold(text))
	if len(texts) != len(cronFields) {
		return calendar{}, errors.New("use five fields: minute, hour, day of the month, month and day of the week")
	}
	var sets [5]uint64
	for i, field := range cronFields {
		var err error
		if sets[i], err = field.read(texts[i]); err != nil {
			return calendar{}, err
		}
	}
	c := calendar{minutes: sets[0], hours: sets[1], dates: sets[2], months: sets[3], days: weekdays(sets[4])}
	// As in a crontab, a day field that starts with a star narrows the other, even if it has a step.
	c.either = !strings.ContainsAny(texts[2][:1]+texts[4][:1], "*?")

	anyWeekday := calendar{dates: c.dates, months: c.months, days: everyDay} // each date comes on each weekday in some year
	for d := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); d.Year() == 2000; d = d.Add(day) {
		if c.either || anyWeekday.includes(d) {
			return c, nil
		}
	}
	return calendar{}, errors.New("that date never comes")
}

func (f cronField) read(text string) (uint64, error) {
	set, ok := f.parse(text)
	for item := range strings.SplitSeq(text, ",") { // the parser lets "*-5" and "," pass
		m := cronItem().FindStringSubmatch(item)
		if !ok || m == nil {
			return 0, fmt.Errorf("the %s cannot be %s: use *, or %s, in lists (1,3), ranges (1-5) and steps (*/2)", f.name, text, f.values)
		}
		if step, _ := strconv.Atoi(m[1]); step > f.size {
			return 0, fmt.Errorf("the %s cannot step by more than %d: use an interval trigger", f.name, f.size)
		}
	}
	return set, nil
}

func cronBits(field cron.ParseOption, pick func(*cron.SpecSchedule) uint64) func(string) (uint64, bool) {
	return func(text string) (uint64, bool) {
		if strings.ContainsAny(text, "=@") { // the parser would take it for a zone or a macro
			return 0, false
		}
		parsed, err := cron.NewParser(field).Parse(text)
		if err != nil {
			return 0, false
		}
		return pick(parsed.(*cron.SpecSchedule)) &^ star, true
	}
}

// cronWeekdays reads the days as if they were minutes, since the parser's week lacks the 7 that is also Sunday.
func cronWeekdays(text string) (uint64, bool) {
	if runTogether().MatchString(text) {
		return 0, false
	}
	numbers := strings.NewReplacer("*", "0-6", "?", "0-6", "-sun", "-7", "sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")
	set, ok := cronBits(cron.Minute, func(s *cron.SpecSchedule) uint64 { return s.Minute })(numbers.Replace(text))
	return set&uint64(everyDay) | set>>7, ok && set>>8 == 0
}

// runTogether matches "sunmon" and "0mon", which would otherwise be read as 01.
var runTogether = whole(`.*(?:[a-z]{4}|\d[a-z]|[a-z]\d).*`)
