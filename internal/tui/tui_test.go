package tui

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/workflow"
)

// A scripted is a chat that only does its part of Send. Package cli tests the screen with a real one.
type scripted func(context.Context, chat.Face) error

func (s scripted) Send(ctx context.Context, _ chat.Input, f chat.Face) error { return s(ctx, f) }
func (scripted) Complete(context.Context, string) []chat.Completion          { return nil }
func (scripted) Status(context.Context) (chat.Status, error)                 { return chat.Status{}, nil }
func (scripted) Transcript(context.Context, int) ([]steward.Message, error)  { return nil, nil }
func (scripted) Attend(context.Context, func(chat.News))                     {}
func (scripted) Close(context.Context, chat.Face) error                      { return nil }

func newHome(t testing.TB) *home.Home {
	t.Setenv("STEWARD_HOME", t.TempDir())
	t.Setenv("OPENAI_API_KEY", "a-known-secret")
	return testkit.Must(home.Open(""))
}

// inTurn tests a model that is in the middle of a turn, in a bubble.
func inTurn(t *testing.T, test func(t *testing.T, m *model)) {
	h := newHome(t)
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t.Context(), &Screen{Chat: scripted(nil), Home: h}, testkit.Must(loadHistory(h)))
		m.turn = &turn{cancel: func() {}, began: time.Now()}
		test(t, m)
		m.work.Wait()
	})
}

// pass lets time go by, and makes the changes that arrive.
func (m *model) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
		synctest.Wait()
		m.mail.post(func(*model) {})
		for _, change := range m.mail.collect(m.ctx) {
			change(m)
		}
	}
}

func (m *model) keys(names string) {
	for name := range strings.FieldsSeq(names) {
		m.press(key(name))
	}
}

func TestKeysThatAreTypedAheadAnswerNothing(t *testing.T) {
	inTurn(t, func(t *testing.T, m *model) {
		q := newQuestion(access.Question{Kind: access.KindApproval, Text: "Run it"})
		m.ask(q)
		m.keys("y enter")
		for range 5 { // a slow typist
			m.keys("y")
			m.pass(time.Second)
		}
		testkit.Equal(t, len(q.settled), 0)
		testkit.Equal(t, append(m.queue, m.draft.text), []string{"y", "yyyyy"})

		m.pass(time.Second)
		next := newQuestion(q.Question)
		m.ask(next)
		m.keys("y enter")
		testkit.Equal(t, (<-q.settled).answer, access.Answer{})
		testkit.Equal(t, m.draft.text, "yyyyy")
		m.keys("y enter")
		testkit.Equal(t, len(next.settled), 0)
	})
}

func TestAnswers(t *testing.T) {
	approval := access.Question{Kind: access.KindApproval}
	lasting := access.Question{Kind: access.KindApproval, Always: "all that"}
	few := access.Question{Choices: []string{"red", "not blue"}}
	many := access.Question{Choices: strings.Fields("a b c d e f g ox box")}
	for _, c := range []struct {
		question access.Question
		keys     string
		want     settlement
	}{
		{approval, "enter", settlement{answer: access.Answer{Denied: true}}},
		{approval, "Y e s enter", settlement{}},
		{approval, "y e t enter", settlement{answer: access.Answer{Denied: true, Text: "yet"}}},
		{approval, "a enter", settlement{answer: access.Answer{Denied: true, Text: "a"}}},
		{lasting, "up enter", settlement{answer: access.Answer{Always: true}}},
		{lasting, "ctrl+d", settlement{err: session.ErrWaiting}},
		{few, "2 enter", settlement{answer: access.Answer{Text: "not blue"}}},
		{few, "n o enter", settlement{answer: access.Answer{Text: "no"}}},
		{many, "x down enter", settlement{answer: access.Answer{Text: "box"}}},
		{access.Question{}, "enter down h i enter", settlement{answer: access.Answer{Text: "hi"}}},
	} {
		inTurn(t, func(t *testing.T, m *model) {
			q := newQuestion(c.question)
			m.ask(q)
			m.pass(time.Second)
			if m.keys(c.keys); len(q.settled) == 0 || <-q.settled != c.want {
				t.Errorf("%q did not give %+v", c.keys, c.want)
			}
		})
	}
}

