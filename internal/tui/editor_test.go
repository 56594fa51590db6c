package tui

import (
	"flag"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/steward/steward/internal/base/testkit"
)

// Properties get the same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

// key makes the press of a name such as "ctrl+a", "left" or "x".
func key(name string) (k tea.KeyPressMsg) {
	for prefix, mod := range map[string]tea.KeyMod{"ctrl+": tea.ModCtrl, "alt+": tea.ModAlt} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			name, k.Mod = rest, mod
		}
	}
	k.Code = map[string]rune{
		"left": tea.KeyLeft, "right": tea.KeyRight, "up": tea.KeyUp, "down": tea.KeyDown,
		"backspace": tea.KeyBackspace, "enter": tea.KeyEnter, "tab": tea.KeyTab, "esc": tea.KeyEscape,
	}[name]
	if k.Code == 0 {
		if k.Code = []rune(name)[0]; k.Mod == 0 {
			k.Text = name
		}
	}
	return k
}

func TestEditing(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"a👨‍👩‍👧é", "left backspace", "a|é"},
		{"ab\ncd", "ctrl+a backspace", "ab|cd"},
		{"go to a/b ", "ctrl+w", "go to |"},
		{"go to a/b", "alt+backspace alt+b ctrl+y", "go to b|a/"},
		{"ab\ncd", "ctrl+u ctrl+u", "ab|"},
		{"ab cd", "ctrl+a alt+f ctrl+k alt+enter x", "ab\nx|"},
		{"", "backspace left right ctrl+d ctrl+k ctrl+w", "|"},
	} {
		var e editor
		e.set(c.text)
		for name := range strings.FieldsSeq(c.keys) {
			e.press(key(name))
		}
		testkit.Equal(t, e.before()+"|"+e.after(), c.want)
	}
}

func TestTheCursorKeepsItsColumnAcrossWrappedRows(t *testing.T) {
	var e editor
	e.paste("日本語 words go\r\nx\x1b")
	rows, _, _ := e.view(10, 5)
	testkit.Equal(t, rows, []string{"日本語 ", "words go", "x\ufffd"})
	testkit.Equal(t, []bool{e.climb(1, 10), e.climb(-1, 10), e.climb(-1, 10), e.climb(-1, 10)}, []bool{false, true, true, false})
	testkit.Equal(t, e.before(), "日")
}

func TestLayoutLosesNothingAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var e editor
		e.set(rapid.StringOf(rapid.SampledFrom([]rune("ab 日\n\t"))).Draw(t, "text"))
		width := rapid.IntRange(4, 12).Draw(t, "width")
		e.climb(-rapid.IntRange(0, 3).Draw(t, "up"), width)
		rows, x, y := e.view(width, len(e.text)+1)
		if want := strings.NewReplacer("\n", "", "\t", "    ").Replace(e.text); strings.Join(rows, "") != want || x > ansi.StringWidth(rows[y]) {
			t.Fatalf("got %q, with the cursor at %d,%d", rows, x, y)
		}
		for _, row := range rows {
			if ansi.StringWidth(row) > width {
				t.Fatalf("%q is too wide", row)
			}
		}
	})
}
