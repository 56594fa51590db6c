package office

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A format is what a cell's number stands for. A workbook stores a date as a
// count of days, and only the way it is displayed says that it is one.
type format int

const (
	plain format = iota
	percent
	date
	clock
	duration
)

const (
	daySeconds = 24 * 60 * 60
	lastDay    = 2958465 // the end of the year 9999
)

// formatsOf returns the format of each cell style.
func formatsOf(styles *node) (formats []format) {
	custom := map[int]format{}
	for n := range styles.find("numFmts").all("numFmt") {
		custom[number(n.attr("numFmtId"))] = customFormat(n.attr("formatCode"))
	}
	for n := range styles.find("cellXfs").all("xf") {
		id := number(n.attr("numFmtId"))
		f, ok := custom[id]
		if !ok {
			f = builtInFormat(id)
		}
		formats = append(formats, f)
	}
	return formats
}

func builtInFormat(id int) format {
	switch {
	case id == 9, id == 10:
		return percent
	case id == 46:
		return duration
	case 18 <= id && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return clock
	case 14 <= id && id <= 22, 27 <= id && id <= 36, 50 <= id && id <= 58:
		return date
	}
	return plain
}

func customFormat(code string) format {
	var signs strings.Builder // without literal text, colours and locales
	for rest := strings.ToLower(code); rest != ""; {
		c := rest[0]
		switch rest = rest[1:]; c {
		case '"':
			_, rest, _ = strings.Cut(rest, `"`)
		case '\\', '_', '*':
			rest = rest[min(1, len(rest)):]
		case '[':
			var inside string
			if inside, rest, _ = strings.Cut(rest, "]"); inside != "" && strings.Trim(inside, "hms") == "" {
				return duration
			}
		default:
			signs.WriteByte(c)
		}
	}
	switch s := signs.String(); {
	case strings.ContainsAny(s, "yd"):
		return date
	case strings.ContainsAny(s, "hs"):
		return clock
	case strings.Contains(s, "m"):
		return date
	case strings.Contains(s, "%"):
		return percent
	}
	return plain
}

func (f format) show(value string, from1904 bool) string {
	n, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil:
		return value
	case f == percent:
		return digits(n*100) + "%"
	case f == plain || !(0 <= n && n < lastDay+1):
		return digits(n)
	}
	seconds := int64(math.Round(n * daySeconds))
	if f == duration || f == clock && n < 1 {
		return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if n < 60 {
		epoch = epoch.AddDate(0, 0, 1) // Excel counts a 29 February 1900
	}
	return strings.TrimSuffix(time.Unix(epoch.Unix()+seconds, 0).UTC().Format(time.DateTime), " 00:00:00")
}

// digits rounds as a spreadsheet does, so that 0.1 + 0.2 is 0.3.
func digits(n float64) string { return strconv.FormatFloat(n, 'g', 15, 64) }
