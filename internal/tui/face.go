package tui

import (
	"context"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

// replayed is how many messages of a session are shown on entering it.
const replayed = 40

// A face is the [chat.Face] that passes everything to the model.
type face struct {
	*Screen
	ctx context.Context
}

func (f face) Begin(session.Run)         { f.mail.post((*model).refreshStatus) }
func (f face) Show(event steward.Event)  { f.mail.post(func(m *model) { m.show(event) }) }
func (f face) Step(p assistant.Progress) { f.mail.post(func(m *model) { m.step(p) }) }
func (f face) Note(text string)          { f.mail.post(func(m *model) { m.note(text) }) }
func (f face) Print(text string)         { f.mail.post(func(m *model) { m.output(text) }) }
func (f face) Markdown(text string)      { f.mail.post(func(m *model) { m.markdown(text) }) }

func (f face) Switch(session string) {
	messages, err := f.Chat.Transcript(f.ctx, replayed)
	f.mail.post(func(m *model) {
		m.enter(session, messages)
		m.fail(err)
	})
}

func (f face) Prompter() session.Prompter {
	return func(ctx context.Context, asked access.Question) (access.Answer, error) {
		q := newQuestion(asked)
		f.mail.post(func(m *model) { m.ask(q) })
		select {
		case r := <-q.settled:
			return r.answer, r.err
		case <-ctx.Done():
			f.mail.post(func(m *model) { m.withdraw(q) })
			return access.Answer{}, context.Cause(ctx)
		}
	}
}
