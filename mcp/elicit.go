package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const methodElicit = "elicitation/create"

// maxRounds stops a server that would ask for ever.
const maxRounds = 10

// An answer is a [Reply] as the protocol has it. The SDK's type leaves out the
// content of an empty form, which servers then take for a refusal.
type answer struct {
	sdk.ResultBase
	Action  Action         `json:"action"`
	Content map[string]any `json:"content,omitzero"`
}

func (s Server) capabilities() *sdk.ClientCapabilities {
	offers := new(sdk.ClientCapabilities) // the SDK's default claims roots
	if s.Elicit != nil {
		offers.Elicitation = &sdk.ElicitationCapabilities{
			Form: new(sdk.FormElicitationCapabilities),
			URL:  new(sdk.URLElicitationCapabilities),
		}
	}
	return offers
}

// ask puts a question to the user. A server may ask although we never said that
// it could, and then a plain no lets its tool carry on.
func (s Server) ask(ctx context.Context, q Question) (*answer, error) {
	if s.Elicit == nil {
		return &answer{Action: ActionDecline}, nil
	}
	reply, err := s.Elicit(ctx, q)
	if err != nil {
		return nil, err
	}
	a := &answer{Action: reply.Action}
	switch reply.Action {
	case ActionAccept:
		if q.URL != "" {
			break
		}
		if a.Content = reply.Values; a.Content == nil {
			a.Content = map[string]any{}
		}
	case ActionDecline, ActionCancel:
	default:
		return nil, fmt.Errorf("the reply to its question has the unknown action %q", reply.Action)
	}
	// The SDK would drop an answer that it cannot encode, and the server wait on.
	if _, err := json.Marshal(a); err != nil {
		return nil, fmt.Errorf("the reply to its question cannot be encoded: %w", err)
	}
	return a, nil
}

// An inputRequiredError is a modern server's way to ask: it ends the request,
// which is to be made again with the answers.
type inputRequiredError struct {
	Requests json.RawMessage `json:"inputRequests"`
	State    json.RawMessage `json:"requestState"`
}

func (*inputRequiredError) Error() string { return "it wants more input, but does not say what" }

// converse is [Client.do] for a request that the server may have questions about.
func (c *Client) converse(ctx context.Context, req request) (json.RawMessage, error) {
	req.attended = true
	for round := 0; ; round++ {
		result, err := c.do(ctx, req)
		more, ok := errors.AsType[*inputRequiredError](err)
		switch {
		case !ok || isNull(more.Requests) && isNull(more.State):
			return result, err
		case round == maxRounds:
			return nil, fmt.Errorf("it still wants more input after %d rounds", maxRounds)
		}
		if req.InputResponses, err = c.askAll(ctx, more.Requests); err != nil {
			return nil, err
		}
		if req.RequestState = more.State; isNull(more.State) {
			req.RequestState = nil
		}
	}
}

// askAll troubles the user only once it knows that every request can be met.
func (c *Client) askAll(ctx context.Context, requests json.RawMessage) (map[string]*answer, error) {
	var keys []string
	var questions []Question
	for key, raw := range members(requests) {
		input := salvage[struct {
			Method string          `json:"method"`
			Params json.RawMessage `json:"params"`
		}](raw)
		if input.Method != methodElicit {
			return nil, fmt.Errorf("it needs %q from us, which this client does not offer", input.Method)
		}
		q, err := parseQuestion(input.Params)
		if err != nil && c.server.Elicit != nil {
			return nil, err
		}
		q.Resumable = true
		keys, questions = append(keys, key), append(questions, q)
	}
	answers := map[string]*answer{}
	for i, q := range questions {
		var err error
		if answers[keys[i]], err = c.server.ask(ctx, q); err != nil {
			return nil, err
		}
	}
	return answers, nil
}
