package workbench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/toolbox"
)

// maxChanged is the size of the largest file that may be changed, since a copy is kept for undo.
const maxChanged = 20 << 20

type beforeWrite = func(context.Context, toolbox.Change) error

// box returns file tools that reach only allowed.
func (b *Bench) box(names, allowed []string, maxOutput int, before beforeWrite) ([]steward.Tool, error) {
	// A search must not pass through the home or credentials, unless the gate has let it start there.
	var off []string
	if len(allowed) > 0 {
		off = slices.Concat(b.Bounds.Never, slices.DeleteFunc(slices.Clone(b.Bounds.Sensitive), func(place string) bool {
			return access.Covering([]string{place}, allowed[0]) != ""
		}))
	}
	return toolbox.New(toolbox.Config{
		Dir: b.Bounds.Workspace, Tools: names, Allowed: allowed, Denied: off, BeforeWrite: before,
		MaxReadBytes: maxChanged, MaxOutputBytes: maxOutput,
	})
}

func (b *Bench) fileTools() ([]access.Tool, error) {
	names := []string{"read_file", "write_file", "edit_file", "list_directory", "find_files", "grep"}
	declared, err := b.box(names, []string{}, maxOutput, b.record)
	if err != nil {
		return nil, err
	}
	var tools []access.Tool
	for _, tool := range declared {
		f := fileTool{b, tool}
		tool.Run = f.run
		if tool.Name == "read_file" || tool.Name == "grep" {
			tool = b.Marking(tool)
		}
		tools = append(tools, access.Tool{Tool: tool, Need: f.need})
	}
	return tools, nil
}

// A fileTool is made anew for each call, reaching only the path that the gate
// has seen. So the gate and the tool cannot disagree on what the arguments mean.
type fileTool struct {
	*Bench
	fenced steward.Tool // may reach nothing
}

// need lets the fenced tool fail, which tells where it was going.
func (f fileTool) need(ctx context.Context, args json.RawMessage) (access.Need, error) {
	_, err := f.fenced.Run(ctx, args)
	target, ok := errors.AsType[*access.OutOfBoundsError](err)
	if !ok {
		return access.Need{}, cmp.Or(err, errors.New("the call names no path"))
	}
	return access.Need{
		Effect: f.fenced.Effect, Path: target.Path, Named: target.Named,
		Show: func() string { return f.show(ctx, target.Path, args) },
	}, nil
}

func (f fileTool) run(ctx context.Context, args json.RawMessage) (steward.Result, error) {
	return f.runOn(ctx, access.DeskOf(ctx).Granted().Path, args, f.record)
}

func (f fileTool) runOn(ctx context.Context, path string, args json.RawMessage, before beforeWrite) (steward.Result, error) {
	tools, err := f.box([]string{f.fenced.Name}, []string{path}, access.OutputLimit(ctx, maxOutput), before)
	if err != nil {
		return steward.Result{}, err
	}
	return tools[0].Run(ctx, args)
}

var errRehearsal = errors.New("only a rehearsal")

// show rehearses a write, up to the moment before it changes anything.
func (f fileTool) show(ctx context.Context, path string, args json.RawMessage) string {
	if f.fenced.Effect == steward.EffectRead {
		return fmt.Sprintf("Read %s\n%s %s", path, f.fenced.Name, args)
	}
	var change *toolbox.Change
	_, err := f.runOn(ctx, path, args, func(_ context.Context, c toolbox.Change) error {
		change = &c
		return errRehearsal
	})
	switch {
	case change == nil && err == nil:
		return fmt.Sprintf("Write %s\nThis would change nothing.", path)
	case change == nil:
		// Even so the user is asked: the error would tell the model about a file that it may not read.
		return fmt.Sprintf("Write %s\n%s %s\nThis would fail: %v", path, f.fenced.Name, args, err)
	case !change.Existed:
		return "Create " + path + "\n" + diff(nil, change.After)
	}
	return "Change " + path + "\n" + diff(change.Before, change.After)
}

func diff(before, after []byte) string {
	note := ""
	if !utf8.Valid(before) || bytes.IndexByte(before, 0) >= 0 {
		note, before = fmt.Sprintf("Its %d bytes of binary data (sha256 %x) are replaced.\n", len(before), sha256.Sum256(before)), nil
	}
	unified := udiff.Unified("a", "b", string(before), string(after))
	return note + strings.TrimPrefix(unified, "--- a\n+++ b\n")
}

func (b *Bench) record(ctx context.Context, change toolbox.Change) error {
	// The model has seen this file only masked, and must not write the mask back.
	masks := func(data []byte) int { return bytes.Count(data, []byte(home.Masked)) }
	if masks(change.After) > masks(change.Before) && b.Secrets.Mask(string(change.Before)) != string(change.Before) {
		return errors.New("this would overwrite a secret with " + home.Masked + "; use edit_file, and leave that line alone")
	}
	if change.After == nil {
		change.After = []byte{} // empty, and not deleted
	}
	if err := b.Record(ctx, change); err != nil {
		return access.Halt(fmt.Errorf("not changed, because its content could not be kept for undo: %w", err))
	}
	return nil
}
