package tui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/terminal"
)

// A model is all that is on the screen. Only the program's goroutine touches it.
type model struct {
	*Screen
	ctx  context.Context
	face face

	width, height int
	page          page
	status        chat.Status
	statusAsked   int // so that a slow answer cannot replace a newer one

	draft   editor
	history *history
	search  *search // nil unless Ctrl-R was pressed
	menu    menu
	typed   time.Time // the last key, unless it sent a message
	warned  time.Time // that another Ctrl-C leaves

	turn      *turn // nil when idle
	queue     []string
	questions []*question // the first is on the screen

	stopAttending    context.CancelFunc
	leaving, closing bool
	suspended, done  bool
	crash            error
}

// A turn is one message or command that is being seen to.
type turn struct {
	cancel  context.CancelFunc
	began   time.Time
	doing   string
	stopped bool
	cards   []card
}

// printed says that the last batch of lines is on the terminal.
type printed struct{}

func newModel(ctx context.Context, s *Screen, h *history) *model {
	m := &model{Screen: s, ctx: ctx, face: face{s, ctx}, history: h, stopAttending: func() {}}
	m.width, m.height = terminal.Size(s.Out)
	return m
}

func (m *model) Init() tea.Cmd {
	// Both are read before the first frame, so nothing can come between them.
	status, badStatus := m.Chat.Status(m.ctx)
	messages, err := m.Chat.Transcript(m.ctx, replayed)
	m.status = status
	m.welcome()
	if len(messages) > 0 {
		m.enter(status.Session, messages)
	}
	m.fail(errors.Join(badStatus, err))
	m.mail.post(func(m *model) {
		if m.First != "" {
			m.send(m.First)
		}
	})
	return m.collect
}

// attend is put off until the prompt is there, since it starts the MCP servers.
func (m *model) attend() {
	ctx, stop := context.WithCancel(m.ctx)
	m.stopAttending = stop
	m.spawn(func() { m.Chat.Attend(ctx, func(news chat.News) { m.mail.post(func(m *model) { m.tell(news) }) }) })
}

func (m *model) collect() tea.Msg { return m.mail.collect(m.ctx) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case []change:
		for _, change := range msg {
			change(m)
		}
		if m.ctx.Err() != nil {
			m.quit()
		} else {
			cmd = m.collect
		}
	case printed:
		m.page.printing = false
		if m.page.batches++; m.page.batches == 1 && !m.leaving {
			m.attend()
		}
	case tea.ResumeMsg:
		m.suspended = false
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	}
	return m, tea.Batch(cmd, m.print())
}

// print sends one batch of lines at a time, since commands run in any order.
func (m *model) print() tea.Cmd {
	switch {
	case m.page.printing:
	case len(m.page.lines) > 0:
		m.page.printing = true
		return tea.Sequence(tea.Println(m.page.take()), func() tea.Msg { return printed{} })
	case m.done:
		return tea.Quit
	}
	return nil
}

// submit sends the draft, or queues it behind the turn.
func (m *model) submit() {
	typed, text := m.draft.text, strings.TrimSpace(m.draft.text)
	if text == "" || m.leaving {
		return
	}
	m.draft, m.menu = editor{}, menu{}
	if m.history.add(typed) {
		m.spawn(func() {
			if err := m.history.save(context.WithoutCancel(m.ctx), typed); err != nil {
				m.face.Note("the history was not saved: " + err.Error())
			}
		})
	}
	if m.turn != nil {
		m.queue = append(m.queue, text)
		return
	}
	m.typed = time.Time{}
	m.send(text)
}

func (m *model) send(text string) {
	m.echo(text)
	m.begin("Working", func(ctx context.Context) error { return m.Chat.Send(ctx, chat.Input{Text: text}, m.face) })
}

func (m *model) begin(doing string, work func(context.Context) error) {
	ctx, cancel := context.WithCancel(m.ctx)
	t := &turn{cancel: cancel, began: time.Now(), doing: doing}
	m.turn = t
	m.animate(t)
	m.spawn(func() {
		defer cancel()
		err := work(ctx)
		m.mail.post(func(m *model) { m.end(err) })
	})
}

// animate has frames drawn while a turn lasts. An idle chat draws none.
func (m *model) animate(t *turn) {
	if m.turn == t {
		m.mail.after(100*time.Millisecond, func(m *model) { m.animate(t) })
	}
}

func (m *model) end(err error) {
	t := m.turn
	m.flush()
	for _, c := range t.cards {
		m.page.add(item, c.line(terminal.Dim.Of("○"), "not finished", m.room()))
	}
	m.turn = nil
	switch {
	case errors.Is(err, chat.ErrExit):
		m.leaving = true
	case m.ctx.Err() != nil:
	case t.stopped && errors.Is(err, context.Canceled):
		m.note("Cancelled.")
	default:
		m.fail(err)
	}
	switch {
	case m.closing, m.done:
		m.quit()
	case m.leaving:
		m.leave()
	case len(m.queue) > 0:
		next := m.queue[0]
		m.queue = m.queue[1:]
		m.send(next)
	}
	m.refreshStatus()
}

// stop cancels the turn. What was queued behind it goes back to the editor,
// since it was written for a turn that would finish.
func (m *model) stop() {
	m.turn.stopped, m.turn.doing = true, "Stopping"
	m.turn.cancel()
	if len(m.queue) > 0 {
		m.draft.set(strings.TrimSpace(strings.Join(slices.Concat(m.queue, []string{m.draft.text}), "\n")))
		m.queue = nil
	}
}

// leave closes the chat, once the turn has stopped.
func (m *model) leave() {
	m.leaving = true
	if m.turn != nil {
		m.stop()
		return
	}
	m.closing = true
	m.stopAttending()
	m.begin("Leaving", func(ctx context.Context) error { return m.Chat.Close(ctx, m.face) })
}

func (m *model) quit() {
	m.flush()
	m.done = true
}

func (m *model) refreshStatus() {
	if m.leaving || m.done {
		return
	}
	m.statusAsked++
	asked := m.statusAsked
	m.spawn(func() {
		status, err := m.Chat.Status(m.ctx)
		m.mail.post(func(m *model) {
			switch {
			case asked != m.statusAsked || m.leaving || m.done:
			case err != nil:
				m.note("the status line is out of date: " + err.Error())
			default:
				m.status = status
			}
		})
	})
}
