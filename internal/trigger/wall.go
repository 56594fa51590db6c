package trigger

import "time"

// A wall time is what a clock shows, and a date is the wall time of a midnight.
// Both are held as times in UTC, where no day is short or long. [time.Date]
// cannot turn them into instants, as it leaves open which one a clock change gives.

// dateOf returns the date that a calendar in zone shows at t.
func dateOf(t time.Time, zone *time.Location) time.Time {
	y, m, d := t.In(zone).Date()
	return time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// showings returns the instants at which clocks in zone show wall: none if they
// skip it, and two, in order, if they repeat it.
func showings(wall time.Time, zone *time.Location) []time.Time {
	var found []time.Time
	for _, side := range []time.Duration{-day, day} {
		o := offset(wall.Add(side), zone)
		if t := wall.Add(-o); offset(t, zone) == o && (found == nil || !found[0].Equal(t)) {
			found = append(found, t.In(zone))
		}
	}
	return found
}

// reach returns the first instant at which clocks in zone show wall or jump over it.
func reach(wall time.Time, zone *time.Location) time.Time {
	if found := showings(wall, zone); found != nil {
		return found[0]
	}
	jump, _ := wall.Add(-offset(wall.Add(-day), zone)).In(zone).ZoneBounds()
	return jump
}
