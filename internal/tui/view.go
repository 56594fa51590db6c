package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/steward/steward/internal/terminal"
)

const (
	prompt     = "❯"
	editorRows = 10
	mostCards  = 6
)

// View draws what is not finished: the turn, and below it whatever has the keyboard.
//
// No row above the cursor is padded or ruled to the full width. A terminal that
// is made narrower would wrap such a row, and the next frame would miss a part.
func (m *model) View() tea.View {
	if m.done || m.suspended {
		return tea.View{}
	}
	input, x, y := m.inputRows()
	above := m.turnRows(m.height - len(input) - 2)
	rows := slices.Concat(above, []string{""}, input)
	y += len(above) + 1
	// On a tiny screen, keep the cursor's row.
	top := max(0, min(y, len(rows)-m.height))
	rows = rows[top:min(len(rows), top+m.height)]
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, m.room(), "…")
	}
	// After printing, Bubble Tea puts the cursor back only if the view has changed.
	view := tea.NewView(strings.Join(rows, "\n") + strings.Repeat(ansi.ResetStyle, m.page.batches%2))
	view.Cursor = tea.NewCursor(x, y-top)
	return view
}

// turnRows gives the reply's tail what the rest leaves of height.
func (m *model) turnRows(height int) (rows []string) {
	if m.turn == nil {
		return nil
	}
	now := time.Now()
	spinner := terminal.Magenta.Of(terminal.Spinner(now))
	if len(m.questions) == 0 {
		cards := m.turn.cards[:min(mostCards, len(m.turn.cards))]
		if len(cards) > 0 && m.page.apart(item) {
			rows = append(rows, "")
		}
		for _, c := range cards {
			rows = append(rows, c.line(spinner, "", m.room()))
		}
		if more := len(m.turn.cards) - len(cards); more > 0 {
			rows = append(rows, terminal.Dim.Of(fmt.Sprintf("  and %d more", more)))
		}
		key := "Esc stops"
		if m.closing {
			key = "Ctrl-C skips"
		}
		rows = append(rows, "", spinner+" "+m.turn.doing+terminal.Dim.Of(fmt.Sprintf(" · %v · %s", now.Sub(m.turn.began).Truncate(time.Second), key)))
	} else if m.question() == nil && m.draft.text != "" {
		rows = append(rows, "", terminal.Dim.Of("  You can answer when you pause."))
	}
	for _, text := range m.queue {
		rows = append(rows, terminal.Dim.Of("  queued: "+terminal.Line(m.clean(withoutSecrets(text)), m.room()-10)))
	}
	if m.page.reply == nil {
		return rows
	}
	tail := m.page.reply.Tail(m.room(), max(0, height-len(rows)-1))
	if len(tail) > 0 && m.page.apart(prose) {
		tail = slices.Insert(tail, 0, "")
	}
	return append(tail, rows...)
}

// inputRows returns the field that has the keyboard with what belongs to it, and the cursor's place there.
func (m *model) inputRows() (rows []string, x, y int) {
	var below []string
	var footer string
	switch q := m.question(); {
	case q != nil:
		return m.questionRows(q)
	case m.search != nil:
		rows, x, y = m.field(&m.search.query, "")
		rows, y = slices.Insert(rows, 0, title("Search the history")), y+1
		below = m.list(len(m.search.found), m.search.selected, func(i int) (string, string) { return m.search.found[i], "" })
		footer = hints("Enter takes it", "Ctrl-R for the next", "Esc closes")
	default:
		rows, x, y = m.field(&m.draft, m.placeholder())
		below = m.list(len(m.menu.items), m.menu.selected-1, func(i int) (string, string) { return m.menu.items[i].Label, m.menu.items[i].Summary })
		if footer = m.statusLine(); len(below) > 0 {
			footer = hints("Tab completes", "Esc closes")
		}
	}
	if time.Since(m.warned) < secondPress && !m.leaving {
		footer = "  Press Ctrl-C again to leave."
	}
	return slices.Concat(rows, []string{m.rule()}, below, []string{footer}), x, y
}

func (m *model) placeholder() string {
	switch {
	case m.leaving || len(m.questions) > 0:
		return ""
	case m.turn != nil:
		return "Type to queue a message"
	}
	return "Ask anything; / for commands, @ for files"
}

