package steward

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/steward/steward/internal/base/lazy"
)

// A shape is the JSON Schema of a Go type, and checks JSON against it.
type shape struct {
	root     *jsonschema.Schema
	schema   json.RawMessage
	resolved func() (*jsonschema.Resolved, error) // lazy, since most tools are never called
}

// shapes holds those made so far, by type, since a program may make its tools anew for each run or call.
var shapes sync.Map

func shapeOf[T any]() (*shape, error) {
	t := reflect.TypeFor[T]()
	entry, _ := shapes.Load(t)
	if s, ok := entry.(*shape); ok {
		return s, nil
	}
	s, err := newShape(t)
	if err == nil {
		shapes.Store(t, s)
	}
	return s, err
}

func newShape(t reflect.Type) (*shape, error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	root, err := jsonschema.ForType(t, &jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): {}},
	})
	if err != nil {
		return nil, err
	}
	schema, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	resolve := func() (*jsonschema.Resolved, error) { return root.Resolve(nil) }
	return &shape{root: root, schema: schema, resolved: sync.OnceValues(resolve)}, nil
}

func (s *shape) isObject() bool { return s.root.Type == "object" }

// decode validates data and stores it in the value that into points to.
func (s *shape) decode(data []byte, into any) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	if object, ok := value.(map[string]any); ok {
		// Models write null for a parameter that they mean to leave out.
		for name, field := range object {
			if field == nil && !slices.Contains(s.root.Required, name) {
				delete(object, name)
			}
		}
	}
	resolved, err := s.resolved()
	if err != nil {
		return err
	}
	if err := resolved.Validate(value); err != nil {
		return fmt.Errorf("%w; the schema is %s", err, s.schema)
	}
	// From the text again: value has rounded any large integer.
	if json.Unmarshal(data, into) == nil {
		return nil
	}
	return json.Unmarshal(stringOrNumber().ReplaceAllFunc(data, asInteger), into)
}

var stringOrNumber = lazy.Regexp(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// asInteger rewrites 3.0 and 1e3, which are integers to a schema but not to encoding/json.
func asInteger(token []byte) []byte {
	x, err := strconv.ParseFloat(string(token), 64)
	if err != nil || !bytes.ContainsAny(token, ".eE") || x != math.Trunc(x) || math.Abs(x) >= 1<<53 {
		return token
	}
	return strconv.AppendInt(nil, int64(x), 10)
}

// plainJSON encodes v for a model to read, so without \u003c and the like.
func plainJSON(v any) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return "", err
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}
