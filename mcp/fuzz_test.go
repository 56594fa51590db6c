package mcp

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func FuzzWhatIsDecodedSuitsTheSDK(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{"content":[]},"error":"both"}`, true)
	f.Add("\uFEFF"+`[{"jsonrpc":"2.0","method":"notifications/odd"},{"jsonrpc":"2.0","id":2,"error":{"code":1,"message":"no"}},3]`, false)
	f.Add(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Who?"}}`, true)
	f.Fuzz(func(t *testing.T, frame string, sealing bool) {
		w := new(wire)
		w.sealing.Store(sealing)
		messages, _ := w.decode([]byte(frame))
		for _, msg := range messages {
			data, err := jsonrpc.EncodeMessage(msg)
			if err == nil {
				_, err = jsonrpc.DecodeMessage(data)
			}
			if err != nil {
				t.Errorf("%s would end the session: %v", data, err)
			}
		}
	})
}

// FuzzWhatAServerSays reads one value as a tool, as content and as a question.
func FuzzWhatAServerSays(f *testing.F) {
	f.Add(`{"name":"a b","inputSchema":{"type":"object","properties":{"r":{"type":"string","x-mcp-header":"R"}}}}`, `{"r":"Zürich\n"}`)
	f.Add(`[{"type":"text","text":1},null,"bare",{"type":"image","data":"data:image/gif;base64,R0lGODlh"},{"type":"resource","resource":{"blob":"aGk="}}]`, "")
	f.Add(`{"requestedSchema":{"required":["n"],"properties":{"n":{"type":"integer","minimum":1,"default":2},"d":{"format":"date"},
		"c":{"enum":["a",1],"enumNames":["A"]},"m":{"type":"array","maxItems":2,"items":{"anyOf":[{"const":"a","title":"A"}]}}}}}`, "a, 1")
	f.Add(`{"mode":"url","url":"https://a.example/login"}`, "")
	f.Fuzz(func(t *testing.T, text, answer string) {
		raw := json.RawMessage(text)
		if def, _, err := parseTool(raw); err == nil {
			mirrors, _ := mirrorsIn(def.Schema)
			for name, values := range mirrorHeader(mirrors, json.RawMessage(answer)) {
				if !headerToken().MatchString(name) || strings.ContainsFunc(values[0], unicode.IsControl) {
					t.Errorf("the header %q: %q cannot be sent", name, values)
				}
			}
		}
		for _, image := range resultOf(salvage[blocks](raw).parts()).Images {
			if !slices.Contains(imageTypes, image.MediaType) {
				t.Errorf("passed on an image of the type %q", image.MediaType)
			}
		}
		q, _ := parseQuestion(raw)
		for _, field := range q.Fields {
			value, _ := field.parse(answer)
			if _, err := json.Marshal(value); err != nil {
				t.Errorf("%q was read as %v: %v", answer, value, err)
			}
		}
	})
}
