package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A switchboard puts a legacy server's questions through to the call that
// caused them. Such a question is a request of its own, which names no call.
type switchboard struct {
	server Server
	log    io.Writer

	mu    sync.Mutex
	calls []*attendedCall // in flight
}

type attendedCall struct {
	questions chan pendingQuestion
	over      <-chan struct{}
}

type pendingQuestion struct {
	Question
	wanted context.Context // ends if the server withdraws the question
	answer chan *answer    // has room for one
}

// attend runs exchange aside, and meanwhile answers questions on the caller's
// goroutine. So the handler is done when its call is, a panic in it is the
// tool's own, and closing the session never has to wait for it.
func (b *switchboard) attend(ctx context.Context, exchange func(context.Context)) {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	call := &attendedCall{questions: make(chan pendingQuestion), over: ctx.Done()}
	b.mu.Lock()
	b.calls = append(b.calls, call)
	b.mu.Unlock()

	done := make(chan struct{})
	go func() {
		defer close(done)
		defer finish()
		exchange(ctx)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.calls = slices.DeleteFunc(b.calls, func(c *attendedCall) bool { return c == call })
	}()
	for {
		select {
		case q := <-call.questions:
			q.answer <- b.ask(ctx, q)
		case <-done:
			return
		}
	}
}

func (b *switchboard) ask(ctx context.Context, q pendingQuestion) *answer {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	defer context.AfterFunc(q.wanted, withdraw)()
	a, err := b.server.ask(ctx, q.Question)
	if err != nil {
		fmt.Fprintf(b.log, "%s: cancelled: %v\n", methodElicit, err)
		return &answer{Action: ActionCancel}
	}
	return a
}

// receive is the middleware that takes the server's questions.
func (b *switchboard) receive(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method != methodElicit {
			return next(ctx, method, req)
		}
		if b.server.Elicit == nil {
			return &answer{Action: ActionDecline}, nil
		}
		sealed, _ := req.GetParams().GetMeta()[sealKey].(string)
		q, err := parseQuestion(json.RawMessage(sealed))
		if err != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
		}
		return b.putThrough(pendingQuestion{q, ctx, make(chan *answer, 1)}), nil
	}
}

func (b *switchboard) putThrough(q pendingQuestion) *answer {
	b.mu.Lock()
	calls := slices.Clone(b.calls)
	b.mu.Unlock()
	if len(calls) != 1 {
		// A guess could have the user agree to one call in the name of another.
		fmt.Fprintf(b.log, "%s: declined, with %d calls that it could be about\n", methodElicit, len(calls))
		return &answer{Action: ActionDecline}
	}
	for questions := calls[0].questions; ; questions = nil {
		select {
		case questions <- q:
		case a := <-q.answer:
			return a
		case <-calls[0].over:
			return &answer{Action: ActionCancel}
		}
	}
}
