package toolbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/document"
)

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
}

func (b *box) editTool() steward.Tool {
	return b.changing(steward.Func("edit_file", "Replace old_string, which must occur exactly once.", b.editFile))
}

func (b *box) editFile(ctx context.Context, in editArgs) (string, error) {
	return use(ctx, b, in.Path, func(t *target) (string, error) {
		before, err := b.load(ctx, t)
		if err != nil {
			return "", err
		}
		if !document.IsText(before) {
			return "", errors.New("this is a document or another binary file, and only text can be edited; use a program that knows its format")
		}
		encoding := document.EncodingOf(before)
		text := encoding.Decode(before)
		if same, err := encoding.Encode(text); err != nil || !bytes.Equal(same, before) {
			return "", fmt.Errorf("the file seems to be in %s, but not all of it is, so an edit could corrupt it; convert it to UTF-8 first", encoding.Name)
		}
		if text, err = replaceOnce(text, in.Old, in.New); err != nil {
			return "", err
		}
		after, err := encoding.Encode(text)
		if err != nil {
			return "", err
		}
		return b.change(ctx, t, before, after)
	})
}

// replaceOnce replaces the one occurrence of old, whichever way its lines end,
// and leaves every other byte of text as it is.
func replaceOnce(text, old, replacement string) (string, error) {
	if old == "" {
		return "", errors.New("old_string is empty; quote the text to replace, or use write_file")
	}
	flat, old := toLF(text), toLF(old)
	at := strings.Index(flat, old)
	if at < 0 {
		return "", errors.New("old_string is not in the file; read the file and copy the text exactly, with its white space")
	}
	if last := strings.LastIndex(flat, old); last != at {
		line := func(offset int) int { return 1 + strings.Count(flat[:offset], "\n") }
		return "", fmt.Errorf("old_string occurs more than once, first on line %d and last on line %d; include more of the text around it",
			line(at), line(last))
	}
	start := advance(text, 0, at)
	end := advance(text, start, len(old))

	// In a file with mixed line ends, the passage itself is the better guide.
	guide := text
	if strings.Contains(old, "\n") {
		guide = text[start:end]
	}
	if usesCRLF(guide) {
		replacement = toCRLF(replacement)
	} else {
		replacement = toLF(replacement)
	}
	return text[:start] + replacement + text[end:], nil
}

// advance returns the offset in text that is n bytes after from, counting CRLF
// as one.
func advance(text string, from, n int) int {
	for range n {
		if strings.HasPrefix(text[from:], "\r\n") {
			from++
		}
		from++
	}
	return from
}
