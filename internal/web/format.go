package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// An instant is a time.Time or a store.Time.
type instant interface{ Local() time.Time }

// ago shows a time by its distance from now, in either direction, while that is short.
func ago(at instant) template.HTML {
	t := at.Local()
	distance := time.Since(t).Abs()
	text := fmt.Sprintf("%d min", int(distance.Minutes()))
	switch {
	case distance >= 6*time.Hour:
		return moment(t)
	case distance >= time.Hour:
		text = fmt.Sprintf("%d h", int(distance.Round(time.Hour).Hours()))
	case distance < time.Minute && time.Until(t) <= 0:
		return timeElement(t, "just now")
	case distance < time.Minute:
		text = "a moment"
	}
	if time.Until(t) > 0 {
		return timeElement(t, "in "+text)
	}
	return timeElement(t, text+" ago")
}

// moment shows a time in the daemon's zone, with as much of the date as it needs.
func moment(at instant) template.HTML {
	t, now := at.Local(), time.Now()
	isDay := func(offset int) bool {
		return t.Format(time.DateOnly) == now.AddDate(0, 0, offset).Format(time.DateOnly)
	}
	layout := "2 Jan 2006, 15:04"
	switch {
	case isDay(0):
		layout = "today, 15:04"
	case isDay(-1):
		layout = "yesterday, 15:04"
	case isDay(1):
		layout = "tomorrow, 15:04"
	case t.Year() == now.Year():
		layout = "Mon 2 Jan, 15:04"
	}
	return timeElement(t, t.Format(layout))
}

func timeElement(t time.Time, text string) template.HTML {
	if t.IsZero() {
		return "never"
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`, //nolint:gosec // nothing in it is from outside
		t.Format(time.RFC3339), t.Format("Mon 2 Jan 2006, 15:04:05 MST"), text))
}

// span shows a duration to two or three figures.
func span(d time.Duration) string {
	switch s := int(d.Seconds()); {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", s/60, s%60)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%d days", s/86400)
	}
}

// money shows US dollars: a float64, or a *float64 that is nil for an unknown price.
func money(amount any) string {
	usd, known := amount.(float64)
	if p, ok := amount.(*float64); ok && p != nil {
		usd, known = *p, true
	}
	switch {
	case !known:
		return "no price"
	case usd > 0 && usd < 0.1:
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// number groups the digits of a count.
func number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// plural counts a noun whose plural ends in s.
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// clip makes one line of at most n characters.
func clip(n int, text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return string(runes)
}

// sentence gives a Go error's text a capital, unless it starts with a name such as a file's.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// segment escapes a name as one segment of a path.
func segment(name string) string { return url.PathEscape(name) }
