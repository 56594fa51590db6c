package home

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A SettingError reports a value that the user must correct.
type SettingError struct {
	Name, Value, Want string
}

func (e *SettingError) Error() string {
	return fmt.Sprintf("%s is %q, but must be %s", e.Name, e.Value, e.Want)
}

// A Setting is a variable that Steward knows. Each is declared by the package
// that reads it.
type Setting[T any] struct {
	Name, Default, Help string
	Kind                Kind[T]
}

// A Kind is a type of value.
type Kind[T any] struct {
	Want  string // completes "must be"
	Parse func(text string) (value T, ok bool)
}

// Get returns the setting's value in a home.
func (s Setting[T]) Get(h *Home) (T, error) {
	return s.parse(cmp.Or(h.Getenv(s.Name), s.Default))
}

func (s Setting[T]) parse(text string) (value T, err error) {
	if text == "" {
		return value, nil
	}
	value, ok := s.Kind.Parse(text)
	if !ok {
		return value, &SettingError{Name: s.Name, Value: text, Want: s.Kind.Want}
	}
	return value, nil
}

// Info describes a [Setting] of any type, for listing and checking.
type Info struct {
	Name, Default, Help string
	Check               func(text string) error
}

// Info describes s.
func (s Setting[T]) Info() Info {
	return Info{Name: s.Name, Default: s.Default, Help: s.Help, Check: func(text string) error {
		_, err := s.parse(text)
		return err
	}}
}

// A Reader gets several settings, and keeps the first error.
type Reader struct {
	Home *Home
	Err  error
}

// From is [Setting.Get] through a Reader.
func (s Setting[T]) From(r *Reader) T {
	value, err := s.Get(r.Home)
	r.Err = cmp.Or(r.Err, err)
	return value
}

// The common kinds.
var (
	Text = Kind[string]{"text", func(text string) (string, bool) { return text, true }}

	List = Kind[[]string]{"a list", func(text string) ([]string, bool) {
		return strings.Fields(strings.ReplaceAll(text, ",", " ")), true
	}}

	Count = Kind[int]{"a whole number, 0 or more", func(text string) (int, bool) {
		n, err := strconv.ParseInt(text, 10, 32)
		return int(n), err == nil && n >= 0
	}}

	Positive = Kind[int]{"a whole number, 1 or more", func(text string) (int, bool) {
		n, ok := Count.Parse(text)
		return n, ok && n > 0
	}}

	Amount = Kind[float64]{"a number, 0 or more", func(text string) (float64, bool) {
		x, err := strconv.ParseFloat(text, 64)
		return x, err == nil && x >= 0 && x <= math.MaxInt32
	}}

	Seconds = Kind[time.Duration]{"a number of seconds, or a duration such as 10m", func(text string) (time.Duration, bool) {
		if seconds, ok := Amount.Parse(text); ok {
			return time.Duration(seconds * float64(time.Second)), true
		}
		d, err := time.ParseDuration(text)
		return d, err == nil && d >= 0
	}}

	URL = Kind[*url.URL]{"an http or https URL", func(text string) (*url.URL, bool) {
		u, err := url.Parse(text)
		return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
	}}

	Switch = Choice("true or false", map[string]bool{
		"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false,
	})

	level = Choice("debug, info, warning or error", map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
		"error": slog.LevelError, "critical": slog.LevelError,
	})
)

// Choice returns the kind whose values are the given words, in any letter case.
func Choice[T any](want string, words map[string]T) Kind[T] {
	return Kind[T]{want, func(text string) (T, bool) {
		value, ok := words[strings.ToLower(text)]
		return value, ok
	}}
}
