package terminal

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/steward/steward/internal/base/testkit"
)

const sample = "# Title\n\nSome **bold**, `co*de`, a \\* and [a link](https://example.com) &amp; <b>tags</b>.\n\n" +
	"1. one\n\n1. two\n   - nested\n\n> quoted\n\n```go\nif a {\n\n```go\n}\n```\n\n| 名前 | n |\n|---|---|\n| x | 100 |\n\nThe end."

func TestMarkdown(t *testing.T) {
	testkit.Equal(t, ansi.Strip(Markdown(sample, 40)), strings.Join([]string{
		"# Title", "", "Some bold, co*de, a * and a link", "(https://example.com) & <b>tags</b>.", "",
		"1. one", "", "2. two", "   ", "   • nested", "", "│ quoted", "", "╭── go", "if a {", "", "```go", "}", "╰──", "",
		"名前  n", "x     100", "", "The end.",
	}, "\n"))
	testkit.Equal(t, ansi.Strip(Markdown("| a | b |\n|-|-|\n| some long words here | and more of them |", 24)),
		"a: some long words here\nb: and more of them")
}

var ownSequence = regexp.MustCompile("\x1b\\[(1|2|3|9|22|23|29|3[1-6]|39|1;34|22;39)m")

func FuzzMarkdownObeysNothing(f *testing.F) {
	for _, seed := range []string{sample, "\x1b[2J\r\x9b\u009b\u202e", "&#27;[8m &#x9b; `&#27;`", "[a](&#27;]0;x&#7;) <\x1b>", "```\n\x1b]52;c;\a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if rendered := ownSequence.ReplaceAllString(Markdown(source, 30), ""); strings.ContainsFunc(rendered, unsafe) {
			t.Errorf("%q gave %q", source, rendered)
		}
	})
}

func FuzzAFlowObeysNothingHoweverItIsCut(f *testing.F) {
	f.Add("So:\r\n```go\r\n/* a\x1b\r\n */\n```\n\n1. é\n\n   ~~~\n\n| a |\n|-|\n\u009b", uint8(2))
	f.Fuzz(func(t *testing.T, source string, size uint8) {
		var flow Flow
		var lines []string
		for piece := range slices.Chunk([]byte(source), 1+int(size)) {
			lines = append(lines, flow.Add(string(piece), 30)...)
		}
		shown := strings.Join(slices.Concat(lines, flow.Tail(30, 5), flow.Flush(30)), "\n")
		if strings.ContainsFunc(ownSequence.ReplaceAllString(shown, ""), unsafe) {
			t.Errorf("%q gave %q", source, shown)
		}
	})
}

func TestSafeJSON(t *testing.T) {
	testkit.Equal(t, SafeJSON("\"é\u009b\"\n"), `"é\u009b"`+"\n")
}

// A fakeScreen obeys the one movement that a Stream makes.
type fakeScreen struct {
	t      *testing.T
	height int
	rows   []string
}

var erase = regexp.MustCompile("^\x1b\\[(\\d*)A\r\x1b\\[J")

func (s *fakeScreen) Write(frame []byte) (int, error) {
	text := string(frame)
	if match := erase.FindStringSubmatch(text); match != nil {
		up, _ := strconv.Atoi(match[1])
		if up >= s.height {
			s.t.Errorf("moved up %d rows on a screen of %d", up, s.height)
		}
		s.rows = s.rows[:len(s.rows)-max(up, 1)]
	}
	for line := range strings.Lines(ansi.Strip(text)) {
		if line != "\r" {
			s.rows = append(s.rows, strings.Trim(line, "\r\n"))
		}
	}
	return len(frame), nil
}

func TestAStreamEndsUpAsTheWholeWouldBeRendered(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		screen := &fakeScreen{t: t, height: 5}
		stream := &Stream{out: screen, size: func() (int, int) { return 40, screen.height }}
		stream.Add("a false *start*")
		testkit.Equal(t, screen.rows, []string{"a false start"})
		stream.Drop()
		for rest := []rune(sample); len(rest) > 0; {
			n := min(len(rest), 1+r.IntN(12))
			stream.Add(string(rest[:n]))
			rest = rest[n:]
		}
		stream.Flush()
		testkit.Equal(t, strings.Join(screen.rows, "\n"), ansi.Strip(Markdown(sample, 39)))
	}
}

func TestAFlowHandsOutCodeByTheLine(t *testing.T) {
	var flow Flow
	plain := func(lines []string) string { return ansi.Strip(strings.Join(lines, "|")) }
	testkit.Equal(t, plain(flow.Add("So:\r\n```go\r\n/* a\x1b\r\nfunc", 40)), "So:||╭── go|/* a\ufffd")
	testkit.Equal(t, flow.Tail(40, 5), []string{Dim.Of("func")})
	testkit.Equal(t, plain(flow.Add(" */\n    ```\nfunc", 40)), "func */|    ```")
	testkit.Equal(t, plain(flow.Flush(40)), "func|╰──")
	testkit.Equal(t, plain(flow.Add("1. a\n\n   ```\n\nb\n   ```\n", 40)), "")
}

func TestTheTailOfALongBlockIsBounded(t *testing.T) {
	var flow Flow
	flow.Add(strings.Repeat("名", 50_000)+"end", 40)
	tail := flow.Tail(40, 1000)
	if len(tail) > 2*previewed/40 || !strings.HasSuffix(strings.Join(tail, ""), "名end") || strings.Contains(tail[0], "\ufffd") {
		t.Errorf("the tail is %q", tail)
	}
}
