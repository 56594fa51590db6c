package tui

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sys/unix"
)

// secondPress is how soon another Ctrl-C must come to leave.
const secondPress = 2 * time.Second

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case name == "ctrl+z" && !underAShell():
		m.note("There is no shell to go back to.")
	case name == "ctrl+z":
		m.suspended = true
		return tea.Suspend
	case name == "ctrl+l":
		return tea.Sequence(tea.Raw("\x1b[H\x1b[2J"), tea.ClearScreen)
	case name == "ctrl+c":
		m.interrupt()
	case m.question() != nil:
		m.pressInQuestion(key)
	case m.search != nil:
		m.typed, m.warned = time.Now(), time.Time{}
		m.pressInSearch(key)
	default:
		m.typed, m.warned = time.Now(), time.Time{}
		if !m.pressInMenu(name) {
			m.pressInDraft(key)
		}
	}
	return nil
}

// underAShell says whether the process is a job that can be stopped. Started
// straight from ssh or tmux it is not, and would wait for ever to be resumed.
func underAShell() bool {
	leader, err := unix.Getsid(0)
	return err == nil && leader != unix.Getpgrp()
}

func (m *model) paste(text string) {
	if q := m.question(); q != nil {
		q.edit(func(e *editor) { e.paste(text) })
		return
	}
	m.typed = time.Now()
	if m.search != nil {
		m.search.query.paste(text)
		m.find()
		return
	}
	m.draft.paste(text)
	m.menu = menu{}
}

// interrupt ends the smallest thing that is going on. Twice in a row, it leaves.
func (m *model) interrupt() {
	switch {
	case m.leaving:
		m.quit()
	case time.Since(m.warned) < secondPress:
		m.leave()
	case m.search != nil:
		m.search = nil
	case m.turn != nil:
		m.stop()
	default:
		m.draft.set("")
		m.menu, m.history.back = menu{}, 0
	}
	m.warned = time.Now()
	m.mail.after(secondPress, func(*model) {}) // to take the warning off the screen
}

func (m *model) pressInMenu(key string) (taken bool) {
	switch {
	case key == "tab":
		m.tab(1)
	case len(m.menu.items) == 0:
		return false
	case key == "down", key == "ctrl+n":
		m.tab(1)
	case key == "up", key == "ctrl+p", key == "shift+tab":
		m.tab(-1)
	case key == "esc", key == "enter" && m.menu.selected > 0:
		m.menu = menu{}
	default:
		return false
	}
	return true
}

func (m *model) pressInDraft(key tea.KeyPressMsg) {
	switch name, empty := key.String(), m.draft.text == ""; {
	case name == "enter" && strings.HasSuffix(m.draft.before(), `\`):
		m.draft.cut(m.draft.previous())
		m.draft.insert("\n")
	case name == "enter":
		m.submit()
	case name == "esc":
		if m.turn != nil {
			m.stop()
		}
	case name == "ctrl+d" && empty:
		if !m.leaving {
			m.leave()
		}
	case name == "ctrl+r":
		m.search, m.menu = &search{}, menu{}
		m.find()
	case name == "up" && empty && len(m.queue) > 0:
		last := len(m.queue) - 1
		m.draft.set(m.queue[last])
		m.queue = m.queue[:last]
	case name == "up", name == "ctrl+p":
		m.climb(-1)
	case name == "down", name == "ctrl+n":
		m.climb(1)
	default:
		text := m.draft.text
		if m.draft.press(key); m.draft.text != text {
			m.complete(false)
		} else {
			m.menu = menu{}
		}
	}
}

func (m *model) climb(by int) {
	if !m.draft.climb(by, m.editorWidth()) {
		m.history.step(-by, &m.draft)
	}
}

func (m *model) pressInSearch(key tea.KeyPressMsg) {
	s := m.search
	switch key.String() {
	case "ctrl+r", "down", "ctrl+n":
		s.selected = max(0, min(s.selected+1, len(s.found)-1))
	case "up", "ctrl+p", "ctrl+s":
		s.selected = max(0, s.selected-1)
	case "enter", "tab":
		if len(s.found) > 0 {
			m.draft.set(s.found[s.selected])
		}
		m.search = nil
	case "esc", "ctrl+g":
		m.search = nil
	default:
		s.query.press(key)
		m.find()
	}
}

func (m *model) find() {
	m.search.found, m.search.selected = m.history.matching(m.search.query.text), 0
}
