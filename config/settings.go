package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// A count or a number of seconds is more than 0, unless it was not given.
type (
	count   int
	seconds float64
)

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// An object maps its keys to pointers to its fields. Files and variables are
// both read through these tables, so they cannot drift apart.
type object interface{ fields() map[string]any }

type settings struct {
	model, apiKey, baseURL, system, skillsDir string

	headers     map[string]string
	maxTurns    count
	toolTimeout seconds
	servers     []server
	builtin     builtin
}

func (s *settings) fields() map[string]any {
	return map[string]any{
		"model": &s.model, "api_key": &s.apiKey, "base_url": &s.baseURL, "default_headers": &s.headers,
		"system_prompt": &s.system, "max_iterations": &s.maxTurns, "tool_timeout": &s.toolTimeout,
		"skills_dir": &s.skillsDir, "mcp_servers": &s.servers, "builtin_tools": &s.builtin,
	}
}

type server struct {
	command, url string
	args         []string
	env, headers map[string]string
}

func (s *server) fields() map[string]any {
	return map[string]any{"command": &s.command, "args": &s.args, "env": &s.env, "url": &s.url, "headers": &s.headers}
}

type builtin struct {
	enabled                 bool
	tools, allowed, blocked []string
	timeout                 seconds

	maxRead, maxFinds, maxMatches, maxEntries, maxOutput count
}

func (b *builtin) fields() map[string]any {
	return map[string]any{
		"enabled": &b.enabled, "tools": &b.tools, "allowed_directories": &b.allowed, "blocked_commands": &b.blocked,
		"default_timeout": &b.timeout, "max_read_size": &b.maxRead, "max_find_results": &b.maxFinds,
		"max_grep_results": &b.maxMatches, "max_list_entries": &b.maxEntries, "max_output_bytes": &b.maxOutput,
	}
}

// decode reads the value of a key into a field. Its errors never quote the
// value, which may be a secret.
func (src *source) decode(key string, value json.RawMessage, field any) error {
	if string(value) == "null" {
		return nil
	}
	switch field := field.(type) {
	case object:
		return src.decodeObject(key, value, field)
	case *[]server:
		return src.decodeServers(key, value, field)
	}
	var want string
	ok := json.Unmarshal(value, field) == nil
	switch field := field.(type) {
	case *string:
		want = "a string"
	case *bool:
		want = "true or false"
	case *[]string:
		want = "a JSON list of strings"
	case *map[string]string:
		want = "a JSON object of strings"
	case *count:
		want, ok = "a whole number, 1 or more", ok && *field > 0
	case *seconds:
		want, ok = "a number of seconds, more than 0", ok && *field > 0 && *field <= math.MaxInt32
	}
	if !ok {
		return src.errorf(key, "must be %s", want)
	}
	return nil
}

func (src *source) decodeObject(key string, value json.RawMessage, into object) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil {
		return src.errorf(key, "must be a JSON object")
	}
	fields := into.fields()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if field, known := fields[name]; !known {
			src.warnf(member(key, name), "this key is ignored")
		} else if err := src.decode(member(key, name), members[name], field); err != nil {
			return err
		}
	}
	return nil
}

func (src *source) decodeServers(key string, value json.RawMessage, into *[]server) error {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return src.errorf(key, "must be a JSON list of servers")
	}
	*into = make([]server, len(items))
	for i, item := range items {
		if err := src.decodeObject(element(key, i), item, &(*into)[i]); err != nil {
			return err
		}
	}
	return nil
}

func member(key, name string) string   { return strings.TrimPrefix(key+"."+name, ".") }
func element(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }
