package wire

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// parse returns each event as "name|data".
func parse(r io.Reader) (got []string, err error) {
	for ev, err := range events(r) {
		if err != nil {
			return got, err
		}
		got = append(got, ev.name+"|"+string(ev.data))
	}
	return got, nil
}

var streams = map[string]struct {
	in   string
	want []string
}{
	"comments are skipped":      {": waiting\n\n:\ndata: a\n: more\n\n", []string{"|a"}},
	"data spans lines":          {"data: a\ndata\ndata:  b\n\n", []string{"|a\n\n b"}},
	"a name lasts one event":    {"event: x\ndata:a\n\nevent: y\n\ndata: b\n\n", []string{"x|a", "|b"}},
	"every kind of line ending": {"data: a\r\ndata: b\r\n\r\ndata: c\r\rdata: d\n\r\n", []string{"|a\nb", "|c", "|d"}},
	"other fields are skipped":  {"id: 1\nretry: 5\ndatum: x\ndata: a\n\n", []string{"|a"}},
	"a byte order mark":         {"\uFEFFdata: a\n\n", []string{"|a"}},
	"no blank line at the end":  {"data: a\n\ndata: b", []string{"|a", "|b"}},
	"empty data is no event":    {"data:\n\n", nil},
}

func TestEvents(t *testing.T) {
	for name, tt := range streams {
		if got, err := parse(strings.NewReader(tt.in)); err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tt.want)
		}
	}
}

// Byte by byte, so that searching the line anew after each read would take minutes.
func TestLineMayBeFarLongerThan64KB(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	if got, err := parse(iotest.OneByteReader(strings.NewReader("data: " + long + "\n\n"))); err != nil || !slices.Equal(got, []string{"|" + long}) {
		t.Errorf("got %d events, %v", len(got), err)
	}
}

func TestEventCutByAnErrorIsDropped(t *testing.T) {
	got, err := parse(io.MultiReader(strings.NewReader("data: a\n\ndata: b"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !errors.Is(err, io.ErrUnexpectedEOF) || !slices.Equal(got, []string{"|a"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

// FuzzEvents checks that neither packet boundaries nor the kind of line ending matter.
func FuzzEvents(f *testing.F) {
	for _, tt := range streams {
		f.Add(tt.in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		want, err := parse(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(in)))
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range []io.Reader{strings.NewReader(in), iotest.OneByteReader(strings.NewReader(in))} {
			if got, err := parse(r); err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}
