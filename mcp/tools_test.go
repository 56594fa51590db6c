package mcp_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/steward/steward"
	"github.com/steward/steward/mcp"
)

// Properties get the same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestPaging(t *testing.T) {
	const first = "no cursor"
	type pages map[string][2]string // from a cursor to a tool and the next cursor
	for name, pages := range map[string]pages{
		"null ends":           {first: {"a", `"2"`}, "2": {"b", "null"}},
		"empty is a cursor":   {first: {"a", `""`}, "": {"b", "null"}},
		"empty is refused":    {first: {"a", `"2"`}, "2": {"b", `""`}},
		"empty starts again":  {first: {"a", `"2"`}, "2": {"b", `""`}, "": {"a", `"2"`}},
		"a cursor is stuck":   {first: {"a", `"2"`}, "2": {"b", `"2"`}},
		"cursors go in rings": {first: {"a", `"2"`}, "2": {"b", `"3"`}, "3": {"a", `"2"`}},
	} {
		t.Run(name, func(t *testing.T) {
			client := connect(t, overHTTP(t, answering("tools/list", func(m message) string {
				cursor := first
				if m.Params.Cursor != nil {
					cursor = *m.Params.Cursor
				}
				page, ok := pages[cursor]
				if !ok {
					return m.refuse(-32602, "")
				}
				return m.reply(fmt.Sprintf(`{"tools":[{"name":%q}],"nextCursor":%s}`, page[0], page[1]))
			})))
			wantEqual(t, names(tools(t, client)), "desk__a desk__b")
		})
	}
}

func TestListsThatFail(t *testing.T) {
	for want, answer := range map[string]func(message) string{
		"does not end": func(m message) string { return m.reply(`{"nextCursor":"` + string(m.ID) + `"}`) },
		"not a list":   func(m message) string { return m.reply(`{"tools":{}}`) },
		"-32603":       func(m message) string { return m.refuse(-32603, "") },
	} {
		_, err := connect(t, overHTTP(t, answering("tools/list", answer))).Tools(t.Context())
		wantError(t, err, "tools/list", want)
	}
}

func TestWhatAServerLacksIsEmpty(t *testing.T) {
	for name, handler := range map[string]http.Handler{
		"not declared":    streamable(sdk.NewServer(&sdk.Implementation{Name: "bare"}, nil), sdk.StreamableHTTPOptions{}),
		"no capabilities": replying("initialize", `{"protocolVersion":"2024-11-05"}`),
		"not implemented": posts(func(x exchange) { x.respond(x.asLegacy()) }),
	} {
		client := connect(t, overHTTP(t, handler))
		prompts, promptErr := client.Prompts(t.Context())
		resources, resourceErr := client.Resources(t.Context())
		if len(tools(t, client))+len(prompts)+len(resources) > 0 || promptErr != nil || resourceErr != nil {
			t.Errorf("%s: got %v, %v, %v, %v", name, prompts, promptErr, resources, resourceErr)
		}
	}
}

func TestMalformedToolsHideNoOthers(t *testing.T) {
	server, log := logged(overHTTP(t, replying("tools/list", `{"tools":[
		null, 7, {"name":7}, {"description":"nameless"},
		{"name":"text","inputSchema":"object"},
		{"name":"array","inputSchema":{"type":"array"}},
		{"name":"listed","inputSchema":{"type":"object","properties":["a"]}},
		{"name":"odd","description":7,"annotations":{"readOnlyHint":"yes"},"outputSchema":1,"icons":1},
		{"name":"good","inputSchema":{"type":"object"}}]}`)))
	all := tools(t, connect(t, server))
	wantEqual(t, names(all), "desk__odd desk__good")
	wantEqual(t, all[0].Effect, steward.EffectOther)
	wantEqual(t, log.count("left out"), 7)
}

