package home

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

const envFile = ".env"

func (h *Home) load() error {
	text, err := userfile.Read(h.Path(envFile))
	if err != nil {
		return err
	}
	entries, err := parseEnv(h.Path(envFile), text)
	if err != nil {
		return err
	}
	h.file = map[string]string{}
	for _, entry := range entries {
		h.file[entry.name] = entry.value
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
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !variableName.MatchString(name) {
				return "", &SettingError{Name: "a variable's name", Value: name, Want: "letters, digits and underscores"}
			}
			entries, err := parseEnv(h.Path(envFile), text)
			if err != nil {
				return "", err
			}
			text = withEntry(text, entries, name, values[name])
		}
		return text, nil
	})
	if err != nil {
		return fmt.Errorf("saving %s: %w", h.Path(envFile), err)
	}
	return h.load()
}
