package memory

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/steward/steward/internal/store"
)

// tick is the finest difference that a stored time can show.
const tick = time.Microsecond

var layouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700", "2006-01-02T15:04", time.DateOnly,
}

// ParseTime reads a date, or an RFC 3339 time that may lack its seconds. Without
// a zone it is local time, and "" is the zero time.
func ParseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	normal := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	normal = strings.NewReplacer(" +", "+", " -", "-", " UTC", "Z").Replace(normal)
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, normal, time.Local); err == nil && storable(exact(t)) {
			return exact(t), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write a date such as 2024-06-01, or 2024-06-01T09:30:00Z", text)
}

// storable says whether t sorts as text, and cannot be taken for an open end.
func storable(t time.Time) bool { return t.After(time.Time{}) && t.UTC().Year() <= 9999 }

// exact returns t as it would come back from the database.
func exact(t time.Time) time.Time { return t.UTC().Truncate(tick) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A period includes its start and not its end. A zero end is open.
type period struct{ from, to time.Time }

func (p period) holds(t time.Time) bool { return !t.Before(p.from) && p.endsAfter(t) }

func (p period) endsAfter(t time.Time) bool { return p.to.IsZero() || p.to.After(t) }

func (p period) overlaps(q period) bool {
	start := later(p.from, q.from)
	return p.endsAfter(start) && q.endsAfter(start)
}

// A moment is a time that is null, in SQL and in JSON, when it is zero.
type moment time.Time

// Value implements [driver.Valuer].
func (m moment) Value() (driver.Value, error) {
	if time.Time(m).IsZero() {
		return nil, nil
	}
	return store.Time{Time: time.Time(m)}.Value()
}

// Scan implements [database/sql.Scanner].
func (m *moment) Scan(value any) (err error) {
	var t store.Time
	if value != nil {
		err = t.Scan(value)
	}
	*m = moment(t.Time)
	return err
}

// MarshalJSON implements [json.Marshaler].
func (m moment) MarshalJSON() ([]byte, error) {
	if time.Time(m).IsZero() {
		return []byte("null"), nil
	}
	return time.Time(m).MarshalJSON()
}

// UnmarshalJSON implements [json.Unmarshaler].
func (m *moment) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data) // for ParseTime to complain about
	}
	t, err := ParseTime(text)
	*m = moment(t)
	return err
}

// Span returns n units, or the longest duration that there is.
func Span(n float64, unit time.Duration) time.Duration {
	return time.Duration(min(n*float64(unit), math.Nextafter(math.MaxInt64, 0)))
}

// stamp writes a time for reading, and as a date if it is a local midnight.
func stamp(t time.Time) string {
	return strings.TrimSuffix(t.Local().Format("2006-01-02 15:04"), " 00:00")
}