func TestSchemasArePassedOnWhole(t *testing.T) {
	var fetched atomic.Bool
	elsewhere := overHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
	schema := `{"type":"object","properties":{"z":{"$ref":"#/$defs/node"},"a":{"$ref":"` + elsewhere.URL + `"}},` +
		`"anyOf":[{"required":["z"]}],"$defs":{"node":{"properties":{"next":{"$ref":"#/$defs/node"}},"const":18446744073709551615}}}`
	all := tools(t, connect(t, overHTTP(t, replying("tools/list", `{"tools":[{"name":"tree","inputSchema":`+schema+`}]}`))))
	wantEqual(t, string(all[0].Schema), schema)
	if _, err := all[0].Run(t.Context(), []byte(`{"a":1}`)); err != nil || fetched.Load() {
		t.Errorf("error %v; fetched the reference: %t", err, fetched.Load())
	}
}

func TestEffectsAreDeclaredAndSurviveStorage(t *testing.T) {
	server := overHTTP(t, replying("tools/list", `{"tools":[
		{"name":"get_and_list", "inputSchema": {"description": "a < b"}},
		{"name":"delete","annotations":{"readOnlyHint":true,"openWorldHint":false}},
		{"name":"fetch","annotations":{"readOnlyHint":true,"openWorldHint":true}},
		{"name":"find.by/id","annotations":{"readOnlyHint":false}}]}`))
	server.ReadOnlyTools, server.CallTimeout = []string{"find.*", "desk__*"}, time.Hour
	defs, err := connect(t, server).Definitions(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var stored []mcp.Definition
	if data, err := json.Marshal(defs); err != nil || json.Unmarshal(data, &stored) != nil || !cmp.Equal(stored, defs) {
		t.Fatalf("stored %s, %v", data, err)
	}

	var got []string
	for _, tool := range server.Tools(stored, sayName) {
		result, _ := tool.Run(t.Context(), nil)
		got = append(got, fmt.Sprintf("%s %q %t %s", result.Text, tool.Effect, tool.OpenWorld, tool.Timeout))
	}
	wantEqual(t, strings.Join(got, "; "),
		`get_and_list "" false 1h0m0s; delete "read" false 1h0m0s; fetch "read" true 1h0m0s; find.by/id "read" false 1h0m0s`)
}

func sayName(_ context.Context, name string, _ json.RawMessage) (steward.Result, error) {
	return steward.Result{Text: name}, nil
}

func named(server string, names ...string) []steward.Tool {
	var defs []mcp.Definition
	for _, name := range names {
		defs = append(defs, mcp.Definition{Name: name})
	}
	return mcp.Server{Name: server}.Tools(defs, sayName)
}

// Stored permissions and conversations depend on these exact names.
func TestNames(t *testing.T) {
	wantEqual(t, names(named("", "echo", "cal.list")), "echo cal_list")
	wantEqual(t, names(named("my desk", "a.b", "a_b")), "my_desk__a_b_41af0d48 my_desk__a_b")
	wantEqual(t, names(named("desk", strings.Repeat("t", 128))), "desk__"+strings.Repeat("t", 49)+"_21e016b8")
	wantEqual(t, names(named(strings.Repeat("s", 70), "echo")), strings.Repeat("s", 49)+"__echo_4326f451")
}

func TestNamesAreValidDistinctAndIndependentOfOrder(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	word := rapid.StringMatching(`(x{61})?[a._é/]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		server, own := word.Draw(t, "server"), rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "tools")
		forward := named(server, own...)
		slices.Reverse(own)
		backward := named(server, own...)
		slices.Reverse(backward)
		seen := map[string]bool{}
		for i, tool := range forward {
			if !valid.MatchString(tool.Name) || seen[tool.Name] || backward[i].Name != tool.Name {
				t.Fatalf("bad name %q among %s", tool.Name, names(forward))
			}
			seen[tool.Name] = true
		}
	})
}

func TestArgumentsAreAnObject(t *testing.T) {
	client := connect(t, overStdio("plain"))
	wantEqual(t, call(t, client, "echo", " null ").Text, "{}")
	wantEqual(t, call(t, client, "echo", "{\n\"a\": 1\n}").Text, `{"a":1}`)
	for _, args := range []string{"[]", "{", `"x"`} {
		_, err := client.Call(t.Context(), "echo", []byte(args))
		wantError(t, err, "not a JSON object")
	}
}
