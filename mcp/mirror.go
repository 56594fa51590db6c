package mcp

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/base/lazy"
)

// A mirror is an argument that a tool's schema marks with x-mcp-header. Its
// value is repeated in an HTTP header, for gateways to route by.
type mirror struct {
	header string
	path   []string // of properties, from the root of the arguments
}

func (s *session) mirrorsArguments() bool {
	_, overHTTP := s.link.(*remote)
	return overHTTP && s.peer.InitializeResult().ProtocolVersion >= firstModern
}

// A mirrorSchema is the part of a schema that matters here. References are not
// followed, since the protocol allows the mark only along "properties".
type mirrorSchema struct {
	Type       string                  `json:"type"`
	Header     json.RawMessage         `json:"x-mcp-header"`
	Properties map[string]mirrorSchema `json:"properties"`
}

var headerToken = lazy.Regexp("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

// mirrorsIn fails for a schema whose tool the protocol tells us to leave out.
func mirrorsIn(schema json.RawMessage) ([]mirror, error) {
	return salvage[mirrorSchema](schema).collect(nil, nil)
}

func (s mirrorSchema) collect(found []mirror, parent []string) ([]mirror, error) {
	for name, property := range s.Properties {
		path := append(slices.Clip(parent), name)
		if property.Header != nil {
			token := salvage[string](property.Header)
			header := http.CanonicalHeaderKey("Mcp-Param-" + token)
			if !headerToken().MatchString(token) ||
				!slices.Contains([]string{"string", "integer", "boolean"}, property.Type) ||
				slices.ContainsFunc(found, func(m mirror) bool { return m.header == header }) {
				return nil, fmt.Errorf("the x-mcp-header of %q must be a unique header name, on a string, integer or boolean", name)
			}
			found = append(found, mirror{header, path})
		}
		var err error
		if found, err = property.collect(found, path); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func mirrorHeader(mirrors []mirror, args json.RawMessage) http.Header {
	header := http.Header{}
	for _, m := range mirrors {
		value := args
		for _, name := range m.path {
			value = salvage[map[string]json.RawMessage](value)[name]
		}
		switch v := salvage[any](value).(type) {
		case string:
			header.Set(m.header, headerSafe(v))
		case bool:
			header.Set(m.header, strconv.FormatBool(v))
		case float64:
			if math.Abs(v) < 1<<53 {
				header.Set(m.header, strconv.FormatFloat(v, 'f', -1, 64)) // 3.0 is 3
			} else {
				header.Set(m.header, string(value))
			}
		}
	}
	return header
}

// headerSafe encodes a value that HTTP would change or refuse, or that looks
// encoded already.
func headerSafe(value string) string {
	const prefix, suffix = "=?base64?", "?="
	if value != strings.TrimSpace(value) ||
		strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) ||
		strings.HasPrefix(value, prefix) && strings.HasSuffix(value, suffix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(value)) + suffix
	}
	return value
}
