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

// EnvFile holds the home's variables.
const EnvFile = ".env"

func (h *Home) load() error {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		h.Secrets.Notice(name, value)
	}
	_, err := h.Reload(nil)
	return err
}

// Reload reads .env again. If it is broken, or gives one of the settings a new
// value that is invalid, the variables stay as they were. Secrets stay masked
// after they have left the file.
func (h *Home) Reload(settings []Info) (changed bool, err error) {
	h.loading.Lock()
	defer h.loading.Unlock()
	path := h.Path(EnvFile)
	text, err := userfile.Read(path)
	if err != nil {
		return false, err
	}
	entries, err := parseEnv(path, text)
	if err != nil {
		return false, err
	}
	old, file, starts := h.saved(), map[string]string{}, map[string]int{}
	for _, entry := range entries {
		file[entry.name], starts[entry.name] = entry.value, entry.start
		h.Secrets.Notice(entry.name, entry.value)
	}
	for _, entry := range entries {
		name := strings.ToUpper(entry.name)
		if _, set := file[name]; !set && miscased(entry.name) {
			return false, userfile.Errorf(path, lineAt(text, entry.start), "%s would be ignored; write it as %s", entry.name, name)
		}
	}
	for _, s := range settings {
		if err := s.Check(strings.TrimSpace(file[s.Name])); err != nil && file[s.Name] != old[s.Name] {
			return false, userfile.Errorf(path, lineAt(text, starts[s.Name]), "%w", err)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.file = file
	return !maps.Equal(old, file), nil
}

// miscased says whether a name would be one of Steward's, if it were in capitals.
func miscased(name string) bool {
	upper := strings.ToUpper(name)
	return name != upper && strings.HasPrefix(upper, "STEWARD_")
}

func (h *Home) saved() map[string]string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.file
}

// Lookup returns a variable and where it was found: in the environment, or
// else in the home's .env. The source is "" if it is in neither, or empty.
func (h *Home) Lookup(name string) (value, source string) {
	if value := strings.TrimSpace(os.Getenv(name)); value != "" {
		return value, "environment"
	}
	if value := strings.TrimSpace(h.saved()[name]); value != "" {
		return value, EnvFile
	}
	return "", ""
}

// Getenv is [Home.Lookup] without the source.
func (h *Home) Getenv(name string) string {
	value, _ := h.Lookup(name)
	return value
}

// Saved lists the variables in the home's .env.
func (h *Home) Saved() []string { return slices.Sorted(maps.Keys(h.saved())) }

// Save writes variables to the home's .env, and keeps its other lines as they
// are. An empty value removes the variable.
func (h *Home) Save(ctx context.Context, values map[string]string) error {
	err := h.Edit(ctx, EnvFile, func(text string) (string, error) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !variableName().MatchString(name) {
				return "", &SettingError{Name: "a variable's name", Value: name, Want: "letters, digits and underscores"}
			}
			if miscased(name) && values[name] != "" {
				return "", &SettingError{Name: "a setting's name", Value: name, Want: "in capitals"}
			}
			entries, err := parseEnv(h.Path(EnvFile), text)
			if err != nil {
				return "", err
			}
			text = withEntry(text, entries, name, values[name])
		}
		return text, nil
	})
	if err != nil {
		return fmt.Errorf("saving %s: %w", h.Path(EnvFile), err)
	}
	return h.load()
}
