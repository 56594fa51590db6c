package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/mcp"
)

// The SDK's server refuses a modern request whose metadata or headers are wrong.
func TestModernHeaders(t *testing.T) {
	desk := sdk.NewServer(&sdk.Implementation{Name: "desk"}, nil)
	define := func(header string) {
		schema := `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"` + header + `"},
			"deep":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},"on":{"type":"boolean","x-mcp-header":"On"}}}}}`
		desk.AddTool(&sdk.Tool{Name: "route", InputSchema: json.RawMessage(schema)},
			func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(req.Extra.Header, req.Params.Meta)}}}, nil
			})
	}
	define("Region")
	client := connect(t, overHTTP(t, streamable(desk, sdk.StreamableHTTPOptions{Stateless: true})))

	wantText(t, call(t, client, "route", `{"region":"eu","deep":{"n":3.0,"on":true}}`).Text,
		"Mcp-Protocol-Version:[2026-07-28]", "Mcp-Method:[tools/call]", "Mcp-Name:[route]",
		"Mcp-Param-Region:[eu]", "Mcp-Param-N:[3]", "Mcp-Param-On:[true]",
		"io.modelcontextprotocol/protocolVersion:2026-07-28", "io.modelcontextprotocol/clientCapabilities:map[]")
	wantText(t, call(t, client, "route", `{"region":"Zürich\n"}`).Text, "Region:[=?base64?WsO8cmljaAo=?=]", "!Mcp-Param-N")
	define("Zone")
	wantText(t, call(t, client, "route", `{"region":"eu"}`).Text, "Mcp-Param-Zone:[eu]")
}

func TestToolsWithBadHeaderMarksAreLeftOut(t *testing.T) {
	client := connect(t, overHTTP(t, posts(func(x exchange) {
		switch x.Method {
		case "tools/list":
			x.respond(x.reply(`{"tools":[
				{"name":"spaced","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"A B"}}}},
				{"name":"twice","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}}}},
				{"name":"list","inputSchema":{"properties":{"a":{"type":"array","x-mcp-header":"A"}}}},
				{"name":"good","inputSchema":{"properties":{"b":{"type":["string","null"]},"c":true,"a":{"type":"integer","x-mcp-header":"A"}}}}]}`))
		case "tools/call":
			x.respond(x.say(x.r.Header.Get("Mcp-Param-A")))
		default:
			x.respond(x.asModern())
		}
	})))
	wantEqual(t, names(tools(t, client)), "desk__good")
	wantEqual(t, call(t, client, "good", `{"a":9007199254740993}`).Text, "9007199254740993")
}

func TestSlowAnswersToTheProbe(t *testing.T) {
	for era, answer := range map[string]func(message) string{"modern": message.asModern, "legacy": message.asLegacy} {
		synctest.Test(t, func(t *testing.T) {
			network := &flakyNetwork{handler: posts(func(x exchange) {
				if x.Method == "server/discover" {
					time.Sleep(20 * time.Second)
				}
				x.respond(answer(x.message))
			})}
			wantEqual(t, connect(t, network.server()).Instructions(), era)
		})
	}
}

func TestAForgottenSessionIsMadeAgain(t *testing.T) {
	for name, forget := range map[string]func(exchange){
		"404":               func(x exchange) { x.fail(http.StatusNotFound, "") },
		"404 with an error": func(x exchange) { x.fail(http.StatusNotFound, x.refuse(-32001, "")) },
		"400": func(x exchange) {
			x.fail(http.StatusBadRequest, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var sessions, oldest, ran, refused atomic.Int32
			var together sync.WaitGroup
			together.Add(3)
			client := connect(t, overHTTP(t, posts(func(x exchange) {
				id := x.r.Header.Get("Mcp-Session-Id")
				switch {
				case x.Method == "initialize":
					wantEqual(t, id, "")
					x.w.Header().Set("Mcp-Session-Id", fmt.Sprint(sessions.Add(1)))
				case x.Method == "tools/call" && id < fmt.Sprint(oldest.Load()):
					if refused.Add(1) <= 3 {
						together.Done()
						together.Wait()
					}
					forget(x)
					return
				case x.Method == "tools/call":
					ran.Add(1)
				}
				x.respond(x.asLegacy())
			})))

			oldest.Store(2)
			ctx := t.Context()
			for _, done := range []<-chan error{callAside(ctx, client, "a"), callAside(ctx, client, "b"), callAside(ctx, client, "c")} {
				wantEqual(t, receive(t, done), nil)
			}
			wantEqual(t, [2]int32{sessions.Load(), ran.Load()}, [2]int32{2, 3})

			oldest.Store(9)
			wantError(t, callError(t, client, "a"), "forgotten the session", "!unknown")
			wantEqual(t, refused.Load(), 3+2)
		})
	}
}

