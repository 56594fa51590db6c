package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/steward/steward/mcp"
)

// nested is a result whose message is so many levels deep.
func nested(depth int) string {
	return `{"structuredContent":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + "}"
}

func TestAMessageOverHTTPHasLimits(t *testing.T) {
	for contentType, start := range map[string]string{"application/json": "", "text/event-stream": "data: "} {
		t.Run(contentType, func(t *testing.T) {
			client := connect(t, overHTTP(t, posts(func(x exchange) {
				if x.Method != "tools/call" {
					x.respond(x.asLegacy())
					return
				}
				x.w.Header().Set("Content-Type", contentType)
				_, err := fmt.Fprint(x.w, start)
				switch x.Params.Name {
				case "deep":
					fmt.Fprint(x.w, x.reply(nested(10_000)))
				case "deeper":
					fmt.Fprint(x.w, x.reply(nested(10_001)))
				default:
					for filler := []byte(strings.Repeat("x", 1<<20)); err == nil; {
						_, err = x.w.Write(filler)
					}
				}
			})))
			wantError(t, callError(t, client, "endless"), "more than 64 MB")
			wantError(t, callError(t, client, "deeper"), "more than 10000 deep")
			wantText(t, call(t, client, "deep", "").Text, "[[]]")
		})
	}
}

func TestAMessageOverLegacySSEHasLimits(t *testing.T) {
	answers := make(chan string, 10)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		stream(w, "event: endpoint\ndata: /\n\n")
		for {
			select {
			case answer := <-answers:
				stream(w, "data: "+answer+"\n\n")
			case <-r.Context().Done():
				return
			}
		}
	})
	routes.Handle("POST /", posts(func(x exchange) {
		answer := x.asLegacy()
		if x.Method == "tools/call" {
			answer = x.reply(nested(10_001))
		}
		answers <- answer
		x.respond("")
	}))
	server := overHTTP(t, routes)
	server.Transport = mcp.SSE
	wantError(t, callError(t, connect(t, server), "deeper"), "more than 10000 deep")
}
