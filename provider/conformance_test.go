package provider_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wiretest"
)

const twoCalls = `[{"id":"c1","name":"add","args":{"a":1}},{"id":"c2","name":"add","args":{}}]`

func (f format) serve(t *testing.T, answers ...http.HandlerFunc) (steward.Model, *wiretest.Server) {
	server := wiretest.Serve(t, answers...)
	return f.model("m", server.URL, nil), server
}

func expectIn(t *testing.T, body string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("%s\nlacks %s", body, part)
		}
	}
}

func TestTextAndUsage(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, server := f.serve(t, wiretest.Events(f.hello...))
		o := wiretest.Run(t, model, wiretest.Ask())
		if o.Err != nil {
			t.Fatal(o.Err)
		}
		r := o.Reply
		if o.Text != "Hello" || r.Text() != "Hello" || r.Role != steward.RoleAssistant || r.Model != f.label || r.Stop != steward.StopEnd {
			t.Errorf("streamed %q, then %s", o.Text, wiretest.JSON(r))
		}
		if want := (steward.Usage{Input: 20, Output: 5, CacheRead: 70, CacheWrite: 10}); r.Usage != want {
			t.Errorf("usage is %+v, want %+v", r.Usage, want)
		}
		if got := server.Last().Path; got != f.path {
			t.Errorf("posted to %s, want %s", got, f.path)
		}
		expectIn(t, fmt.Sprint(server.Last().Header), key)
	})
}

func TestThinkingAndCalls(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, _ := f.serve(t, wiretest.Events(f.calls...))
		o := wiretest.Run(t, model, wiretest.Ask())
		if o.Err != nil || o.Thinking != "Hmm." || o.Reply.Parts[0].Text != "Hmm." || wiretest.JSON(o.Reply.Calls()) != twoCalls {
			t.Errorf("got %s, %v", wiretest.JSON(o), o.Err)
		}
	})
}

func TestAgentRunsATypedTool(t *testing.T) {
	type args struct {
		A int `json:"a,omitempty"`
	}
	add := steward.Func("add", "Adds 41.", func(_ context.Context, in args) (string, error) {
		return fmt.Sprint("sum=", in.A+41), nil
	})
	eachFormat(t, func(t *testing.T, f format) {
		model, server := f.serve(t, wiretest.Events(f.calls...), wiretest.Events(f.hello...))
		agent := &steward.Agent{Model: model, System: "Be brief.", Tools: []steward.Tool{add}}
		if answer, err := agent.Ask(t.Context(), "Add"); err != nil || answer.Text != "Hello" {
			t.Fatalf("got %+v, %v", answer, err)
		}
		expectIn(t, server.Last().Body, "Be brief.", "Adds 41.", "SIGNED", "sum=42", "sum=41")
	})
}

func TestToolChoiceKeepsTheToolsAndNeedsSome(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, server := f.serve(t, wiretest.Events(f.hello...))
		for choice, want := range map[steward.ToolChoice]string{steward.ToolChoiceNone: f.noCalls, steward.ToolChoiceRequired: f.someCall} {
			req := wiretest.Ask()
			req.ToolChoice = choice
			wiretest.Reply(t, model, req)
			server.Last().Expect(t, "tools", "")
			server.Last().Expect(t, "tool_choice", "")

			req.Tools = []steward.Tool{{Name: "add"}}
			wiretest.Reply(t, model, req)
			expectIn(t, server.Last().Body, want, `{"type":"object","properties":{}}`)
		}
	})
}

func TestImagesAndFailedResults(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, server := f.serve(t, wiretest.Events(f.calls...))
		reply := wiretest.Reply(t, model, wiretest.Ask())
		results := wiretest.Results(reply, steward.Result{Images: []steward.Image{{MediaType: "image/gif", Data: []byte("tool")}}})
		results.Parts[1].Result = &steward.Result{CallID: "c2", Text: "no such file", IsError: true}
		req := wiretest.Ask(reply, results)
		req.Messages[0].Parts = append(req.Messages[0].Parts, steward.ImagePart("image/png", []byte("user")))
		wiretest.Reply(t, model, req)
		expectIn(t, server.Last().Body, f.userImage, f.resultImage, f.failedResult)
	})
}

func TestOpaqueDataGoesOnlyToItsAuthor(t *testing.T) {
	eachFormat(t, func(t *testing.T, author format) {
		model, _ := author.serve(t, wiretest.Events(author.calls...))
		reply := wiretest.Reply(t, model, wiretest.Ask())
		req := wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"}))
		for _, f := range formats {
			for _, name := range []string{"m", "other"} {
				server := wiretest.Serve(t, wiretest.Events(f.hello...))
				wiretest.Reply(t, f.model(name, server.URL, nil), req)
				body, want := server.Last().Body, f.name == author.name && name == "m"
				if strings.Contains(body, "SIGNED") != want || strings.Contains(body, "Hmm.") != want {
					t.Errorf("%s of %s was sent %s", name, f.name, body)
				}
			}
		}
	})
}

