package assistant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/home"
)

const maxResultBytes = 50_000

// tidying keeps secrets out of a tool's results and errors, and keeps one of
// them from filling the model's context. Masking comes first, since a cut could
// leave half a secret that no longer matches.
func tidying(tool steward.Tool, secrets *home.Secrets) steward.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		result, err := run(ctx, args)
		result.Text = cut(secrets.MaskCut(result.Text))
		if err != nil && !errors.Is(err, steward.ErrSuspended) {
			err = errors.New(cut(secrets.MaskCut(err.Error())))
		}
		return result, err
	}
	return tool
}

func cut(text string) string {
	if len(text) <= maxResultBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxResultBytes-200], "") + fmt.Sprintf(
		"\n[Cut: the whole result has %d bytes. For the rest, ask for less at a time, with a filter or a later page.]", len(text))
}
