package web_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/web"
)

// A client calls the API, and holds whatever passes against the description that the daemon serves.
type client struct {
	*site
	file       map[string]any
	operations map[string]any // by pattern
	mux        *http.ServeMux // only finds a request's pattern
	succeeded  map[string]bool
}

func (s *site) client() *client {
	c := &client{site: s, operations: map[string]any{}, mux: http.NewServeMux(), succeeded: map[string]bool{"GET /api/openapi.yaml": true}}
	_, text := s.get("/api/openapi.yaml")
	described := strings.ReplaceAll(string(testkit.Must(yaml.YAMLToJSON([]byte(text)))), "#/components/schemas/", "#/$defs/")
	testkit.Check(s.t, json.Unmarshal([]byte(described), &c.file))
	closeObjects(c.file)
	for path, item := range c.object(c.file, "paths") {
		for method, operation := range c.object(item) {
			if method != "parameters" {
				pattern := strings.ToUpper(method) + " " + path
				c.operations[pattern] = operation
				c.mux.Handle(pattern, http.NotFoundHandler())
			}
		}
	}
	return c
}

// closeObjects makes a field that is not described an error. The file itself leaves room for new ones.
func closeObjects(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			closeObjects(child)
		}
	case map[string]any:
		if _, said := node["additionalProperties"]; node["properties"] != nil && !said {
			node["additionalProperties"] = false
		}
		closeObjects(slices.Collect(maps.Values(node)))
	}
}

// object follows keys, and the references on the way to a schema.
func (c *client) object(node any, keys ...string) map[string]any {
	found, _ := node.(map[string]any)
	if ref, _ := found["$ref"].(string); strings.HasPrefix(ref, "#/components/") {
		found = c.object(c.file, strings.Split(ref, "/")[1:]...)
	}
	if len(keys) == 0 {
		return found
	}
	return c.object(found[keys[0]], keys[1:]...)
}

func (c *client) validate(schema map[string]any, text string) {
	c.t.Helper()
	if schema == nil {
		c.t.Fatalf("no schema describes %s", text)
	}
	var root jsonschema.Schema
	var value any
	whole := map[string]any{"allOf": []any{schema}, "$defs": c.object(c.file, "components", "schemas")}
	testkit.Check(c.t, json.Unmarshal(testkit.Must(json.Marshal(whole)), &root))
	testkit.Check(c.t, json.Unmarshal([]byte(text), &value))
	if err := testkit.Must(root.Resolve(nil)).Validate(value); err != nil {
		c.t.Errorf("%v in %s", err, text)
	}
}

// call makes a request, such as "GET /api/runs", that must have a status.
func (c *client) call(want int, request, body string, headers ...string) (string, http.Header) {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	response := c.send(method, path, body, headers...)
	defer response.Body.Close()
	text := string(testkit.Must(io.ReadAll(response.Body)))
	if response.StatusCode != want {
		c.t.Fatalf("%s answered %d, want %d: %s", request, response.StatusCode, want, text)
	}
	if want >= 400 {
		c.validate(c.object(c.file, "components", "schemas", "Error"), text)
		return text, response.Header
	}

	_, pattern := c.mux.Handler(response.Request)
	operation := c.object(c.operations[pattern])
	c.succeeded[pattern] = true
	parameters, _ := operation["parameters"].([]any)
	for name := range response.Request.URL.Query() {
		if !slices.ContainsFunc(parameters, func(p any) bool { return c.object(p)["name"] == name }) {
			c.t.Errorf("%s has no parameter %s", pattern, name)
		}
	}
	if body != "" {
		c.validate(c.object(operation, "requestBody", "content", "application/json", "schema"), body)
	}
	kind := response.Header.Get("Content-Type")
	schema := c.object(operation, "responses", strconv.Itoa(want), "content", kind, "schema")
	if kind != "text/event-stream" {
		c.validate(schema, text)
	}
	for line := range strings.Lines(text) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			c.validate(schema, data)
		}
	}
	return text, response.Header
}

// pick returns a field of an object, or of each object in a list.
func pick(text, field string) (values []string) {
	var rows []map[string]any
	if json.Unmarshal([]byte(text), &rows) != nil {
		_ = json.Unmarshal([]byte("["+text+"]"), &rows) // it has been validated
	}
	for _, row := range rows {
		value, _ := row[field].(string)
		values = append(values, value)
	}
	return values
}

func (c *client) field(name string, want int, request, body string, headers ...string) string {
	c.t.Helper()
	text, _ := c.call(want, request, body, headers...)
	return strings.Join(pick(text, name), " ")
}

func TestTheDescriptionHasTheHandlersRoutes(t *testing.T) {
	c := newSite(t).client()
	testkit.Equal(t, slices.Sorted(maps.Keys(c.operations)), slices.Sorted(slices.Values(web.Endpoints())))
}
