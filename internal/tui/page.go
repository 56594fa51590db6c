package tui

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
)

// A page is the output on its way to the scrollback.
type page struct {
	lines    []string
	last     spacing
	printing bool
	batches  int // that have been printed

	reply *terminal.Flow // nil unless one is arriving
	aside []aside        // what waits for the end of a reply or a question
}

type aside struct {
	spacing spacing
	text    string
}

// A spacing says what stands close together.
type spacing int

const (
	block  spacing = iota // has a blank line above and below
	item                  // a card or a note
	prose                 // lines of a reply
	output                // lines that a command prints
)

func (p *page) add(s spacing, lines ...string) {
	if len(lines) == 0 {
		return
	}
	if p.apart(s) {
		p.lines = append(p.lines, "")
	}
	p.lines, p.last = append(p.lines, lines...), s
}

// apart says whether what comes next needs a blank line above it.
func (p *page) apart(next spacing) bool { return next == block || next != p.last }

func (p *page) take() string {
	var text strings.Builder
	// The reset keeps a batch of one empty line from being ignored.
	fmt.Fprint(&colorprofile.Writer{Forward: &text, Profile: terminal.Profile()}, terminal.Untab(strings.Join(p.lines, "\n"))+ansi.ResetStyle)
	p.lines = nil
	return text.String()
}

// room is the width of a row. The last column stays free, as terminals differ over a full row.
func (m *model) room() int { return max(8, m.width-1) }

// clean makes text from elsewhere fit to show.
func (m *model) clean(text string) string { return terminal.Safe(m.Home.Secrets.Mask(text)) }

// marked wraps clean text beside a mark.
func (m *model) marked(mark string, style terminal.Style, text string) string {
	return terminal.Hang(mark+" ", "  ", style.Of(ansi.Wordwrap(terminal.Untab(text), m.room()-2, "")))
}

// flush ends the reply that is arriving.
func (m *model) flush() {
	if m.page.reply != nil {
		m.page.add(prose, m.page.reply.Flush(m.room())...)
	}
	if m.page.reply = nil; m.page.last == prose {
		m.page.last = block
	}
	for _, a := range m.page.aside {
		m.page.add(a.spacing, a.text)
	}
	m.page.aside = nil
}

// interject prints what may come at any time. It does not split a reply, or come
// between a question and its answer, where it could be taken for the question.
func (m *model) interject(s spacing, text string) {
	if m.page.reply != nil || len(m.questions) > 0 {
		m.page.aside = append(m.page.aside, aside{s, text})
	} else {
		m.page.add(s, text)
	}
}

func (m *model) welcome() {
	place := m.Workspace
	if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(place+"/", user+"/") {
		place = "~" + place[len(user):]
	}
	if m.Home.Bot != "default" {
		place = "as " + m.Home.Bot + ", in " + place
	}
	m.page.add(block, terminal.Magenta.Of("◆ ")+terminal.Bold.Of("Steward")+"  "+terminal.Dim.Of(m.clean(place)))
}

// echo prints what the user has sent, without most of a long paste.
func (m *model) echo(text string) {
	const most = 16
	lines := strings.Split(m.marked(terminal.Cyan.Of(prompt), terminal.Bold, m.clean(withoutSecrets(text))), "\n")
	if len(lines) > most {
		lines = append(lines[:most-2], terminal.Dim.Of(fmt.Sprintf("  … and %d more lines", len(lines)-most+2)))
	}
	m.page.add(block, lines...)
}

func (m *model) note(text string) {
	m.interject(item, m.marked(terminal.Dim.Of("·"), terminal.Dim, m.clean(text)))
}

func (m *model) output(text string) {
	m.flush()
	m.page.add(output, m.clean(strings.TrimSuffix(text, "\n")))
}

func (m *model) markdown(text string) {
	m.flush()
	m.page.add(block, terminal.Markdown(m.Home.Secrets.Mask(text), m.room()))
}

func (m *model) fail(err error) {
	if err != nil {
		m.page.add(block, m.marked(terminal.Red.Of("✗"), terminal.Style{}, m.clean(err.Error())))
	}
}

func (m *model) tell(news chat.News) {
	mark := terminal.Blue.Of("●")
	switch news.Level {
	case notify.Success:
		mark = terminal.Green.Of("●")
	case notify.Warning:
		mark = terminal.Yellow.Of("▲")
	case notify.Error:
		mark = terminal.Red.Of("✗")
	}
	var parts []string
	if news.Title != "" {
		parts = append(parts, terminal.Bold.Of(ansi.Wordwrap(m.clean(news.Title), m.room()-2, "")))
	}
	switch {
	case news.Text == "":
	case news.Level == notify.Warning: // it may ask for approval, and Markdown would make a list of a diff
		parts = append(parts, verbatim(m.clean(news.Text), m.room()-2))
	default:
		parts = append(parts, terminal.Markdown(m.Home.Secrets.Mask(news.Text), m.room()-2))
	}
	if len(parts) > 0 {
		m.interject(block, terminal.Hang(mark+" ", "  ", strings.Join(parts, "\n")))
	}
	m.refreshStatus()
}

// enter shows the end of a session that the chat has moved to.
func (m *model) enter(name string, messages []steward.Message) {
	m.flush()
	title := "New session"
	if len(messages) > 0 {
		title = "Session " + name
	}
	m.page.add(block, terminal.Dim.Of("── "+terminal.Line(title, m.room()-6)+" ──"))
	calls := map[string]steward.Call{}
	for _, message := range messages {
		switch text := session.Said(message); {
		case text == "" || message.Notice != "":
		case message.Role == steward.RoleUser:
			m.echo(text)
		default:
			m.markdown(text)
		}
		for _, part := range message.Parts {
			if part.Call != nil {
				calls[part.Call.ID] = *part.Call
			} else if part.Result != nil && calls[part.Result.CallID].Name != "" {
				m.finish(m.cardOf(calls[part.Result.CallID]), *part.Result)
			}
		}
	}
}
