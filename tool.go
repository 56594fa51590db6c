package steward

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// An Effect says what a tool can do to the world.
type Effect string

// The effects. A tool that declares none may do anything.
const (
	EffectOther    Effect = ""
	EffectRead     Effect = "read"     // changes nothing
	EffectUndoable Effect = "undoable" // changes only what could be put back
)

// A Tool is something that a model can call. Make one with [Func]. To wrap
// one, copy it and replace Run.
type Tool struct {
	Name        string // 1 to 64 letters, digits, "_" and "-"
	Description string
	Schema      json.RawMessage // a JSON Schema for the arguments; nil if there are none

	// Run answers one call. An error or a panic becomes a result that the
	// model sees, and the run goes on; the exception is [ErrSuspended]. Run
	// should return soon after ctx is done, or it is left behind.
	Run func(ctx context.Context, args json.RawMessage) (Result, error)

	// Effect decides how calls are run. Neighbouring [EffectRead] calls of one
	// reply run side by side, and a repeated one gets the earlier result until
	// a call with another effect has run. Other calls run one by one, in order.
	Effect Effect
	// EffectFor replaces Effect in a tool whose effect depends on its arguments.
	EffectFor func(args json.RawMessage) Effect
	// OpenWorld says that the tool reaches systems that anyone can run, such
	// as the web, so that even a read discloses its arguments.
	OpenWorld bool
	// Repeatable exempts the tool from loop detection and from the reuse of
	// results. Set it on tools that poll.
	Repeatable bool
	// Concludes marks the tool with which the model should end its run, by a
	// [Result] that is Final. A model that stops without calling it is reminded
	// once, and it is the only tool that may be called on a last turn.
	Concludes bool
	// Timeout replaces [Agent.ToolTimeout] if it is not 0. Negative means none.
	Timeout time.Duration
}

// ReadOnly returns a copy of t that has [EffectRead].
func (t Tool) ReadOnly() Tool {
	t.Effect, t.EffectFor = EffectRead, nil
	return t
}

// EffectOf returns the effect of calling t with args.
func (t Tool) EffectOf(args json.RawMessage) Effect {
	if t.EffectFor != nil {
		return t.EffectFor(args)
	}
	return t.Effect
}

// Func makes a tool from a function.
//
// In is a struct, and its fields are the tool's parameters. A field is named
// by its json tag, described by its jsonschema tag, and required unless it is
// marked omitempty or omitzero. Arguments that do not fit never reach fn.
//
// The model gets a string or a [Result] as it is, and any other Out as JSON.
//
// Func panics if In cannot be described by a JSON Schema for an object.
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Tool {
	shape, err := shapeOf[In]()
	if err != nil {
		panic(fmt.Sprintf("steward.Func(%q): %v", name, err))
	}
	if !shape.isObject() {
		panic(fmt.Sprintf("steward.Func(%q): the argument must be a struct, not %T", name, *new(In)))
	}
	run := func(ctx context.Context, args json.RawMessage) (Result, error) {
		var in In
		if err := shape.decode(args, &in); err != nil {
			return Result{}, fmt.Errorf("invalid arguments for %s: %w", name, err)
		}
		out, err := fn(ctx, in)
		if err != nil {
			return Result{}, err
		}
		return resultOf(out)
	}
	return Tool{Name: name, Description: description, Schema: slices.Clone(shape.schema), Run: run}
}

func resultOf(out any) (Result, error) {
	switch out := out.(type) {
	case Result:
		return out, nil
	case string:
		return Result{Text: out}, nil
	}
	text, err := plainJSON(out)
	if err != nil {
		return Result{}, fmt.Errorf("the tool ran, but its result cannot be encoded: %w", err)
	}
	return Result{Text: text}, nil
}

type callIDKey struct{}

// CallID returns the id of the call that a tool is answering, or "" outside a
// tool. It stays the same when a run is resumed, so it can serve as an
// idempotency key.
func CallID(ctx context.Context) string {
	id, _ := ctx.Value(callIDKey{}).(string)
	return id
}