func TestDamagedOpaqueDataIsLeftOut(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, _ := f.serve(t, wiretest.Events(f.calls...))
		reply := wiretest.Reply(t, model, wiretest.Ask())
		for i := range reply.Parts {
			reply.Parts[i].Opaque = []byte(`{"cut`)
		}
		wiretest.Reply(t, model, wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"})))
	})
}

func TestForeignCallIDsAreMadeAcceptable(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, server := f.serve(t, wiretest.Events(f.hello...))
		reply := steward.Message{Role: steward.RoleAssistant, Model: "elsewhere/m", Parts: []steward.Part{
			steward.CallPart("functions.add:0", "add", ""), steward.CallPart(strings.Repeat("x", 99), "add", ""),
		}}
		wiretest.Reply(t, model, wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"})))
		body := server.Last().Body
		if strings.Contains(body, "add:0") || strings.Contains(body, "xxx") {
			t.Fatalf("sent %s", body)
		}
		_, id, _ := strings.Cut(body, `:"call_`)
		if n := strings.Count(body, id[:24]); n != 2 {
			t.Errorf("the first id appears %d times, want once in the call and once in its result: %s", n, body)
		}
	})
}

func TestEachRequestExtendsTheLastEvenAfterStorage(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, server := f.serve(t, wiretest.Events(f.calls...))
		req := wiretest.Ask()
		req.System, req.Tools = "Be <brief>.", []steward.Tool{{Name: "add"}}
		previous := ""
		for range 3 {
			before := wiretest.JSON(req.Messages)
			reply := wiretest.Reply(t, model, req)
			body := server.Last().Body
			if wiretest.JSON(req.Messages) != before {
				t.Error("the request was changed")
			}

			stored := req
			stored.Messages = wiretest.Stored(t, req.Messages)
			wiretest.Reply(t, model, stored)
			if again := server.Last().Body; again != body {
				t.Errorf("storage changed\n%s\ninto\n%s", body, again)
			}

			body = strings.ReplaceAll(body, `,"cache_control":{"type":"ephemeral"}`, "")
			if !strings.HasPrefix(body, previous) {
				t.Errorf("%s\ndoes not extend\n%s", body, previous)
			}
			previous = strings.TrimSuffix(body, "]}")
			req.Messages = append(req.Messages, reply, wiretest.Results(reply, steward.Result{Text: "a<b \xff\xfe"}), wiretest.User("More"))
		}
	})
}

func TestServerThatDoesNotStream(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, _ := f.serve(t, wiretest.Answer(http.StatusOK, "\n "+f.whole))
		o := wiretest.Run(t, model, wiretest.Ask())
		if o.Err != nil || o.Text != "Hello" || wiretest.JSON(o.Reply.Calls()) != twoCalls || o.Reply.Usage != (steward.Usage{Input: 3, Output: 4}) {
			t.Errorf("got %s, %v", wiretest.JSON(o), o.Err)
		}
	})
}

func TestConnectionIsReused(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, server := f.serve(t, wiretest.Events(f.hello...), wiretest.Answer(http.StatusTooManyRequests, "{}"),
			wiretest.Answer(http.StatusOK, f.whole), wiretest.Events(f.calls...))
		for range 5 {
			wiretest.Run(t, model, wiretest.Ask())
		}
		if n := server.Connections.Load(); n != 1 {
			t.Errorf("five requests took %d connections", n)
		}
	})
}

func TestKeptConnectionThatTheServerClosesIsReplaced(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
		model, server := f.serve(t, wiretest.Events(f.hello...), hangUp, wiretest.Events(f.hello...))
		for range 2 {
			wiretest.Reply(t, model, wiretest.Ask())
		}
		if _, sent := server.Last().Header["Idempotency-Key"]; sent {
			t.Error("an empty Idempotency-Key was sent")
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, _ := f.serve(t, wiretest.Events(f.hello...))
		req := wiretest.Ask()
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for _, err := range model.Stream(t.Context(), req) {
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
	})
}

func BenchmarkHundredMessages(b *testing.B) {
	req := wiretest.Ask()
	for i := range 50 {
		reply := steward.Message{Role: steward.RoleAssistant, Parts: []steward.Part{steward.CallPart(fmt.Sprint("c", i), "read", `{"path":"a.txt"}`)}}
		req.Messages = append(req.Messages, reply, wiretest.Results(reply, steward.Result{Text: strings.Repeat("a line of the log\n", 57)}))
	}
	for _, f := range formats {
		b.Run(f.name, func(b *testing.B) {
			stream := "data: " + strings.Join(f.hello, "\n\ndata: ")
			model := f.model("m", "http://memory.invalid", &http.Client{Transport: wiretest.Transport(func(*http.Request) (*http.Response, error) {
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(stream))}, nil
			})})
			b.ReportAllocs()
			for b.Loop() {
				wiretest.Reply(b, model, req)
			}
		})
	}
}
