package toolbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/document"
	"github.com/steward/steward/internal/base/plural"
)

const bom = "\uFEFF"

var errReadOnly = errors.New("the file is read-only; ask the user whether it may be changed")

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (b *box) writeTool() steward.Tool {
	return b.changing(steward.Func("write_file", "Create or replace a file. Makes missing folders.", b.writeFile))
}

// changing sets the effect of a tool that changes files.
func (b *box) changing(tool steward.Tool) steward.Tool {
	if b.BeforeWrite != nil {
		tool.Effect = steward.EffectUndoable
	}
	return tool
}

func (b *box) writeFile(ctx context.Context, in writeArgs) (string, error) {
	return use(ctx, b, in.Path, func(t *target) (string, error) {
		if t.isFolder() || strings.HasSuffix(in.Path, "/") {
			return "", errors.New("this names a folder; add a file name")
		}
		if !t.exists() {
			return b.change(ctx, t, nil, []byte(in.Content))
		}
		before, err := b.load(ctx, t)
		if errors.Is(err, errTooLarge) && b.BeforeWrite == nil {
			err = nil // nobody needs the old content, and its start shows its style
		}
		if err != nil {
			return "", err
		}
		after, err := inStyleOf(before, in.Content)
		if err != nil {
			return "", err
		}
		return b.change(ctx, t, before, after)
	})
}

var errTooLarge = errors.New("the file is too large to change with this tool")

// load reads a file that is about to be changed. With errTooLarge, it returns
// the file's start.
func (b *box) load(ctx context.Context, t *target) (content []byte, err error) {
	err = t.read(ctx, func(file *os.File) (err error) {
		if !t.writable() {
			return errReadOnly
		}
		if content, err = io.ReadAll(io.LimitReader(file, int64(b.MaxReadBytes))); err != nil {
			return err
		}
		if n, _ := file.Read(make([]byte, 1)); n > 0 {
			return fmt.Errorf("%w (over %d bytes); use a command, or write a new file", errTooLarge, b.MaxReadBytes)
		}
		return nil
	})
	return content, err
}

// writable asks what a rename would not: it needs no right to the file itself.
// The mode is checked as well because root can open anything.
func (t *target) writable() bool {
	if t.file.Mode().Perm()&0o222 == 0 {
		return false
	}
	file, err := t.dir.OpenFile(t.file.Name(), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return !errors.Is(err, fs.ErrPermission)
	}
	file.Close()
	return true
}

// change gives t its new content, if BeforeWrite agrees, and says what it did.
func (b *box) change(ctx context.Context, t *target, before, after []byte) (string, error) {
	c := Change{Path: t.path, Existed: t.exists(), Before: before, After: after, Mode: 0o644}
	verb := "Created"
	if c.Existed {
		if t.file.Size() == int64(len(after)) && bytes.Equal(before, after) {
			return "The file already has this content.", nil
		}
		verb, c.Mode = "Updated", t.file.Mode()
	}
	dir := t.dir.path
	for _, name := range t.rest[:len(t.rest)-1] {
		dir = filepath.Join(dir, name)
		c.NewDirs = append(c.NewDirs, dir)
	}
	if b.BeforeWrite != nil {
		if err := b.BeforeWrite(ctx, c); err != nil {
			return "", fmt.Errorf("not written: %w", err)
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if err := t.replace(after, c.Mode); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s the file (%s).", verb, plural.Of(len(after), "byte")), nil
}

// inStyleOf gives text the byte-order mark, the line ends and the form of Unicode
// of an old file. A legacy encoding, which is mostly a guess, gives way to UTF-8.
func inStyleOf(old []byte, text string) ([]byte, error) {
	if !document.IsText(old) {
		return []byte(text), nil
	}
	encoding := document.EncodingOf(old)
	oldText := encoding.Decode(old)
	if strings.HasPrefix(oldText, bom) {
		text = bom + strings.TrimPrefix(text, bom)
	}
	if usesCRLF(oldText) {
		text = toCRLF(text)
	}
	if !encoding.IsUnicode() {
		return []byte(text), nil
	}
	return encoding.Encode(text)
}

// usesCRLF reports whether most lines of text end in CRLF.
func usesCRLF(text string) bool { return 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") }

func toLF(text string) string   { return strings.ReplaceAll(text, "\r\n", "\n") }
func toCRLF(text string) string { return strings.ReplaceAll(toLF(text), "\n", "\r\n") }
