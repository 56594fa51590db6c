package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Accept makes a reply of what a person typed, by field name: a number, yes or
// no, a choice by its value or its title, or several choices with commas in
// between. A field that is left blank gets its default, if it has one.
//
// The error has a line for each field that is wrong, fit to be shown.
func (q Question) Accept(texts map[string]string) (Reply, error) {
	values := map[string]any{}
	var faults []error
	for _, f := range q.Fields {
		text := cmp.Or(strings.TrimSpace(texts[f.Name]), f.Default)
		if text == "" && !f.Required {
			continue
		}
		var err error
		if values[f.Name], err = f.parse(text); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", f.Name, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if !slices.ContainsFunc(q.Fields, func(f Field) bool { return f.Name == name }) {
			faults = append(faults, fmt.Errorf("%s: the question has no such field", name))
		}
	}
	if faults != nil {
		return Reply{}, errors.Join(faults...)
	}
	return Reply{Action: ActionAccept, Values: values}, nil
}

func (f Field) parse(text string) (any, error) {
	if text == "" {
		return nil, errors.New("an answer is required")
	}
	if f.Type == FieldArray {
		return f.chooseSeveral(text)
	}
	text, err := f.choose(text)
	if err != nil {
		return nil, err
	}
	switch f.Type {
	case FieldBoolean:
		return parseYesNo(text)
	case FieldInteger:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", text)
		}
		return n, f.checkBounds("it", float64(n))
	case FieldNumber:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, fmt.Errorf("%q is not a number", text)
		}
		return n, f.checkBounds("it", n)
	}
	return text, cmp.Or(f.checkFormat(text), f.checkBounds("its length", float64(utf8.RuneCountInString(text))))
}

func parseYesNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "y", "true":
		return true, nil
	case "no", "n", "false":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither yes nor no", text)
}

// choose returns the value that text names. A value comes before a title, and
// an exact match before one in another case.
func (f Field) choose(text string) (string, error) {
	if len(f.Choices) == 0 {
		return text, nil
	}
	for _, matches := range []func(Choice) bool{
		func(c Choice) bool { return c.Value == text },
		func(c Choice) bool { return c.Title == text },
		func(c Choice) bool { return strings.EqualFold(c.Value, text) || strings.EqualFold(c.Title, text) },
	} {
		if i := slices.IndexFunc(f.Choices, matches); i >= 0 {
			return f.Choices[i].Value, nil
		}
	}
	names := make([]string, len(f.Choices))
	for i, c := range f.Choices {
		if names[i] = c.Value; c.Title != "" {
			names[i] += " (" + c.Title + ")"
		}
	}
	return "", fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
}

func (f Field) chooseSeveral(text string) ([]string, error) {
	chosen := []string{}
	for parts := strings.Split(text, ","); len(parts) > 0; {
		if strings.TrimSpace(parts[0]) == "" {
			parts = parts[1:]
			continue
		}
		value, used, err := f.chooseFirst(parts)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(chosen, value) {
			chosen = append(chosen, value)
		}
		parts = parts[used:]
	}
	return chosen, f.checkBounds("the number of choices", float64(len(chosen)))
}

// chooseFirst uses as many parts as make a choice, since one may itself have
// commas, as "Paris, Texas" does.
func (f Field) chooseFirst(parts []string) (value string, used int, err error) {
	most := 1
	for _, c := range f.Choices {
		most = max(most, 1+strings.Count(c.Value, ","), 1+strings.Count(c.Title, ","))
	}
	for used = min(most, len(parts)); ; used-- {
		value, err = f.choose(strings.TrimSpace(strings.Join(parts[:used], ",")))
		if err == nil || used == 1 {
			return value, used, err
		}
	}
}

func (f Field) checkBounds(subject string, n float64) error {
	switch {
	case f.Min != nil && n < *f.Min:
		return fmt.Errorf("%s must be at least %s", subject, strconv.FormatFloat(*f.Min, 'f', -1, 64))
	case f.Max != nil && n > *f.Max:
		return fmt.Errorf("%s must be at most %s", subject, strconv.FormatFloat(*f.Max, 'f', -1, 64))
	}
	return nil
}

func (f Field) checkFormat(text string) error {
	switch f.Format {
	case "email":
		if a, err := mail.ParseAddress(text); err != nil || a.Address != text {
			return fmt.Errorf("%q is not an address like ann@example.com", text)
		}
	case "uri":
		if u, err := url.Parse(text); err != nil || !u.IsAbs() {
			return fmt.Errorf("%q is not a URL like https://example.com", text)
		}
	case "date":
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return fmt.Errorf("%q is not a date like 2030-12-31", text)
		}
	case "date-time":
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return fmt.Errorf("%q is not a time like 2030-12-31T09:30:00Z", text)
		}
	}
	return nil
}
