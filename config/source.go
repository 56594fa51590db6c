package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

// A source is settings that know where they were written.
type source struct {
	settings
	// where names the place of a key such as "mcp_servers[0].url".
	where    func(key string) string
	warnings []string
}

func newSource(where func(key string) string) *source {
	return &source{settings: settings{builtin: builtin{enabled: true}}, where: where}
}

func (src *source) errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s: %w", src.where(key), fmt.Errorf(format, args...))
}

func (src *source) warnf(key, format string, args ...any) {
	src.warnings = append(src.warnings, src.errorf(key, format, args...).Error())
}

func readEnv(prefix string) (*source, error) {
	src := newSource(func(key string) string {
		end := strings.IndexAny(key+".", ".[")
		return prefix + strings.ToUpper(key[:end]) + key[end:]
	})
	fields := src.fields()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value := strings.TrimSpace(os.Getenv(src.where(key)))
		if value == "" {
			continue
		}
		if text, ok := fields[key].(*string); ok {
			*text = value
		} else if err := src.decode(key, json.RawMessage(value), fields[key]); err != nil {
			return nil, err
		}
	}
	return src, nil
}

func readFile(path string) (*source, error) {
	path, err := userfile.ExpandHome(path)
	if err != nil {
		return nil, err
	}
	text, err := userfile.ReadArgument(path)
	if err != nil {
		return nil, err
	}
	if err := userfile.DecodeJSON(path, text, new(map[string]json.RawMessage)); err != nil {
		return nil, err
	}
	lines := lineNumbers(text)
	src := newSource(func(key string) string { return fmt.Sprintf("%s:%d: %s", path, lines[key], key) })
	return src, src.decode("", json.RawMessage(cmp.Or(strings.TrimSpace(text), "{}")), &src.settings)
}

// lineNumbers returns the line on which each key's value starts. The text has
// been checked, so reading it cannot fail.
func lineNumbers(text string) map[string]int {
	lines := map[string]int{}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	line, counted := 1, 0
	var walk func(key string)
	walk = func(key string) {
		first, _ := decoder.Token()
		offset := int(decoder.InputOffset())
		line, counted = line+strings.Count(text[counted:offset], "\n"), offset
		lines[key] = line
		if _, nested := first.(json.Delim); !nested {
			return
		}
		for i := 0; decoder.More(); i++ {
			if first == json.Delim('[') {
				walk(element(key, i))
			} else {
				name, _ := decoder.Token()
				walk(member(key, fmt.Sprint(name)))
			}
		}
		_, _ = decoder.Token()
	}
	walk("")
	return lines
}
