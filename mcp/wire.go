package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK's typed methods lose too much: they round large integers, cannot tell
// an empty cursor from none, and fail a whole result for one odd item. So the
// SDK does the handshake, the framing and the matching of answers, while our
// own types pass through it. A request goes in as a custom method, which relay
// gives its real name. The answer comes back sealed in a string, which the SDK
// has no reason to open. So does a question, whose fields it would shuffle.
const (
	relayMethod = "steward/relay"
	sealKey     = "steward/response"
)

// maxMessage bounds the memory that one message from a server can take.
const maxMessage = 64 << 20

var (
	errTooLarge = fmt.Errorf("it sent a message of more than %d MB; ask it for less", maxMessage>>20)
	errTooDeep  = errors.New("it sent a message that is nested more than 10000 deep; ask it for less") // the limit of encoding/json
)

func overLimit(err error) bool { return errors.Is(err, errTooLarge) || errors.Is(err, errTooDeep) }

// A request holds the parameters of any method that we call.
type request struct {
	sdk.ParamsBase
	Name      string          `json:"name,omitempty"`
	URI       string          `json:"uri,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Cursor    json.RawMessage `json:"cursor,omitempty"`

	InputResponses map[string]*answer `json:"inputResponses,omitempty"`
	RequestState   json.RawMessage    `json:"requestState,omitempty"`

	method   string
	header   http.Header
	attended bool // the server may ask the user about it
}

// A response is a JSON-RPC response as the server wrote it.
type response struct {
	sdk.ResultBase
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

func (r *response) outcome() (json.RawMessage, error) {
	if !isNull(r.Error) {
		return nil, refusalIn(r.Error)
	}
	var result struct {
		Type string `json:"resultType"`
	}
	if isNull(r.Result) || json.Unmarshal(r.Result, &result) != nil {
		return nil, errors.New("its answer has no result that we can read")
	}
	switch result.Type {
	case "", "complete":
		return r.Result, nil
	case "input_required":
		return nil, new(salvage[inputRequiredError](r.Result))
	}
	return nil, fmt.Errorf("its result has the unknown type %q", result.Type)
}

func relay(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		ours, ok := req.GetParams().(*request)
		if !ok {
			return next(ctx, method, req)
		}
		result, err := next(ctx, ours.method, req)
		if err != nil {
			return nil, err
		}
		sealed, _ := result.GetMeta()[sealKey].(string)
		resp := new(response)
		if err := json.Unmarshal([]byte(sealed), resp); err != nil {
			return nil, fmt.Errorf("its answer cannot be read: %w", err)
		}
		return resp, nil
	}
}

// A wire decodes what a server sends during one session.
type wire struct {
	sealing atomic.Bool // off during the handshake, whose answers are for the SDK
}

// decode returns the messages in a line, an event or a body. There are several
// in a batch, and none in anything that is not JSON-RPC.
func (w *wire) decode(frame []byte) ([]jsonrpc.Message, error) {
	frame = bytes.TrimSpace(bytes.TrimPrefix(frame, []byte("\uFEFF")))
	batch := []json.RawMessage{frame}
	if bytes.HasPrefix(frame, []byte("[")) && json.Unmarshal(frame, &batch) != nil {
		return nil, checkDepth(frame)
	}
	var messages []jsonrpc.Message
	for _, raw := range batch {
		if msg, ok := w.seal(raw); ok {
			messages = append(messages, msg)
		} else if msg, err := jsonrpc.DecodeMessage(raw); err == nil {
			sealQuestion(msg)
			messages = append(messages, msg)
		}
	}
	if len(messages) == 0 {
		return nil, checkDepth(frame)
	}
	return messages, nil
}

// checkDepth keeps an answer that is too deep to read from being taken for noise,
// which would leave its request waiting. Only the error's text tells the two apart.
func checkDepth(frame []byte) error {
	if err := json.Unmarshal(frame, new(struct{})); err != nil && strings.HasSuffix(err.Error(), "exceeded max depth") {
		return errTooDeep
	}
	return nil
}

// seal accepts a response however malformed the rest of it is, so that its
// request fails at once and not by timeout.
func (w *wire) seal(raw []byte) (*jsonrpc.Response, bool) {
	var head struct {
		Version string   `json:"jsonrpc"`
		ID      *float64 `json:"id"` // the SDK numbers its requests
		Method  string   `json:"method"`
	}
	if !w.sealing.Load() || json.Unmarshal(raw, &head) != nil || head.Version != "2.0" || head.ID == nil || head.Method != "" {
		return nil, false
	}
	id, idErr := jsonrpc.MakeID(*head.ID)
	result, err := json.Marshal(sdk.ResultBase{Meta: sdk.Meta{sealKey: string(raw)}})
	return &jsonrpc.Response{ID: id, Result: result}, idErr == nil && err == nil
}

func sealQuestion(msg jsonrpc.Message) {
	if req, ok := msg.(*jsonrpc.Request); ok && req.Method == methodElicit {
		req.Params, _ = json.Marshal(sdk.ParamsBase{Meta: sdk.Meta{sealKey: string(req.Params)}}) // any string encodes
	}
}

func isNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// salvage decodes what it can of an object. A member of the wrong type is left
// zero, so that a fault in a detail does not cost the whole.
func salvage[T any](raw json.RawMessage) T {
	var v T
	_ = json.Unmarshal(raw, &v) // it carries on after a mismatch
	return v
}
