package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/mcp"
)

const bookingForm = `{"type":"object","required":["seats"],"properties":{
	"seats":{"type":"integer","title":"Seats","minimum":1},
	"area":{"type":"string","oneOf":[{"const":"in","title":"Inside"},{"const":"out","title":"Terrace"}]},
	"needs":{"type":"array","items":{"type":"string","enum":["ramp","cot"]},"default":["ramp","cot"]},
	"call":{"type":"boolean","description":"Ring back?","default":false}}}`

// newRestaurant has a tool that asks, in whichever way its client's revision has.
func newRestaurant() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "restaurant"}, nil)
	s.AddTool(&sdk.Tool{Name: "book", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if reply, ok := req.Params.InputResponses["table"].(*sdk.ElicitResult); ok {
				text := fmt.Sprintf("%s %s %v", req.Params.RequestState, reply.Action, reply.Content)
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
			}
			return &sdk.CallToolResult{RequestState: "held", InputRequests: sdk.InputRequestMap{
				"table": &sdk.ElicitParams{Message: "Which table?", RequestedSchema: json.RawMessage(bookingForm)},
			}}, nil
		})
	return s
}

type elicitFunc = func(context.Context, mcp.Question) (mcp.Reply, error)

func asking(server mcp.Server, elicit elicitFunc) mcp.Server {
	server.Elicit = elicit
	return server
}

func agree(_ context.Context, q mcp.Question) (mcp.Reply, error) { return q.Accept(nil) }

func suspend(context.Context, mcp.Question) (mcp.Reply, error) {
	return mcp.Reply{}, steward.ErrSuspended
}

func TestAQuestionIsAskedWithinItsCall(t *testing.T) {
	type key struct{}
	for name, tt := range map[string]struct {
		server    mcp.Server
		resumable bool
	}{
		"modern": {overHTTP(t, streamable(newRestaurant(), sdk.StreamableHTTPOptions{Stateless: true})), true},
		"legacy": {overHTTP(t, streamable(newRestaurant(), sdk.StreamableHTTPOptions{})), false},
		"SSE":    {overHTTP(t, legacySSE(newRestaurant())), false},
	} {
		t.Run(name, func(t *testing.T) {
			client := connect(t, asking(tt.server, func(ctx context.Context, q mcp.Question) (mcp.Reply, error) {
				wantEqual(t, ctx.Value(key{}), "the call's")
				testkit.Equal(t, q, mcp.Question{Message: "Which table?", Resumable: tt.resumable, Fields: []mcp.Field{
					{Name: "seats", Title: "Seats", Type: mcp.FieldInteger, Required: true, Min: new(1.0)},
					{Name: "area", Type: mcp.FieldString, Choices: []mcp.Choice{{Value: "in", Title: "Inside"}, {Value: "out", Title: "Terrace"}}},
					{Name: "needs", Type: mcp.FieldArray, Choices: []mcp.Choice{{Value: "ramp"}, {Value: "cot"}}, Default: "ramp, cot"},
					{Name: "call", Description: "Ring back?", Type: mcp.FieldBoolean, Default: "no"},
				}})
				return q.Accept(map[string]string{"seats": "2", "area": "terrace"})
			}))
			result, err := client.Call(context.WithValue(t.Context(), key{}, "the call's"), "book", nil)
			testkit.Check(t, err)
			wantEqual(t, result.Text, "held accept map[area:out call:false needs:[ramp cot] seats:2]")

			result, err = connect(t, asking(tt.server, suspend)).Call(t.Context(), "book", nil)
			if tt.resumable {
				wantEqual(t, errors.Is(err, steward.ErrSuspended), true)
				wantError(t, err, "!unknown")
			} else {
				testkit.Check(t, err)
				wantText(t, result.Text, "cancel")
			}
		})
	}
}