func TestNewsWaitsForTheEndOfAReplyOrAQuestion(t *testing.T) {
	inTurn(t, func(t *testing.T, m *model) {
		m.show(steward.Event{Kind: steward.EventText, Text: "A false start"})
		m.show(steward.Event{Kind: steward.EventRetry, Text: "again"})
		m.show(steward.Event{Kind: steward.EventText, Text: "One"})
		m.tell(chat.News{Title: "First"})
		m.show(steward.Event{Kind: steward.EventText, Text: " two"})
		m.ask(newQuestion(access.Question{Text: "Well?"}))
		m.tell(chat.News{Level: notify.Warning, Title: "Second", Text: "- old\n+ new"})
		m.keys("x enter")
		m.step(assistant.Progress{Entry: workflow.Entry{Name: "report", Seconds: 2}, State: assistant.StepEnded, Cost: new(0.5)})
		testkit.Equal(t, ansi.Strip(m.page.take()),
			"\n· again\n\nOne two\n\n● First\n\n? Well?\n\n↳ x\n\n▲ Second\n  - old\n  + new\n\n✓ report  2s  $0.50")
	})
}

func TestNothingIsObeyedOrRevealedAndEveryRowFits(t *testing.T) {
	hostile := "\x1b]0;x\a\x1b[2J\u202e\r a-known-secret " + strings.Repeat("長い\t", 40)
	inTurn(t, func(t *testing.T, m *model) {
		m.status = chat.Status{Standing: assistant.Standing{Model: strings.Repeat("m", 90), Outside: true}, Inbox: 2, Background: 1}
		call := steward.Call{ID: "1", Name: "\x1b[2J", Args: fmt.Appendf(nil, `{"a": "\u001b[2J a-known-secret", "b": %q}`, strings.Repeat("x", 200))}
		check := func() {
			t.Helper()
			for _, size := range [][2]int{{160, 50}, {80, 24}, {20, 5}, {9, 1}} {
				m.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
				m.page.printing = true // so that it is kept
				view := m.View()
				rows := strings.Split(view.Content, "\n")
				if len(rows) > size[1] || view.Cursor.Y >= len(rows) {
					t.Errorf("%v: %d rows, and the cursor on row %d", size, len(rows), view.Cursor.Y)
				}
				for _, row := range rows {
					if ansi.StringWidth(row) >= size[0] {
						t.Errorf("%v: %q is too wide", size, row)
					}
				}
				all := view.Content + m.page.take()
				if strings.ContainsAny(all, "\a\r\u202e\t") || strings.Contains(all, "\x1b[2J") || strings.Contains(all, "a-known-secret") {
					t.Errorf("the terminal gets %q", all)
				}
			}
		}
		m.page.printing = true
		m.show(steward.Event{Kind: steward.EventToolCall, Call: &call})
		m.show(steward.Event{Kind: steward.EventText, Text: strings.ReplaceAll(hostile, "known", "")}) // a model never sees a secret
		m.queue = []string{hostile}
		check()
		m.show(steward.Event{Kind: steward.EventToolResult, Call: &call, Result: &steward.Result{IsError: true, Text: hostile}})
		m.note(hostile)
		m.output(hostile)
		m.markdown(hostile)
		m.echo(hostile)
		m.tell(chat.News{Title: hostile, Text: hostile})
		m.ask(newQuestion(access.Question{Text: hostile, Choices: []string{hostile}}))
		check()
		m.keys("enter")
		m.ask(newQuestion(access.Question{Kind: access.KindApproval, Text: hostile, Always: hostile}))
		m.pass(time.Second)
		check()
	})
}

