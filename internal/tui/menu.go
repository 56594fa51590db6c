package tui

import (
	"strings"

	"github.com/steward/steward/internal/chat"
)

// A menu offers completions. As in a shell, the selected one is already in the
// editor, so Enter never sends anything but what is shown there.
type menu struct {
	items    []chat.Completion
	line     string // what they complete
	selected int    // from 1, or 0 for none
}

// complete looks up what could come before the cursor. Unless Tab asks for it,
// that is only done for a command or a mention of a file.
func (m *model) complete(tab bool) {
	line := m.draft.before()
	word := line[strings.LastIndexAny(line, " \t\n")+1:]
	if !tab && !strings.HasPrefix(word, "@") && (!strings.HasPrefix(line, "/") || strings.Contains(line, "\n")) {
		m.menu = menu{}
		return
	}
	m.menu.selected = 0
	m.spawn(func() {
		items := m.Chat.Complete(m.ctx, line)
		m.mail.post(func(m *model) {
			if line != m.draft.before() || m.menu.selected > 0 {
				return
			}
			if m.menu = (menu{items: items, line: line}); tab && len(items) > 0 {
				m.tab(1)
			}
		})
	})
}

// tab selects the next completion, or the one before if by is negative.
func (m *model) tab(by int) {
	n := len(m.menu.items)
	if n == 0 || m.menu.selected == 0 && m.menu.line != m.draft.before() {
		m.complete(true)
		return
	}
	if m.menu.selected += by; m.menu.selected > n {
		m.menu.selected = 1
	} else if m.menu.selected < 1 {
		m.menu.selected = n
	}
	m.draft.cut(0)
	m.draft.insert(m.clean(m.menu.items[m.menu.selected-1].Line))
	if n == 1 {
		m.menu = menu{}
		m.complete(false)
	}
}
