package chart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A clock is one of the two time controls. Its slider stops at each instant at
// which the picture changes, so that changes a moment apart are as easy to
// reach as those years apart. A period is then a range of stops, and the script
// needs no arithmetic on times.
type clock struct {
	Name, Label, Hint string
	Chosen            string // a local time, or "" for now
	Position          int

	stops []time.Time // the first is before anything, and one is the present
	now   int
}

// wallLayout sorts as text, and is a time that memory.ParseTime reads.
const wallLayout = "2006-01-02T15:04:05.000000"

// set gives c a stop for each instant that is not zero, and moves it to the chosen time.
func (c *clock) set(instants []time.Time, now, chosen time.Time) {
	instants = slices.DeleteFunc(instants, time.Time.IsZero)
	slices.SortFunc(instants, time.Time.Compare)
	c.stops = slices.Insert(slices.CompactFunc(instants, time.Time.Equal), 0, instants[0].Add(-time.Minute))
	if now.Before(c.stops[0]) {
		c.stops[0] = now.Truncate(24 * time.Hour) // not the present itself, which would change with every drawing
	}
	c.now = c.stopAt(now) + 1
	c.stops = slices.Insert(c.stops, c.now, now)
	if c.Position = c.stopAt(cmp.Or(chosen, now)); !chosen.IsZero() {
		c.Chosen = chosen.Local().Format(wallLayout)
	}
}

// stopAt returns the last stop that is not after t, or else the first.
func (c *clock) stopAt(t time.Time) int {
	after := slices.IndexFunc(c.stops, t.Before)
	if after < 0 {
		after = len(c.stops)
	}
	return max(0, after-1)
}

// Last returns the number of the last stop.
func (c *clock) Last() int { return len(c.stops) - 1 }

// Stops returns the stops as JSON, with "" for the present.
func (c *clock) Stops() (string, error) {
	walls := make([]string, len(c.stops))
	for i, t := range c.stops {
		if i != c.now {
			walls[i] = t.Local().Format(wallLayout)
		}
	}
	text, err := json.Marshal(walls)
	return string(text), err
}

// A span is the stops of a period. It includes from, and not to.
type span struct{ from, to int }

func (s span) String() string { return fmt.Sprint(s.from, " ", s.to) }

func (c *clock) span(from, to time.Time) span {
	s := span{slices.IndexFunc(c.stops, from.Equal), len(c.stops)}
	if !to.IsZero() {
		s.to = slices.IndexFunc(c.stops, to.Equal)
	}
	return s
}

func (c *clock) isIn(s span) bool { return s.from <= c.Position && c.Position < s.to }
