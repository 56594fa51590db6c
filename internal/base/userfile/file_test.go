package userfile_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
)

func read(t *testing.T, content string) (string, error) {
	t.Helper()
	return userfile.Read(testkit.WriteFile(t, filepath.Join(t.TempDir(), "f"), content))
}

func TestEncodingsAndLineEndsReadAlike(t *testing.T) {
	for _, content := range []string{
		"é\nb", "\uFEFFé\r\nb", "é\rb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b",
	} {
		testkit.Equal(t, testkit.Must(read(t, content)), "é\nb")
	}
}

func TestWhatIsNotTextIsRefusedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"a\r\ncaf\xe9":                          "f:2: this is not UTF-8", // Windows-1252
		"a\x00b\x00":                            "f:1: this is not UTF-8", // UTF-16 with no mark
		"\xff\xfe\x00\x00a\x00\x00\x00":         "f:1: this is not UTF-8", // UTF-32
		strings.Repeat("a", userfile.MaxSize+1): "f:1: the file is larger than 4 MB",
	} {
		_, err := read(t, content)
		testkit.Fails(t, err, want)
	}
}

func TestOnlyAnOptionalFileMayBeMissing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "none")
	testkit.Equal(t, testkit.Must(userfile.Read(path)), "")
	if _, err := userfile.ReadExisting(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	testkit.Equal(t, testkit.Must(userfile.Read(os.DevNull)), "")
}

func TestAFaultInJSONHasItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\": 1,\n}":                  "f:2: invalid character '}' looking for beginning of object key string; remove the comma",
		"{\n// why\n}":                   "JSON has no comments",
		"{\n“a”: 1}":                     "curly quotes",
		"{\"a\":\u00A01}":                "no-break",
		"\n[]":                           "f:2: expected an object, but found array",
		"{\"a\": {\"b\": 1},\n\"a\": 2}": `f:2: the key "a" is there twice`,
		`{"a": 1, "\u0061": 2}`:          `f:1: the key "a" is there twice`,
		strings.Repeat("[", 1<<20):       "exceeded max depth",
	} {
		testkit.Fails(t, userfile.DecodeJSON("f", text, new(map[string]any)), want)
	}
	testkit.Check(t, userfile.DecodeJSON("f", `{"a": {"a": "\"a\": {"}, "b": [{"a": 1}, {"a": "\\"}]}`, new(any)))
}

func FuzzUTF16ReadsAsItsText(f *testing.F) {
	f.Add("é\r\n👩‍💻")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		little, big := []byte{0xFF, 0xFE}, []byte{0xFE, 0xFF}
		for _, unit := range utf16.Encode([]rune(text)) {
			little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
		}
		testkit.Equal(t, userfile.Decode(little), text)
		testkit.Equal(t, userfile.Decode(big), text)
	})
}

func FuzzJSONIsReadOrHasALine(f *testing.F) {
	for _, seed := range []string{`{"a": [1, {"a": "}\":"}], "a": 2}`, "[1,\n]", `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		if err := userfile.DecodeJSON("f", text, &value); err != nil {
			if fault, ok := errors.AsType[*userfile.Error](err); !ok || fault.Line < 1 || fault.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("got %v", err)
			}
			return
		}
		testkit.Check(t, userfile.DecodeJSON("f", string(testkit.Must(json.Marshal(value))), new(any)))
	})
}
