package trigger

import (
	"iter"
	"math/bits"
	"slices"
	"time"
)

const (
	allHours  = 1<<24 - 1
	allDates  = 1<<32 - 2
	allMonths = 1<<13 - 2

	// The longest wait is for a 29 February on a given weekday, across a century that has none.
	longestWait = 40 * 366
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
