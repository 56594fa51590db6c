package usage

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Periods says what [PeriodStart] understands.
const Periods = "all (the default), today, week, month, a length such as 12h, 7d or 4w, or a first day such as 2026-01-31"

// PeriodStart returns when a period began.
func PeriodStart(period string, now time.Time) (time.Time, error) {
	period = strings.ToLower(cmp.Or(period, "all"))
	period = cmp.Or(map[string]string{"day": "1d", "week": "7d", "month": "30d"}[period], period)
	unit := map[byte]time.Duration{'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}[period[len(period)-1]]
	switch n, err := strconv.ParseUint(period[:len(period)-1], 10, 13); {
	case period == "all":
		return time.Time{}, nil
	case period == "today":
		return Midnight(now), nil
	case err == nil && unit != 0:
		return now.Add(-time.Duration(n) * unit), nil
	}
	day, err := time.ParseInLocation(time.DateOnly, period, time.Local)
	if err != nil {
		return day, fmt.Errorf("the period %q must be %s", period, Periods)
	}
	return day, nil
}
