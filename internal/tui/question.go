package tui

import (
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
)

// A question takes the keyboard only once it has been quiet, so that what was
// typed ahead, or is still being typed, stays part of the user's next message.
const (
	quiet        = 300 * time.Millisecond
	quietInDraft = 1500 * time.Millisecond
)

// listed is how many rows a list has. Typing narrows down longer choices.
const listed = 8

// A question is one that a run or a command waits for.
type question struct {
	access.Question
	settled chan settlement

	shown    time.Time
	open     bool // it has the keyboard
	typed    editor
	options  []option
	selected int
}

type settlement struct {
	answer access.Answer
	err    error
}

// An option is a row that Enter can take. Typing its key or word selects it.
type option struct {
	key, word, label string
	answer           access.Answer
}

func newQuestion(asked access.Question) *question {
	q := &question{Question: asked, settled: make(chan settlement, 1)}
	q.edit(func(*editor) {})
	return q
}

func (q *question) approval() bool { return q.Kind == access.KindApproval }

// edit changes what is typed, and selects what that means. Text that names no
// option becomes one: an answer in the user's own words, or a reason to deny.
func (q *question) edit(change func(*editor)) {
	change(&q.typed)
	text := strings.TrimSpace(q.typed.text)
	q.options, q.selected = q.offered(), 0
	own := option{label: "Answer: " + text, answer: access.Answer{Text: text}}
	if q.approval() {
		q.selected = len(q.options) - 1
		own = option{label: "No, and tell it: " + text, answer: access.Answer{Denied: true, Text: text}}
	}
	named := slices.IndexFunc(q.options, func(o option) bool { return strings.EqualFold(text, o.key) || strings.EqualFold(text, o.word) })
	switch {
	case text == "":
	case named >= 0:
		q.selected = named
	case len(q.options) > listed:
		q.options = append(slices.DeleteFunc(q.options, func(o option) bool {
			return !strings.Contains(strings.ToLower(o.label), strings.ToLower(text))
		}), own)
	case len(q.options) > 0:
		q.options, q.selected = append(q.options, own), len(q.options)
	default:
		q.options = []option{own}
	}
}

func (q *question) offered() (options []option) {
	if !q.approval() {
		for i, choice := range q.Choices {
			options = append(options, option{strconv.Itoa(i + 1), choice, choice, access.Answer{Text: choice}})
		}
		return options
	}
	options = append(options, option{"y", "yes", "Yes", access.Answer{}})
	if q.Always != "" {
		options = append(options, option{"a", "always", "Always", access.Answer{Always: true}})
	}
	return append(options, option{"n", "no", "No", access.Answer{Denied: true}})
}

// question returns the one that has the keyboard, if any.
func (m *model) question() *question {
	if len(m.questions) > 0 && m.questions[0].open {
		return m.questions[0]
	}
	return nil
}

func (m *model) ask(q *question) {
	if m.questions = append(m.questions, q); len(m.questions) == 1 {
		m.pose(q)
	}
}

// pose prints a question, where all of it can be scrolled back to.
func (m *model) pose(q *question) {
	m.flush()
	q.shown = time.Now()
	if q.approval() {
		m.page.add(block, m.approvalText(q))
	} else {
		m.page.add(block, terminal.Hang(terminal.Magenta.Of("? "), "  ", terminal.Markdown(m.Home.Secrets.Mask(q.Text), m.room()-2)))
	}
	m.openWhenQuiet(q)
}

func (m *model) approvalText(q *question) string {
	text := q.Text
	if q.Always != "" {
		text += "\n“Always” also allows, from now on, " + q.Always + "."
	}
	first, rest, more := strings.Cut(m.clean(text), "\n")
	if text = terminal.Bold.Of(verbatim(first, m.room()-2)); more {
		text += "\n" + verbatim(rest, m.room()-2)
	}
	bar := terminal.Yellow.Of("┃ ")
	return terminal.Hang(bar, bar, text)
}

// verbatim wraps clean text and colours any diff in it, but leaves out no character.
func verbatim(text string, width int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		var style terminal.Style
		switch {
		case strings.HasPrefix(line, "+"):
			style = terminal.Green
		case strings.HasPrefix(line, "-"):
			style = terminal.Red
		case strings.HasPrefix(line, "@@"):
			style = terminal.Cyan
		}
		rows, _, _ := (&editor{text: line}).view(width, len(line)+1)
		lines[i] = style.Of(strings.Join(rows, "\n"))
	}
	return strings.Join(lines, "\n")
}

func (m *model) openWhenQuiet(q *question) {
	if len(m.questions) == 0 || m.questions[0] != q {
		return
	}
	wait := quiet - time.Since(m.typed)
	if m.draft.text != "" || m.search != nil {
		wait = quietInDraft - time.Since(m.typed)
	}
	if q.approval() { // keys may be on their way from a distant terminal
		wait = max(wait, quiet-time.Since(q.shown))
	}
	if wait > 0 {
		m.mail.after(min(wait, quiet), func(m *model) { m.openWhenQuiet(q) })
		return
	}
	q.open = true
}

func (m *model) pressInQuestion(key tea.KeyPressMsg) {
	q := m.question()
	switch name, n := key.String(), len(q.options); {
	case name == "esc" && m.turn != nil:
		m.stop()
		m.withdraw(q)
	case name == "ctrl+d" && q.typed.text == "":
		m.settle(q, settlement{err: session.ErrWaiting})
	case n > 0 && (name == "up" || name == "ctrl+p" || name == "shift+tab"):
		q.selected = (q.selected + n - 1) % n
	case n > 0 && (name == "down" || name == "ctrl+n" || name == "tab"):
		q.selected = (q.selected + 1) % n
	case n > 0 && name == "enter":
		chosen := q.options[q.selected]
		m.page.add(item, m.marked(terminal.Cyan.Of("↳"), terminal.Style{}, m.clean(strings.TrimPrefix(chosen.label, "Answer: "))))
		m.settle(q, settlement{answer: chosen.answer})
	default:
		q.edit(func(e *editor) { e.press(key) })
	}
}

func (m *model) settle(q *question, s settlement) {
	q.settled <- s
	if m.turn != nil {
		for i, c := range m.turn.cards {
			if c.id == q.CallID { // its time is the tool's, and not the user's
				m.turn.cards[i].began = c.began.Add(time.Since(q.shown))
			}
		}
	}
	m.typed = time.Now() // a key that is held down must not answer the next one too
	m.withdraw(q)
}

func (m *model) withdraw(q *question) {
	i := slices.Index(m.questions, q)
	if i < 0 {
		return
	}
	switch m.questions = slices.Delete(m.questions, i, i+1); {
	case len(m.questions) == 0:
		m.flush()
	case i == 0 && (m.turn == nil || !m.turn.stopped):
		m.pose(m.questions[0])
	}
}
