package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxSize is the largest settings file that is read.
const MaxSize = 4 << 20

// An Error is a fault in a file's content, which its owner must correct.
type Error struct {
	Path string
	Line int
	Err  error
}

// Errorf returns an [*Error].
func Errorf(path string, line int, format string, args ...any) error {
	return &Error{Path: path, Line: line, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Read returns a settings file as UTF-8 with no byte-order mark and "\n" line
// ends. Every such file is optional, so one that is missing is empty.
func Read(path string) (string, error) {
	text, err := ReadExisting(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// ReadExisting is [Read] for a file that must be there.
func ReadExisting(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() { // opening a pipe would wait for ever
		// A link to the null device is the usual way to blank a file.
		if null, err := os.Stat(os.DevNull); err != nil || !os.SameFile(info, null) {
			return "", fmt.Errorf("%s is not a regular file", path)
		}
	}
	return ReadArgument(path)
}

// ReadArgument is [ReadExisting] for a file named on the command line, which
// may be a pipe, as in "--vars <(jq …)".
func ReadArgument(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxSize {
		return "", Errorf(path, 1, "the file is larger than %d MB", MaxSize>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(Decode(data))
	for i, line := range strings.Split(text, "\n") {
		if err := CheckText(line); err != nil {
			return "", &Error{Path: path, Line: i + 1, Err: err}
		}
	}
	return text, nil
}

// CheckText refuses what is in another encoding than UTF-8. That is not
// guessed at, since a wrong guess would spoil a password or a path unnoticed.
func CheckText(line string) error {
	if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
		return errors.New("this is not UTF-8 text; save the file as UTF-8")
	}
	return nil
}

// Unseen names a character in a faulty line that looks like a plain space or
// quote but is none. The result ends a message, and is "" if there is no such character.
func Unseen(text string, line int) string {
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) {
		return ""
	}
	switch faulty := lines[line-1]; {
	case strings.ContainsAny(faulty, "\u00A0\u202F\u3000"):
		return "; the line has a no-break or wide space, so type its spaces again"
	case strings.ContainsAny(faulty, "\u200B\uFEFF"):
		return "; the line has an invisible character, so type it again"
	case strings.ContainsAny(faulty, "“”"):
		return "; the line has curly quotes, so use straight ones"
	}
	return ""
}

// Decode removes a byte-order mark, and converts the UTF-16 that one announces.
func Decode(data []byte) string {
	high := 0
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		high = 1
	case !bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return strings.TrimPrefix(string(data), "\uFEFF")
	}
	units := make([]uint16, 0, len(data)/2)
	for i := 2; i+1 < len(data); i += 2 {
		units = append(units, uint16(data[i+high])<<8|uint16(data[i+1-high]))
	}
	return string(utf16.Decode(units))
}

// SameVersion says whether two looks at a file found it unchanged. Nil stands for no file.
func SameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
