package tracing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
)

// A Run describes a run to its span.
type Run struct {
	ID, Kind     string
	Conversation string
	Agent        string // or the workflow's name
	Workflow     bool
	Action       string
	Guest        string
	Prompt       string
}

// An Ending is how a process's turn at a run has ended.
type Ending struct {
	Status string
	Answer string // needed only if the tracer [Tracer.Captures]
	Err    error
}

type conversationKey struct{}

// Begin starts the span of a run, under that of the run or call which ctx comes from.
func (t *Tracer) Begin(ctx context.Context, run Run) (_ context.Context, end func(Ending)) {
	if t == nil {
		return ctx, func(Ending) {}
	}
	operation := "invoke_agent"
	if run.Workflow {
		operation = "invoke_workflow"
	}
	ctx, span := t.start(context.WithValue(ctx, conversationKey{}, run.Conversation), operation, run.Agent, trace.SpanKindInternal,
		attribute.String("gen_ai.agent.name", run.Agent), attribute.String("steward.run.id", run.ID), attribute.String("steward.run.kind", run.Kind),
		attribute.String("steward.action", run.Action), attribute.String("steward.mcp.client", run.Guest))
	return ctx, func(e Ending) {
		span.SetAttributes(attribute.String("steward.run.status", e.Status))
		if t.capture {
			span.SetAttributes(t.input(said(steward.RoleUser, run.Prompt)), t.output(said(steward.RoleAssistant, e.Answer)))
		}
		t.end(span, e.Err)
	}
}

// Model wraps a model so that each request is a span.
func (t *Tracer) Model(model steward.Model, provider, name string) steward.Model {
	if t == nil {
		return model
	}
	provider = cmp.Or(map[string]string{"vertex": "gcp.vertex_ai", "gemini": "gcp.gemini"}[provider], provider)
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			ctx, span := t.start(ctx, "chat", name, trace.SpanKindClient,
				attribute.String("gen_ai.provider.name", provider), attribute.String("gen_ai.request.model", name), attribute.Bool("gen_ai.request.stream", true))
			defer t.end(span, context.Canceled) // if it has not ended below, the reader has left
			if t.capture {
				span.SetAttributes(t.instructions(req.System), t.input(req.Messages...))
			}
			begun, first := time.Now(), true
			for event, err := range model.Stream(ctx, req) {
				if first && err == nil {
					span.SetAttributes(attribute.Float64("gen_ai.response.time_to_first_chunk", time.Since(begun).Seconds()))
					first = false
				}
				if err != nil || event.Kind == steward.EventReply {
					t.endRequest(span, event.Message, err)
				}
				if !yield(event, err) {
					return
				}
			}
		}
	})
}

func (t *Tracer) endRequest(span trace.Span, reply *steward.Message, err error) {
	if failure, ok := errors.AsType[*steward.APIError](err); ok && failure.Usage != (steward.Usage{}) {
		span.SetAttributes(tokens(failure.Usage)...)
	} else if err == nil {
		span.SetAttributes(append(tokens(reply.Usage), attribute.StringSlice("gen_ai.response.finish_reasons", []string{finishReason(*reply)}))...)
		if t.capture {
			span.SetAttributes(t.output(*reply))
		}
	}
	t.end(span, err)
}

// tokens counts cached tokens as input too, as the conventions do.
func tokens(u steward.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", u.Input+u.CacheRead+u.CacheWrite),
		attribute.Int("gen_ai.usage.output_tokens", u.Output),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheRead),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", u.CacheWrite),
	}
}

func finishReason(reply steward.Message) string {
	switch {
	case reply.Stop == steward.StopLength, reply.Stop == steward.StopWindow:
		return "length"
	case reply.Stop == steward.StopRefusal:
		return "content_filter"
	case len(reply.Calls()) > 0:
		return "tool_call"
	}
	return "stop"
}

// Tool wraps a tool so that each call is a span.
func (t *Tracer) Tool(tool steward.Tool) steward.Tool {
	if t == nil {
		return tool
	}
	run := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		ctx, span := t.start(ctx, "execute_tool", tool.Name, trace.SpanKindInternal,
			attribute.String("gen_ai.tool.name", tool.Name), attribute.String("gen_ai.tool.type", "function"),
			attribute.String("gen_ai.tool.call.id", steward.CallID(ctx)))
		defer t.end(span, errors.New("the tool panicked")) // if it has not ended below
		if t.capture {
			span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", string(t.arguments(args))))
		}
		result, err := run(ctx, args)
		failure := err
		if err == nil && result.IsError {
			failure = errors.New(result.Text)
		} else if err == nil && t.capture {
			span.SetAttributes(attribute.String("gen_ai.tool.call.result", t.quote(result.Text)))
		}
		t.end(span, failure)
		return result, err
	}
	return tool
}

// start leaves out the attributes that are empty.
func (t *Tracer) start(ctx context.Context, operation, subject string, kind trace.SpanKind, list ...attribute.KeyValue) (context.Context, trace.Span) {
	conversation, _ := ctx.Value(conversationKey{}).(string)
	list = append(list, attribute.String("gen_ai.operation.name", operation), attribute.String("gen_ai.conversation.id", conversation))
	list = slices.DeleteFunc(list, func(kv attribute.KeyValue) bool { return kv.Value == attribute.StringValue("") })
	return t.tracer.Start(ctx, operation+" "+subject, trace.WithSpanKind(kind), trace.WithAttributes(list...))
}

// end ends a span, unless it has ended. An error's text counts as content, since it may quote some.
func (t *Tracer) end(span trace.Span, err error) {
	switch {
	case err == nil:
		span.SetStatus(codes.Ok, "")
	case errors.Is(err, steward.ErrSuspended) && !errors.As(err, new(*access.HaltError)):
		span.SetAttributes(attribute.Bool("steward.suspended", true))
	default:
		kind := errorType(err)
		span.SetAttributes(attribute.String("error.type", kind))
		if t.capture {
			kind = t.quote(err.Error())
		}
		span.SetStatus(codes.Error, kind)
	}
	span.End()
}

func errorType(err error) string {
	failure, fromAPI := errors.AsType[*steward.APIError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.As(err, new(*steward.IncompleteError)):
		return "incomplete"
	case fromAPI && failure.Status != 0:
		return strconv.Itoa(failure.Status)
	case fromAPI:
		return cmp.Or(failure.Code, "connection")
	}
	return "_OTHER"
}