func TestAFailedCallIsNotSentAgain(t *testing.T) {
	for name, tt := range map[string]struct {
		fail func(exchange)
		want []string
	}{
		"connection lost": {func(exchange) { panic(http.ErrAbortHandler) }, []string{"outcome is unknown"}},
		"stream ends":     {func(x exchange) { stream(x.w, ": bye\n\n") }, []string{"outcome is unknown"}},
		"not JSON":        {func(x exchange) { x.respond("{oops") }, []string{"outcome is unknown"}},
		"gateway":         {func(x exchange) { x.fail(504, "too slow") }, []string{"outcome is unknown", "504", "too slow", "!try again"}},
		"rate limit":      {func(x exchange) { x.fail(429, "") }, []string{"!unknown", "try again later"}},
		"SDK's own code":  {func(x exchange) { x.respond(x.refuse(-32003, `"why"`)) }, []string{"!unknown", `no (error -32003): "why"`}},
		"bare error":      {func(x exchange) { x.respond(`{"jsonrpc":"2.0","id":` + string(x.ID) + `,"error":"boom"}`) }, []string{"boom"}},
		"no result":       {func(x exchange) { x.respond(x.reply("null")) }, []string{"no result"}},
		"needs input":     {func(x exchange) { x.respond(x.reply(`{"resultType":"input_required"}`)) }, []string{"more input"}},
	} {
		t.Run(name, func(t *testing.T) {
			var sent atomic.Int32
			client := connect(t, overHTTP(t, posts(func(x exchange) {
				if x.Params.Name == "send" {
					sent.Add(1)
					tt.fail(x)
					return
				}
				x.respond(x.asLegacy())
			})))
			wantError(t, callError(t, client, "send"), tt.want...)
			call(t, client, "echo", "")
			wantEqual(t, sent.Load(), 1)
		})
	}
}

func TestARoughStreamIsResumed(t *testing.T) {
	pending := make(chan message, 1)
	mux := http.NewServeMux()
	mux.Handle("POST /", posts(func(x exchange) {
		if x.Method != "tools/call" {
			x.respond(x.asLegacy())
			return
		}
		pending <- x.message
		stream(x.w, "stray\n\ndata: hello\n\nevent: ping\ndata: {}\n\nid: 7\nretry: 1\ndata:\n\n")
	}))
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Last-Event-ID") == "7" {
			stream(w, "data:"+strings.Replace((<-pending).say("resumed"), ",", ",\r\ndata: ", 1))
		}
	})
	wantEqual(t, call(t, connect(t, overHTTP(t, mux)), "echo", "").Text, "resumed")
}

func TestTheOptionalStreamCannotHoldUsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mux := http.NewServeMux()
		mux.Handle("POST /", posts(func(x exchange) {
			x.w.Header().Set("Mcp-Session-Id", "s")
			x.respond(x.asLegacy())
		}))
		var gets, changes atomic.Int32
		mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodDelete {
				<-r.Context().Done()
			} else if time.Sleep(time.Minute); gets.Add(1) == 10 {
				stream(w, `data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`+"\n\n")
			} else {
				stream(w, "")
			}
		})
		network := &flakyNetwork{handler: mux}
		server := network.server()
		server.OnToolsChanged = func() { changes.Add(1) }

		start := time.Now()
		client := connect(t, server)
		wantEqual(t, time.Since(start), time.Second)
		time.Sleep(time.Hour)
		call(t, client, "echo", "")
		wantEqual(t, [2]int32{network.starts.Load(), changes.Load()}, [2]int32{1, 1})

		start = time.Now()
		client.Close()
		wantEqual(t, time.Since(start) < time.Second, true)
		time.Sleep(time.Minute) // for the handler
	})
}

