package trigger

import (
	"errors"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	allHours  = 1<<24 - 1
	allDates  = 1<<32 - 2
	allMonths = 1<<13 - 2

	// The longest wait is for a 29 February, across a century that has none.
	longestWait = 8 * 366
)

// A calendar is the wall times of a schedule or a cron expression, as sets of bits.
type calendar struct {
	minutes, hours, dates, months uint64
	days                          weekdays
	either                        bool // a day needs its date or its weekday to match, not both
}

func weekly(at clock, days weekdays) calendar {
	return calendar{minutes: 1 << (at % 60), hours: 1 << (at / 60), dates: allDates, months: allMonths, days: days}
}

func parseCron(text string) (calendar, error) {
	fields := strings.Fields(text)
	if len(fields) != 5 || strings.ContainsAny(text, "=@") {
		return calendar{}, errors.New("use five fields: minute, hour, day of the month, month and day of the week")
	}
	fields[4] = sundayAsZero(fields[4])
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return calendar{}, err
	}
	const star = 1 << 63 // the parser's mark on a field written as *
	s := parsed.(*cron.SpecSchedule)
	c := calendar{
		minutes: s.Minute &^ star, hours: s.Hour &^ star, dates: s.Dom &^ star, months: s.Month &^ star,
		days: weekdays(s.Dow), either: (s.Dom|s.Dow)&star == 0,
	}
	for d := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); d.Year() == 2000; d = d.Add(day) { // a leap year
		if c.minutes != 0 && c.hours != 0 && c.includes(d) {
			return c, nil
		}
	}
	return calendar{}, errors.New("that time never comes")
}

// sundayAsZero rewrites the 7 that crontabs allow for Sunday, and the parser does not.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		if item == "7" {
			items[i] = "0"
		} else if from, ok := strings.CutSuffix(item, "-7"); ok {
			items[i] = from + "-6,0"
		}
	}
	return strings.Join(items, ",")
}

func (c calendar) includes(date time.Time) bool {
	byDate, byDay := c.dates&(1<<date.Day()) != 0, c.days.has(date.Weekday())
	return c.months&(1<<date.Month()) != 0 && (byDate && byDay || c.either && (byDate || byDay))
}

// after yields the slots that are later than t, in order and each once.
func (c calendar) after(t time.Time, zone *time.Location) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		last := t
		var slots []time.Time
		for date, idle := dateOf(t, zone), 0; idle <= longestWait; date, idle = date.Add(day), idle+1 {
			if !c.includes(date) {
				continue
			}
			slots = c.appendSlots(slots[:0], date, zone)
			for _, slot := range slots {
				if !slot.After(last) {
					continue
				}
				if !yield(slot) {
					return
				}
				last, idle = slot, 0
			}
		}
	}
}

// appendSlots adds the slots of one date, in order.
//
// When the clocks change, a time of day still comes once: at the jump if it is
// skipped, and the first time round if it is repeated. But what runs every hour,
// or more than twice an hour, is a rhythm, and goes on through a repeated hour.
func (c calendar) appendSlots(slots []time.Time, date time.Time, zone *time.Location) []time.Time {
	o := offset(date.Add(-day), zone)
	steady := o == offset(date.Add(2*day), zone)
	for hours := c.hours; hours != 0; hours &= hours - 1 {
		for minutes := c.minutes; minutes != 0; minutes &= minutes - 1 {
			wall := clock(bits.TrailingZeros64(hours)*60 + bits.TrailingZeros64(minutes)).on(date)
			switch {
			case steady:
				slots = append(slots, wall.Add(-o).In(zone))
			case c.hours == allHours:
				slots = append(slots, showings(wall, zone)...)
			case bits.OnesCount64(c.minutes) > 2:
				slots = append(append(slots, reach(wall, zone)), showings(wall, zone)...)
			default:
				slots = append(slots, reach(wall, zone))
			}
		}
	}
	if !steady {
		slices.SortFunc(slots, time.Time.Compare)
	}
	return slots
}
