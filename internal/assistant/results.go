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

// masking keeps secrets out of a tool's results and errors.
func masking(tool steward.Tool, secrets *home.Secrets) steward.Tool {
	return editing(tool, secrets.MaskCut)
}

// cutting keeps one result from filling the model's context.
func cutting(tool steward.Tool) steward.Tool {
	return editing(tool, func(text string) string {
		if len(text) <= maxResultBytes {
			return text
		}
		return strings.ToValidUTF8(text[:maxResultBytes-200], "") + fmt.Sprintf(
			"\n[Cut: the whole result has %d bytes. For the rest, ask for less, or call again with __jq_filter or __save_to_file.]", len(text))
	})
}

func editing(tool steward.Tool, edit func(string) string) steward.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		result, err := run(ctx, args)
		result.Text = edit(result.Text)
		if err != nil && !errors.Is(err, steward.ErrSuspended) {
			err = errors.New(edit(err.Error()))
		}
		return result, err
	}
	return tool
}
