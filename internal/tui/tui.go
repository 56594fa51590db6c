// Package tui is the chat in a terminal. It only draws and reads keys: what a
// message or a command does is decided by package chat.
//
// It runs inline. Whatever is finished is printed once, into the terminal's own
// scrollback, and only the rows below that are redrawn.
package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/terminal"
)

// A Chat is what the screen is a face of: a [chat.Chat].
type Chat interface {
	Send(ctx context.Context, input chat.Input, face chat.Face) error
	Complete(ctx context.Context, line string) []chat.Completion
	Status(ctx context.Context) (chat.Status, error)
	Transcript(ctx context.Context, last int) ([]steward.Message, error)
	Attend(ctx context.Context, tell func(chat.News))
	Close(ctx context.Context, face chat.Face) error
}

// A Screen is one chat on one terminal.
type Screen struct {
	Chat      Chat
	Home      *home.Home
	Workspace string
	First     string // is sent as if it had been typed
	In        io.Reader
	Out       io.Writer

	mail mailbox
	work sync.WaitGroup
}

// Run shows the chat until the user leaves or ctx ends. However it ends, the
// terminal is as it was, and the chat has been closed.
func (s *Screen) Run(ctx context.Context) error {
	history, err := loadHistory(s.Home)
	if err != nil {
		return err
	}
	working, stop := context.WithCancel(ctx)
	m := newModel(working, s, history)
	// The program is not given ctx, since it would stop without its last frame.
	defer context.AfterFunc(ctx, func() { s.mail.post((*model).quit) })()
	_, err = tea.NewProgram(m, tea.WithInput(s.In), tea.WithOutput(s.Out),
		tea.WithColorProfile(terminal.Profile()), tea.WithoutSignalHandler()).Run()
	stop()
	s.work.Wait()
	if !m.closing && m.crash == nil && !errors.Is(err, tea.ErrProgramPanic) {
		if failure := s.Chat.Close(working, m.face); !errors.Is(failure, working.Err()) {
			err = errors.Join(err, failure)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx) // after a hang-up, reading and writing fail too
	}
	return errors.Join(m.crash, err)
}

// Write shows a line of the log above the prompt, where stderr would have
// written across it. It may be called from any goroutine.
func (s *Screen) Write(line []byte) (int, error) {
	text := strings.TrimRight(string(line), "\n")
	s.mail.post(func(m *model) { m.note(text) })
	return len(line), nil
}

// spawn does slow work, which may post its result. A panic there ends the
// chat with an error, since a crash would leave the terminal raw.
func (s *Screen) spawn(work func()) {
	s.work.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				crash := fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
				s.mail.post(func(m *model) { m.crash = crash; m.quit() })
			}
		}()
		work()
	})
}

// A change is made to the model on the program's goroutine.
type change func(*model)

// A mailbox carries changes from any goroutine, in order. It loses none and
// never blocks, so a slow terminal does not hold up a run.
type mailbox struct {
	mu      sync.Mutex
	changes []change
	arrived chan struct{} // set while collect waits
}

func (b *mailbox) post(c change) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changes = append(b.changes, c); b.arrived != nil {
		close(b.arrived)
		b.arrived = nil
	}
}

// after posts a change later.
func (b *mailbox) after(d time.Duration, c change) { time.AfterFunc(d, func() { b.post(c) }) }

// collect waits for changes, and takes all that there are. So the faster a
// reply arrives, the more of it goes into one frame.
func (b *mailbox) collect(ctx context.Context) []change {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.changes) == 0 {
		arrived := make(chan struct{})
		b.arrived = arrived
		b.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	changes := b.changes
	b.changes = nil
	return changes
}
