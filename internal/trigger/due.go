package trigger

import "time"

// grace is how late a slot on the clock may still run.
const grace = 24 * time.Hour

// onTheWall drops a time's monotonic reading, which stands still while a machine
// sleeps. A due time that kept it would not come until that much later.
func onTheWall(t time.Time) time.Time { return t.Round(0) }

// First returns when an action that is first seen at that time is due. Only a
// [Once] can be due before then. An event trigger is never due.
func (t Trigger) First(seen time.Time) (time.Time, bool) {
	switch t.Type {
	case Interval:
		return onTheWall(seen), true
	case Once:
		return t.once, true
	case IntervalRange:
		if w := t.window(seen); w.opens.Equal(seen) {
			return w.opens, true
		}
		return t.Next(seen)
	}
	return t.Next(seen.Add(-time.Nanosecond))
}

// Next returns the due time that follows a slot if t is [Trigger.Fixed], and
// otherwise the end of a run. It is strictly later than after.
func (t Trigger) Next(after time.Time) (time.Time, bool) {
	switch t.Type {
	case Interval:
		return onTheWall(after).Add(t.every), true
	case IntervalRange:
		w := t.window(after)
		if after.Before(w.opens) {
			return w.opens, true
		}
		if next := after.Add(t.every); next.Before(w.closes) {
			return next.In(t.zone), true
		}
		return t.window(w.closes).opens, true
	case Once:
		if t.once.After(after) {
			return t.once, true
		}
	case Schedule, Cron:
		for slot := range t.calendar.after(after, t.zone) {
			return slot, true
		}
	}
	return time.Time{}, false
}

// Upcoming returns up to n due times after from, as if runs took no time.
func (t Trigger) Upcoming(from time.Time, n int) []time.Time {
	times := []time.Time{}
	for next, ok := t.Next(from); ok && len(times) < n; next, ok = t.Next(next) {
		times = append(times, next)
	}
	return times
}

// A Catchup is the one run that stands for all the slots that have come.
type Catchup struct {
	Slot   time.Time // the latest of them
	Missed int       // how many came before Slot
	Skip   bool      // it is too late even for Slot
}

// Overdue says what to do at now about a due time that is not later than now.
// A slot on the clock is skipped when it is over 24 hours late, and that of an
// [IntervalRange] when its window has closed. An [Interval] is never skipped.
func (t Trigger) Overdue(due, now time.Time) Catchup {
	c := Catchup{Slot: onTheWall(due)}
	switch t.Type {
	case Interval:
		c.advance(now, t.every)
	case IntervalRange:
		c.Skip = true
		for w := t.window(due); !w.opens.After(now); w = t.window(w.closes) {
			if w.opens.After(c.Slot) {
				c.Slot, c.Missed = w.opens, c.Missed+1
			}
			if c.Skip = !now.Before(w.closes); c.Skip {
				c.advance(w.closes.Add(-time.Nanosecond), t.every)
			} else {
				c.advance(now, t.every)
			}
		}
	case Schedule, Cron:
		for slot := range t.calendar.after(due, t.zone) {
			if slot.After(now) {
				break
			}
			c.Slot, c.Missed = slot, c.Missed+1
		}
	}
	if t.Fixed() {
		c.Skip = now.Sub(c.Slot) > grace
	}
	return c
}

// advance takes as many whole steps as fit until limit.
func (c *Catchup) advance(limit time.Time, step time.Duration) {
	n := max(0, int64(limit.Sub(c.Slot)/step))
	c.Slot, c.Missed = c.Slot.Add(time.Duration(n)*step), c.Missed+int(n)
}

// A window is one day's stretch of an [IntervalRange], without its end.
type window struct{ opens, closes time.Time }

// window returns the one that is open at that time, or else the next. A window
// across midnight belongs to the day on which it opens.
func (t Trigger) window(at time.Time) window {
	length := t.closes - t.opens
	if length < 0 {
		length += 24 * 60
	}
	for date := dateOf(at, t.zone).Add(-day); ; date = date.Add(day) {
		if !t.days.has(date.Weekday()) {
			continue
		}
		w := window{reach(t.opens.on(date), t.zone), reach((t.opens + length).on(date), t.zone)}
		if w.closes.Equal(w.opens) { // the clocks jumped over all of it, and it still gets its one slot
			w.closes = w.opens.Add(min(t.every, time.Minute))
		}
		if w.closes.After(at) {
			return w
		}
	}
}
