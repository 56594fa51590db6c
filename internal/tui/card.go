package tui

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/workflow"
)

// A card is the one line of a tool call, or of a workflow's step.
type card struct {
	id, name, detail string
	began            time.Time // zero in a transcript
}

func (m *model) show(event steward.Event) {
	if m.turn == nil {
		return
	}
	switch event.Kind {
	case steward.EventThinking:
		m.turn.turnTo("Thinking")
	case steward.EventText:
		if m.turn.turnTo("Writing"); m.page.reply == nil {
			m.page.reply = &terminal.Flow{}
		}
		m.page.add(prose, m.page.reply.Add(event.Text, m.room())...)
	case steward.EventRetry:
		m.page.reply = nil
		m.flush()
		m.note(event.Text)
	case steward.EventReply:
		if event.Message.Stop == steward.StopRefusal {
			m.page.reply = nil
		}
		m.flush()
		m.turn.turnTo("Working")
		m.refreshStatus()
	case steward.EventToolCall:
		c := m.cardOf(*event.Call)
		c.began = time.Now()
		m.turn.cards = append(m.turn.cards, c)
	case steward.EventToolResult:
		c := m.cardOf(*event.Call)
		c.began = m.turn.drop(c.id)
		if c.name != "ask_user" || event.Result.IsError { // the question and its answer are there already
			m.finish(c, *event.Result)
		}
	case steward.EventDone:
	}
}

func (t *turn) turnTo(doing string) {
	if !t.stopped {
		t.doing = doing
	}
}

// drop takes a card off the screen, and says when it began.
func (t *turn) drop(id string) (began time.Time) {
	if i := slices.IndexFunc(t.cards, func(c card) bool { return c.id == id }); i >= 0 {
		began = t.cards[i].began
		t.cards = slices.Delete(t.cards, i, i+1)
	}
	return began
}

func (m *model) finish(c card, result steward.Result) {
	if !result.IsError {
		m.page.add(item, c.line(terminal.Green.Of("✓"), "", m.room()))
		return
	}
	problem := strings.NewReplacer("Error: ", "", "<outside>", "", "</outside>", "").Replace(result.Text)
	problem = strings.TrimPrefix(strings.TrimSpace(problem), c.detail+": ")
	problem, _, _ = strings.Cut(strings.ReplaceAll(problem, ". ", "; "), "; ") // the rest is advice for the model
	m.page.add(item, c.line(terminal.Red.Of("✗"), m.Home.Secrets.Mask(problem), m.room()))
}

func (m *model) step(p assistant.Progress) {
	if m.turn == nil {
		return
	}
	id := fmt.Sprint(p.Workflow, p.Step)
	m.turn.drop(id)
	switch {
	case p.Kind == workflow.KindNotify: // it comes as news
	case p.State == assistant.StepBegun && p.Kind == workflow.KindWait:
		m.turn.cards = append(m.turn.cards, card{id, "wait", "until " + p.Until.Local().Format(time.DateTime), time.Now()})
	case p.State == assistant.StepBegun:
		m.turn.cards = append(m.turn.cards, card{id, terminal.Line(terminal.StepName(p.Entry), 40), "", time.Now()})
	case p.State == assistant.StepEnded:
		mark, text, _ := strings.Cut(m.clean(terminal.Step(p.Entry)), " ")
		if p.Cost != nil {
			text += "  " + dollars(*p.Cost)
		}
		style := map[string]terminal.Style{"✓": terminal.Green, "✗": terminal.Red}[mark]
		m.interject(item, m.marked(style.Of(mark), terminal.Style{}, text))
	}
}

func (m *model) cardOf(call steward.Call) card {
	call, gist := chat.Gist(call)
	return card{id: call.ID, name: terminal.Line(call.Name, 40), detail: terminal.Line(m.Home.Secrets.Mask(gist), 400)}
}

// line fits the card into width. A problem may take half of the detail's room.
func (c card) line(mark, problem string, width int) string {
	head, tail := mark+" "+terminal.Bold.Of(c.name), ""
	if !c.began.IsZero() {
		tail = " · " + brief(time.Since(c.began))
	}
	left := width - ansi.StringWidth(head+tail) - 1
	if problem != "" {
		problem = terminal.Line(problem, math.MaxInt)
		tail = ansi.Truncate(" · "+problem, max(left/2, left-ansi.StringWidth(c.detail)), "…") + tail
	}
	if c.detail != "" {
		head += " " + ansi.Truncate(c.detail, max(1, width-ansi.StringWidth(head+tail)-1), "…")
	}
	return ansi.Truncate(head+terminal.Dim.Of(tail), width, "…")
}

func brief(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(1, d.Milliseconds()))
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Truncate(time.Second).String()
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