func TestInputRequired(t *testing.T) {
	const sure = `"a":{"method":"elicitation/create","params":{"message":"Sure?"}}`
	for name, tt := range map[string]struct {
		more   string
		elicit elicitFunc
		rounds int32
		want   string
	}{
		"no handler": {`"inputRequests":{` + sure + `}`, nil, 2, `{"a":{"action":"decline"}}`},
		"state only": {`"requestState":""`, suspend, 2, `""`},
		"for ever":   {`"inputRequests":{` + sure + `}`, agree, 11, "after 10 rounds"},
		"sampling":   {`"inputRequests":{` + sure + `,"b":{"method":"sampling/createMessage"}}`, suspend, 1, `needs "sampling/createMessage"`},
	} {
		t.Run(name, func(t *testing.T) {
			var rounds atomic.Int32
			client := connect(t, asking(overHTTP(t, posts(func(x exchange) {
				switch {
				case x.Method != "tools/call":
					x.respond(x.asModern())
				case rounds.Add(1) == 1 || name == "for ever":
					x.respond(x.reply(`{"resultType":"input_required",` + tt.more + `}`))
				default:
					x.respond(x.say(string(x.Params.InputResponses) + string(x.Params.RequestState)))
				}
			})), tt.elicit))
			if result, err := client.Call(t.Context(), "book", nil); err != nil {
				wantError(t, err, tt.want)
			} else {
				wantEqual(t, result.Text, tt.want)
			}
			wantEqual(t, rounds.Load(), tt.rounds)
		})
	}
}

func legacyQuestion(params string) string {
	return `{"method":"elicitation/create","params":` + params + `}`
}

func TestLegacyQuestionsAreAlwaysAnswered(t *testing.T) {
	client := connect(t, asking(overStdio("plain"), func(_ context.Context, q mcp.Question) (mcp.Reply, error) {
		switch q.Message {
		case "blank":
			return mcp.Reply{}, nil
		case "odd":
			return mcp.Reply{Action: mcp.ActionAccept, Values: map[string]any{"it": t.Name}}, nil
		}
		return q.Accept(nil)
	}))
	wantEqual(t, call(t, client, "capabilities", "").Text, `{"elicitation":{"form":{},"url":{}}}`)
	for params, want := range map[string]string{
		`{"message":"Sure?"}`:                                         `{"action":"accept","content":{}}`,
		`{"message":"blank"}`:                                         `{"action":"cancel"}`,
		`{"message":"odd"}`:                                           `{"action":"cancel"}`,
		`{"mode":"url","url":"http://127.0.0.1/pay"}`:                 `{"action":"accept"}`,
		`{"mode":"url","url":"javascript:pay()"}`:                     "other than a web page",
		`{"mode":"dance"}`:                                            "unknown mode",
		`{"requestedSchema":{"properties":{"it":{"type":"object"}}}}`: "a form cannot hold",
	} {
		wantText(t, call(t, client, "ask", legacyQuestion(params)).Text, want)
	}
}

func TestALegacyQuestionAmongSeveralCallsIsDeclined(t *testing.T) {
	server, log := logged(asking(overStdio("plain"), agree))
	client := connect(t, server)
	callAside(t.Context(), client, "stall")
	log.await(t, "stall")
	wantText(t, call(t, client, "ask", legacyQuestion(`{}`)).Text, "decline")
	log.await(t, "declined, with 2 calls")
}

func TestALegacyQuestionOutsideACallIsDeclined(t *testing.T) {
	restaurant := newRestaurant()
	connect(t, asking(overHTTP(t, legacySSE(restaurant)), agree))
	for session := range restaurant.Sessions() {
		reply, err := session.Elicit(t.Context(), &sdk.ElicitParams{Message: "Sure?"})
		testkit.Check(t, err)
		wantEqual(t, reply.Action, "decline")
	}
}

func TestClosingEndsALegacyQuestion(t *testing.T) {
	var client *mcp.Client
	client = connect(t, asking(overStdio("plain"), func(ctx context.Context, _ mcp.Question) (mcp.Reply, error) {
		client.Close()
		receive(t, ctx.Done())
		return mcp.Reply{}, ctx.Err()
	}))
	_, err := client.Call(t.Context(), "ask", json.RawMessage(legacyQuestion(`{}`)))
	wantError(t, err, "closed")
}
