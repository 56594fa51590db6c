package access

import "context"

type wholeKey struct{}

// WantWhole returns the context for a call whose result is not going to a model.
func WantWhole(ctx context.Context) context.Context { return context.WithValue(ctx, wholeKey{}, true) }

// Whole says whether the result is data for a filter or a file, and so should have no words added.
func Whole(ctx context.Context) bool { return ctx.Value(wholeKey{}) != nil }

// OutputLimit returns how many bytes a tool may return: usual, or far more after [WantWhole].
func OutputLimit(ctx context.Context, usual int) int {
	if Whole(ctx) {
		return 20 << 20
	}
	return usual
}