func TestTheHistoryIsSharedPrivateAndMasked(t *testing.T) {
	h := newHome(t)
	testkit.WriteFile(t, h.Path(historyFile), "\ufeff\"first\"\r\nbroken\r\n")
	one, other := testkit.Must(loadHistory(h)), testkit.Must(loadHistory(h))
	testkit.Check(t, one.save(t.Context(), "the key question\nis a-known-secret"))
	testkit.Check(t, other.save(t.Context(), "/config set NEW_API_KEY something-new"))
	testkit.Check(t, one.save(t.Context(), `/mcp add x --env 'TOKEN=another-one' https://me:my-password@host`))
	testkit.Check(t, one.save(t.Context(), "first"))
	testkit.Equal(t, one.add(" not this"), false)
	testkit.Equal(t, testkit.Must(os.Stat(h.Path(historyFile))).Mode().Perm(), 0o600)

	later := testkit.Must(loadHistory(h))
	testkit.Equal(t, later.entries, []string{
		"the key question\nis [secret]", "/config set NEW_API_KEY [secret]", "/mcp add x --env 'TOKEN=[secret]' https://me:[secret]@host", "first",
	})
	e := editor{text: "draft"}
	later.step(1, &e)
	testkit.Equal(t, e.text, "first")
	later.step(-1, &e)
	testkit.Equal(t, e.text, "draft")
}

func onTerminal(t testing.TB, h *home.Home, c Chat) (*Screen, *os.File) {
	master, slave, err := pty.Open()
	testkit.Check(t, err)
	t.Cleanup(func() { slave.Close(); master.Close() })
	testkit.Check(t, pty.Setsize(master, &pty.Winsize{Rows: 40, Cols: 120}))
	go io.Copy(io.Discard, master) //nolint:errcheck // it ends with an error when the terminal closes
	return &Screen{Chat: c, Home: h, First: "Go", In: slave, Out: slave}, slave
}

func TestAPanicLeavesTheTerminalAsItWas(t *testing.T) {
	for want, send := range map[string]scripted{
		"panic: in a turn": func(context.Context, chat.Face) error { panic("in a turn") },
		"experienced a panic": func(ctx context.Context, f chat.Face) error {
			f.Show(steward.Event{Kind: steward.EventToolCall}) // with no call, so drawing it panics
			<-ctx.Done()
			return nil
		},
	} {
		screen, tty := onTerminal(t, newHome(t), send)
		before := *testkit.Must(term.GetState(int(tty.Fd())))
		testkit.Fails(t, screen.Run(t.Context()), want)
		if *testkit.Must(term.GetState(int(tty.Fd()))) != before {
			t.Error("the terminal is left raw")
		}
	}
}

// BenchmarkStream draws a frame for every piece of 64 bytes, which is the worst
// case. If that is linear, the speed is the same at each size.
func BenchmarkStream(b *testing.B) {
	h := newHome(b)
	for _, shape := range []struct{ name, start, unit string }{
		{"mixed", "", "## Title\n\nSome **bold** words, and `code`.\n\n- one\n- two\n\n```go\nx := f(1) // y\n```\n\n"},
		{"paragraph", "", "Some **bold** words, and `code` that goes on. "},
		{"code", "```go\n", "\tif x := f(1, \"two\"); x != nil { // three\n"},
		{"list", "", "- an item with **bold** words\n"},
	} {
		for _, size := range []int{50_000, 100_000, 200_000} {
			text := shape.start + strings.Repeat(shape.unit, size/len(shape.unit))
			b.Run(fmt.Sprintf("%s/%dKB", shape.name, size/1000), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					m := newModel(b.Context(), &Screen{Home: h}, nil)
					m.turn = &turn{}
					for at := 0; at < len(text); at += 64 {
						m.show(steward.Event{Kind: steward.EventText, Text: text[at:min(len(text), at+64)]})
						m.page.take()
						m.View()
					}
					m.flush()
					m.page.take()
				}
			})
		}
	}
}