func (m *model) questionRows(q *question) (rows []string, x, y int) {
	placeholder := "Type your answer"
	switch offered := len(q.Choices); {
	case q.approval():
		placeholder = "Type its letter, or a reason to deny"
	case offered > listed:
		placeholder = "Choose, or type to narrow the list"
	case offered > 0:
		placeholder = "Choose, or type your own answer"
	}
	rows, x, y = m.field(&q.typed, placeholder)
	if rows = append(rows, m.rule()); q.approval() {
		rows, y = slices.Insert(rows, 0, title("Allow it?")), y+1
	}
	keys := []string{"Enter answers", "Esc cancels"}
	if q.approval() || len(q.Choices) > 0 {
		keys = slices.Insert(keys, 0, "↑↓ select")
		digits := len(fmt.Sprint(len(q.Choices)))
		rows = append(rows, m.list(len(q.options), q.selected, func(i int) (string, string) {
			return fmt.Sprintf("%*s  %s", digits, q.options[i].key, q.options[i].label), ""
		})...)
	}
	if q.CallID != "" {
		keys = append(keys, "Ctrl-D leaves it in the inbox")
	}
	return append(rows, hints(keys...)), x, y
}

func (m *model) editorWidth() int { return m.room() - 2 }

func (m *model) field(e *editor, placeholder string) (rows []string, x, y int) {
	rows, x, y = e.view(m.editorWidth(), max(1, min(editorRows, m.height/3)))
	if e.text == "" {
		rows[0] = terminal.Dim.Of(placeholder)
	}
	return strings.Split(terminal.Hang(terminal.Cyan.Of(prompt)+" ", "  ", strings.Join(rows, "\n")), "\n"), x + 2, y
}

func (m *model) rule() string { return terminal.Dim.Of(strings.Repeat("─", m.room())) }

func title(text string) string { return terminal.Magenta.Of("? ") + terminal.Bold.Of(text) }

func hints(hints ...string) string { return terminal.Dim.Of("  " + strings.Join(hints, " · ")) }

// list shows the rows around the selected one, of n.
func (m *model) list(n, selected int, entry func(i int) (label, summary string)) (rows []string) {
	size := min(n, listed, max(1, m.height-6))
	top := window(selected, n, size)
	var cells [][]string
	for i := top; i < top+size; i++ {
		label, summary := entry(i)
		label = strings.NewReplacer("\n", " ", "\t", " ").Replace(m.clean(label))
		if i == selected {
			label = terminal.Cyan.Of(terminal.Bold.Of("▸ " + label))
		} else {
			label = "  " + label
		}
		cells = append(cells, []string{label, terminal.Dim.Of(terminal.Line(summary, m.room()))})
	}
	if size > 0 {
		for row := range strings.SplitSeq(terminal.Columns(cells), "\n") {
			rows = append(rows, strings.TrimSuffix(row, "  "+terminal.Dim.Of("")))
		}
	}
	if size < n {
		rows = append(rows, terminal.Dim.Of(fmt.Sprintf("  %d–%d of %d", top+1, top+size, n)))
	}
	return rows
}

// statusLine has on its right what needs the user, and shortens its left to fit.
func (m *model) statusLine() string {
	s := m.status
	left := []string{terminal.Line(s.Model, m.room())}
	if s.Window > 0 {
		left = append(left, fmt.Sprintf("%d%% context", (100*s.Context+s.Window-1)/s.Window))
	}
	if s.CostUSD != nil {
		left = append(left, dollars(*s.CostUSD))
	}
	if s.Autonomy != "" && s.Autonomy != "standard" {
		left = append(left, s.Autonomy)
	}
	var right []string
	if s.Planning {
		right = append(right, terminal.Blue.Of("planning"))
	}
	if s.Outside {
		right = append(right, terminal.Dim.Of("outside content"))
	}
	if s.Background > 0 {
		right = append(right, terminal.Blue.Of(fmt.Sprint(s.Background, " in background")))
	}
	if s.Inbox > 0 {
		right = append(right, terminal.Magenta.Of(terminal.Bold.Of(fmt.Sprint(s.Inbox, " in /inbox"))))
	}
	alerts := strings.Join(right, terminal.Dim.Of(" · "))
	spare := m.room() - ansi.StringWidth(hints(left...)+alerts) - 2
	if spare < 0 { // the end of a model's name says most
		left[0] = ansi.TruncateLeft(left[0], 1-spare, "…")
	}
	facts := ansi.Truncate(hints(left...), max(0, m.room()-ansi.StringWidth(alerts)-2), "…")
	if alerts == "" {
		return facts
	}
	return facts + strings.Repeat(" ", max(0, m.room()-ansi.StringWidth(facts+alerts))) + alerts
}
