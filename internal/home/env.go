package home

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/steward/steward/internal/base/userfile"
)

const envFile = ".env"

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (h *Home) load() error {
	text, err := userfile.Read(h.Path(envFile))
	if err != nil {
		return err
	}
	if h.file, err = h.parseEnv(text); err != nil {
		return err
	}
	for name, value := range h.file {
		h.Secrets.Notice(name, value)
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		h.Secrets.Notice(name, value)
	}
	return nil
}

func (h *Home) parseEnv(text string) (map[string]string, error) {
	if values, ok := parseEnv(text); ok {
		return values, nil
	}
	// The parser's own error has no line, and quotes the rest of the file
	// with its keys. The fault is where no further lines make an entry.
	lines, start := strings.SplitAfter(text, "\n"), 0
	for end := 1; end <= len(lines) && end-start < 200; end++ {
		if _, ok := parseEnv(strings.Join(lines[start:end], "")); ok {
			start = end
		}
	}
	return nil, userfile.Errorf(h.Path(envFile), start+1, "expected NAME=value, with any quotes closed")
}

func parseEnv(text string) (map[string]string, bool) {
	values, err := godotenv.Unmarshal(text + "\n")
	for name := range values {
		if !variableName.MatchString(name) {
			return nil, false
		}
	}
	return values, err == nil
}

// Lookup returns a variable and where it was found: in the environment, or
// else in the home's .env. The source is "" if it is in neither, or empty.
func (h *Home) Lookup(name string) (value, source string) {
	if value := strings.TrimSpace(os.Getenv(name)); value != "" {
		return value, "environment"
	}
	if value := strings.TrimSpace(h.file[name]); value != "" {
		return value, envFile
	}
	return "", ""
}

// Getenv is [Home.Lookup] without the source.
func (h *Home) Getenv(name string) string {
	value, _ := h.Lookup(name)
	return value
}

// Saved lists the variables in the home's .env.
func (h *Home) Saved() []string { return slices.Sorted(maps.Keys(h.file)) }

// Save writes variables to the home's .env, and keeps its other lines as they
// are. An empty value removes the variable.
func (h *Home) Save(ctx context.Context, values map[string]string) error {
	err := h.Edit(ctx, envFile, func(text string) (string, error) {
		want, err := h.parseEnv(text)
		if err != nil {
			return "", err
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !variableName.MatchString(name) {
				return "", &SettingError{Name: "a variable's name", Value: name, Want: "letters, digits and underscores"}
			}
			text = withEntry(text, name, values[name])
			want[name] = values[name]
		}
		got, ok := parseEnv(text)
		for name := range values {
			ok = ok && got[name] == want[name]
		}
		if !ok {
			return "", errors.New("the change cannot be made safely; edit the file by hand")
		}
		return text, nil
	})
	if err != nil {
		return fmt.Errorf("saving %s: %w", h.Path(envFile), err)
	}
	return h.load()
}

func withEntry(text, name, value string) string {
	entry := ""
	if value != "" {
		entry = name + "=" + quote(value) + "\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	existing := regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?` + name + `[ \t]*[=:][ \t]*(?:"(?:[^"\\]|\\.)*"|'[^']*')?.*\n`)
	if !existing.MatchString(text) {
		return text + entry
	}
	return existing.ReplaceAllStringFunc(text, func(string) string {
		first := entry
		entry = ""
		return first
	})
}

func quote(value string) string {
	switch {
	case !strings.ContainsAny(value, " \t\n#$'\"\\`"):
		return value
	case !strings.Contains(value, "'"):
		return "'" + value + "'"
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", `\n`).Replace(value) + `"`
}
