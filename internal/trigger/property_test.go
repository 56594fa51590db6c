package trigger

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

var zones = []string{
	"Europe/Berlin", "Europe/Dublin", "America/New_York", "America/St_Johns", "America/Havana", "America/Santiago", "America/Nuuk",
	"Australia/Lord_Howe", "Pacific/Chatham", "Antarctica/Troll", "Africa/Casablanca", "Africa/Cairo", "Asia/Beirut", "Asia/Kathmandu",
}

type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(1, 2))} }

func (d dice) pick(options ...string) string { return options[d.IntN(len(options))] }

// clock favours the hours in which clocks change.
func (d dice) clock() clock {
	if d.IntN(4) == 0 {
		return clock(d.IntN(24 * 60))
	}
	return clock((23*60 + 15*d.IntN(21)) % (24 * 60))
}

// beforeAChange returns a time in the two days before the zone's clocks change, if they ever do.
func (d dice) beforeAChange(zone *time.Location) time.Time {
	t := time.Date(2023, 1, 1+d.IntN(6*365), 0, 0, 0, 0, zone)
	if _, end := t.ZoneBounds(); !end.IsZero() {
		t = end
	}
	return t.Add(-time.Duration(d.Int64N(int64(2 * day))))
}

func (d dice) trigger() Trigger {
	every, days, opens := d.pick("7m", "1h", "90m", "5h", "2d"), d.pick("daily", "weekends", "sun", "mon,sat"), d.clock()
	return parse(`{"timezone": %q, "type": %s}`, d.pick(zones...), d.pick(
		fmt.Sprintf(`"interval", "every": %q`, every),
		fmt.Sprintf(`"schedule", "at": %q, "days": %q`, opens, days),
		fmt.Sprintf(`"interval_range", "every": %q, "between": %q, "and": %q, "days": %q`, every, opens, (opens+1+d.clock()%(24*60-1))%(24*60), days),
		fmt.Sprintf(`"cron", "expr": "%s %s %s * %s"`, d.pick("0", "15,45", "*/20"), d.pick("*", "*/2", "0-3", "2", "23"), d.pick("*", "1-15"), d.pick("*", "0,6")),
	))
}

func checkIncreasing(t *testing.T, trigger Trigger, from time.Time, n int) []time.Time {
	t.Helper()
	slots := trigger.Upcoming(from, n)
	for _, slot := range slots {
		if !slot.After(from) {
			t.Fatalf("%s: %s follows %s", trigger, slot, from)
		}
		from = slot
	}
	return slots
}

func TestNextIsStrictlyIncreasing(t *testing.T) {
	d := newDice()
	for range 1000 {
		trigger := d.trigger()
		slots := checkIncreasing(t, trigger, d.beforeAChange(trigger.zone), 50)
		testkit.Equal(t, len(slots), 50)
		for i := 1; trigger.Fixed() && i < len(slots); i++ { // nor does it matter when between two slots one asks
			between := slots[i-1].Add(time.Duration(d.Int64N(int64(slots[i].Sub(slots[i-1])))))
			if next, _ := trigger.Next(between); !next.Equal(slots[i]) {
				t.Fatalf("%s: %s follows %s, want %s", trigger, next, between, slots[i])
			}
		}
	}
}

// The model is someone who looks at the clock every minute, and acts when it
// first shows the day's time or a later one.
func TestADailySlotComesOnceADay(t *testing.T) {
	d := newDice()
	for range 400 {
		c := d.clock()
		trigger := parse(`{"type": "schedule", "at": %q, "days": "daily", "timezone": %q}`, c, d.pick(zones...))
		now := d.beforeAChange(trigger.zone).Add(-2 * day).Truncate(time.Minute)
		wall := func() time.Time { return now.UTC().Add(offset(now, trigger.zone)) }
		awaited := c.on(dateOf(now, trigger.zone))
		if !awaited.After(wall()) {
			awaited = awaited.Add(day)
		}
		for _, slot := range trigger.Upcoming(now, 6) {
			for wall().Before(awaited) {
				now = now.Add(time.Minute)
			}
			if !slot.Equal(now) {
				t.Fatalf("%s: got %s, want %s", trigger, slot, now)
			}
			awaited = awaited.Add(day)
		}
	}
}

func TestOverdueAgreesWithSteppingNext(t *testing.T) {
	d := newDice()
	for range 2000 {
		trigger := d.trigger()
		due, _ := trigger.First(d.beforeAChange(trigger.zone))
		now := due.Add(time.Duration(d.IntN(4*24*4)) * 15 * time.Minute) // often just on a slot
		want := Catchup{Slot: due}
		for next, _ := trigger.Next(due); !next.After(now); next, _ = trigger.Next(next) {
			want.Slot, want.Missed = next, want.Missed+1
		}
		if trigger.Fixed() {
			want.Skip = now.Sub(want.Slot) > 24*time.Hour
		} else if trigger.Type == IntervalRange {
			want.Skip = !now.Before(trigger.window(want.Slot).closes)
		}
		if got := trigger.Overdue(due, now); !got.Slot.Equal(want.Slot) || got.Missed != want.Missed || got.Skip != want.Skip {
			t.Fatalf("%s, due %s, now %s: got %v, want %v", trigger, due, now, got, want)
		}
	}
}