func TestHTTPStartFailures(t *testing.T) {
	for name, tt := range map[string]struct {
		transport mcp.Transport
		fail      func(exchange)
		triesSSE  bool
		want      string
	}{
		"wrong path":      {"", func(x exchange) { x.fail(404, "") }, true, "ends in /mcp"},
		"named transport": {mcp.StreamableHTTP, func(x exchange) { x.fail(405, "") }, false, "405"},
		"no login":        {"", func(x exchange) { x.fail(401, `{"error":"invalid_token"}`) }, false, "check the credentials"},
		"modern refusal":  {"", func(x exchange) { x.fail(400, x.refuse(-32021, "")) }, false, "-32021"},
		"too modern":      {"", func(x exchange) { x.fail(400, x.refuse(-32022, `{"supported":["2099-01-01"]}`)) }, false, "2099-01-01"},
		"web page":        {"", func(x exchange) { fmt.Fprint(x.w, "<html>Welcome</html>") }, false, "MCP endpoint"},
		"moved":           {"", func(x exchange) { http.Redirect(x.w, x.r, "/new", http.StatusFound) }, false, "/new; if that is the server"},
	} {
		t.Run(name, func(t *testing.T) {
			var got atomic.Bool
			server := overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				got.CompareAndSwap(false, r.Method == http.MethodGet)
				posts(tt.fail).ServeHTTP(w, r)
			}))
			server.Transport = tt.transport
			wantError(t, connectError(t, server), `"desk"`, tt.want, "!<html>")
			wantEqual(t, got.Load(), tt.triesSSE)
		})
	}
}

func TestErrorsShowNoSecrets(t *testing.T) {
	parrot := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		_, token, _ := strings.Cut(r.Header.Get("X-Token"), " ")
		http.Error(w, fmt.Sprint(r.URL, r.URL.Query(), r.Header, password, token), http.StatusNotFound)
	}))
	defer parrot.Close()
	server := mcp.Server{
		URL:    strings.Replace(parrot.URL, "//", "//me:secret-a@", 1) + "/mcp?v=1&key=secret%2Fb",
		Header: http.Header{"x-token": {"Bearer secret-c"}},
	}
	wantError(t, connectError(t, server), "404", "X-Token:[***]", "Authorization:[***]", "!secret", "!v=1")
	parrot.Close()
	wantError(t, connectError(t, server), "that the server is running", "!secret", "!v=1")
	server.Header.Set("X-Other", "secret-d\n")
	wantError(t, connectError(t, server), "X-Other", "!secret")
}

func TestHeadersStayWithTheirHost(t *testing.T) {
	seen := posts(func(x exchange) {
		answering("tools/call", func(m message) string { return m.say(fmt.Sprint(x.r.Header)) })(x)
	})
	mux := http.NewServeMux()
	mux.Handle("/here", seen)
	mux.Handle("/near", http.RedirectHandler("/here", http.StatusTemporaryRedirect))
	mux.Handle("/far", http.RedirectHandler(overHTTP(t, seen).URL, http.StatusTemporaryRedirect))
	origin := strings.Replace(overHTTP(t, mux).URL, "//", "//me:pw@", 1)

	for path, want := range map[string][]string{
		"/near": {"X-Key:[secret]", "Authorization:[Basic", "!text/plain"},
		"/far":  {"!secret", "!Authorization"},
	} {
		header := http.Header{"X-Key": {"secret"}, "Accept": {"text/plain"}}
		client := connect(t, mcp.Server{URL: origin + path + "?key=secret", Header: header})
		wantText(t, call(t, client, "echo", "").Text, want...)
	}
}

func TestLegacySSEWithItsEndpointOnAnotherHost(t *testing.T) {
	answers := make(chan string, 10)
	other := overHTTP(t, posts(func(x exchange) {
		wantEqual(t, x.r.Header.Get("X-Key"), "")
		answers <- x.asLegacy()
		x.respond("")
	}))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		wantEqual(t, r.Header.Get("X-Key"), "secret")
		stream(w, "retry: 5\n\nevent: ping\ndata: 1\n\nevent: endpoint\ndata: "+other.URL+"\n\n")
		for {
			select {
			case answer := <-answers:
				stream(w, "event: ping\ndata: 1\n\nid: 1\ndata: "+answer+"\n\n")
			case <-r.Context().Done():
				return
			}
		}
	})
	server := overHTTP(t, mux)
	server.Header = http.Header{"X-Key": {"secret"}}
	wantEqual(t, call(t, connect(t, server), "echo", "").Text, "{}")
}
