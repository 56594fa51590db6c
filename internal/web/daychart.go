package web

import (
	"cmp"
	"math"
	"strconv"
	"time"
)

// A percent is a length in a chart. Charts have no fixed size, so that their words keep theirs on a phone.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// part returns how much of a whole a value is, and at most all of it.
func part(value, whole float64) percent {
	if whole == 0 {
		return 0
	}
	return percent(100 * min(value/whole, 1))
}

// A dayValue is what a chart shows for one day.
type dayValue struct {
	Date  time.Time
	Value float64
	Text  string
	Known bool
}

// A dayChart has a bar for each day.
type dayChart struct {
	Bars         []dayBar
	Levels, Days []tick // along the axes
	Limit        *tick  // if it is in sight
}

type dayBar struct {
	X, Y, Width, Height percent
	Title               string
	Over                bool // the limit
}

type tick struct {
	At    percent
	Label string
}

// newDayChart draws values on a scale up to top, or to a round number if that
// is 0. A limit that is far above them all is left out, as it would flatten them.
func newDayChart(days []dayValue, top, limit float64, label func(float64) string) (c dayChart) {
	highest := 0.0
	for _, day := range days {
		highest = max(highest, day.Value)
	}
	if limit <= 2*highest {
		highest = max(highest, limit)
	}
	top = cmp.Or(top, 2*roundUp(cmp.Or(highest, 1)/2))
	for _, level := range []float64{0, top / 2, top} {
		c.Levels = append(c.Levels, tick{100 - part(level, top), label(level)})
	}
	if limit > 0 && limit <= top {
		c.Limit = &tick{100 - part(limit, top), label(limit)}
	}

	slot, every := percent(100/float64(len(days))), (len(days)+3)/4
	for i, day := range days {
		if height := part(day.Value, top); day.Known {
			c.Bars = append(c.Bars, dayBar{
				X: slot * (percent(i) + 0.12), Y: 100 - height, Width: slot * 0.76, Height: height,
				Title: day.Date.Format("Mon 2 Jan") + ": " + day.Text, Over: limit > 0 && day.Value >= limit,
			})
		}
		if (len(days)-1-i)%every == 0 {
			c.Days = append(c.Days, tick{slot * (percent(i) + 0.5), day.Date.Format("2 Jan")})
		}
	}
	return c
}

// roundUp returns the next number that is easy to read off an axis.
func roundUp(value float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(value)))
	for _, digits := range []float64{1, 1.5, 2, 3, 4, 5, 6, 8} {
		if digits*unit >= value {
			return digits * unit
		}
	}
	return 10 * unit
}
