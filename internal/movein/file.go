package movein

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/memory"
)

// openRegular would rather fail than wait on a pipe.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	} else if !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	return f, info, err
}

func readFile(path string) (content []byte, modified time.Time, err error) {
	f, info, err := openRegular(path)
	if err != nil {
		return nil, modified, err
	}
	defer f.Close()
	content, err = io.ReadAll(f)
	return content, info.ModTime(), err
}

func copyFile(from, to string) error {
	content, modified, err := readFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := userfile.Write(to, content); err != nil {
		return err
	}
	return os.Chtimes(to, modified, modified)
}

// carryFile copies a file, but never over another. It says whether the copy
// has been made, now or earlier. To is the real place, also in a dry run.
func (m *move) carryFile(ctx context.Context, item, from, to string) (taken bool, err error) {
	content, _, err := readFile(from)
	if err != nil {
		m.leave(item, err)
		return false, nil
	}
	taken = true
	err = m.carry(ctx, item, content, func() (added bool, err error) {
		switch own, _, unread := readFile(to); {
		case errors.Is(unread, fs.ErrNotExist):
			if added = true; !m.DryRun {
				err = copyFile(from, to)
			}
		case unread != nil:
			err = unread
		case !bytes.Equal(own, content):
			err = errOwn
		}
		taken = err == nil
		return added, err
	})
	return taken, err
}

// A line is one record of a JSON Lines file.
type line struct {
	place string // FILE:LINE
	id    string // tells it from every other line, even an equal one, wherever it moves in the file
	text  []byte
}

// lines yields the lines of a file in the old folder that decode into a T, and leaves out the others.
func lines[T any](m *move, name string) iter.Seq2[line, T] {
	return func(yield func(line, T) bool) {
		f, _, err := openRegular(m.old.Path(name))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				m.leave(name, err)
			}
			return
		}
		defer f.Close()
		seen, reader := map[string]int{}, bufio.NewReader(f)
		for number := 1; err == nil; number++ {
			var text []byte
			text, err = reader.ReadBytes('\n')
			if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))); len(text) == 0 {
				continue
			}
			sum := digest(text)
			seen[sum]++
			l := line{fmt.Sprintf("%s:%d", name, number), fmt.Sprint(sum, seen[sum]), text}
			var value T
			if err := decode(text, &value); err != nil {
				m.leave(l.place, err)
			} else if !yield(l, value) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			m.leave(name, err)
		}
	}
}

// stringOrConstant matches whole strings, so that the words in them are passed over.
var stringOrConstant = lazy.Regexp(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// finite puts null for the numbers that Python writes, and JSON lacks.
func finite(text []byte) []byte {
	if json.Valid(text) {
		return text
	}
	return stringOrConstant().ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// decode is [json.Unmarshal] with errors that name no Go type.
func decode(text []byte, into any) error {
	err := json.Unmarshal(finite(text), into)
	if fault, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("it is damaged: %s is a JSON %s", strings.TrimSpace("the value "+fault.Field), fault.Value)
	} else if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

// A localTime is a timestamp as ai-assist writes it, with no offset. Null is the zero time.
type localTime struct{ time.Time }

func (t *localTime) UnmarshalJSON(data []byte) (err error) {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	t.Time, err = memory.ParseTime(text)
	return err
}

var errNoTime = errors.New("it has no timestamp")

// clean returns text without secrets, and without the bytes that PostgreSQL refuses.
func (m *move) clean(text string) string {
	return m.home.Secrets.Mask(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", ""))
}
