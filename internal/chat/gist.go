package chat

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/catalog"
)

// Gist returns a call as the user thinks of it, without any call_tool around it, and what its card says of it.
func Gist(call steward.Call) (steward.Call, string) {
	if inner, err := catalog.Unwrap(call); err == nil { // otherwise its result says what is wrong
		call = inner
	}
	return call, gist(call.Args)
}

// unescaped undoes what encoding/json does for the sake of HTML. The first pair steps over an escaped backslash.
var unescaped = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// gist returns the argument that says most about a call, or else all of them.
func gist(args json.RawMessage) string {
	var values map[string]json.RawMessage
	if json.Unmarshal(args, &values) != nil {
		return unescaped.Replace(string(args))
	}
	text := func(value json.RawMessage) (s string) {
		if json.Unmarshal(value, &s) != nil {
			return unescaped.Replace(string(bytes.TrimSpace(value)))
		}
		return s
	}
	for _, key := range []string{"command", "pattern", "path", "url", "query", "question", "description", "task", "prompt", "request"} {
		if value, ok := values[key]; ok {
			return text(value)
		}
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, key+"="+text(values[key]))
	}
	return strings.Join(pairs, " ")
}
