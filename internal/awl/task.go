package awl

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/spell"
)

var (
	hints  = []string{"@no-kg", "@no-history", "@continue-on-failure"}
	labels = []string{"Goal:", "Context:", "Constraints:", "Success:", "Expose:"}
)

func (p *parser) task(h head) *Task {
	at := h.spot
	t := &Task{Position: p.position(h), Name: h.word()}
	if line, taken := p.tasks[t.Name]; t.Name == "" {
		p.fail(at, "@task needs a name", "write @task NAME")
	} else if taken {
		p.fail(at, fmt.Sprintf("there is already a task %s, on line %d", quote(t.Name), line), "give each task a name of its own")
	} else {
		p.tasks[t.Name] = at.line
	}
	p.options(&h,
		option{hints[0], func(*cursor) { t.NoKG = true }},
		option{hints[1], func(*cursor) { t.NoHistory = true }},
		option{hints[2], func(*cursor) { t.ContinueOnFailure = true }},
		option{"max_tool_calls=", p.integer(&t.MaxTurns)},
		option{"max_time=", func(c *cursor) {
			// Half the range leaves room for the hard stop, which comes later.
			at := c.spot
			t.MaxTime = time.Duration(p.number(at, c.word(), math.MaxInt64/2/int64(time.Second))) * time.Second
		}},
		option{"model=", func(c *cursor) { t.Model = c.word() }},
		option{"effort=", func(c *cursor) { t.Effort = c.word() }})
	if t.Model == "default" {
		t.Model = ""
	}
	p.taskBody(h, t)
	return t
}

func (p *parser) taskBody(opener head, t *Task) {
	fields := map[string]*Text{"Goal:": &t.Goal, "Context:": &t.Context, "Constraints:": &t.Constraints, "Success:": &t.Success}
	garbled := false // the Goal may be in a line that was not understood
	for {
		c, ok := p.peek(false)
		if !ok {
			p.unclosed(opener, c.spot)
			return
		}
		switch label := labelOf(c.rest, labels); {
		case label == "Expose:":
			c.advance(len(label))
			t.Expose = p.expose(c)
		case label != "":
			c.advance(len(label))
			*fields[label] = p.field(c, labels)
		case c.rest[0] != '@':
			garbled = true
			p.strayText(c)
		case readHead(c).directive == "":
			if word := readHead(c).written; spell.Nearest(word, hints) == "" {
				p.fail(c.spot, "unknown directive "+quote(word), `a line that starts with "@" ends the field; if it is text, join it to the line above`)
			}
			p.accept(readHead(c))
		default:
			p.endTask(readHead(c), t, garbled)
			return
		}
	}
}

func (p *parser) endTask(h head, t *Task, garbled bool) {
	if h.directive != "@end" {
		p.fail(h.at, fmt.Sprintf("%s cannot stand inside the @task of line %d", quote(h.written), t.Line), "close the task with @end first")
		p.lost = true
		return
	}
	p.accept(h)
	p.endOfLine(&h, "@end stands alone on its line")
	if t.Goal.source == "" && !garbled {
		p.fail(h.at, fmt.Sprintf("the task %s has no goal", quote(t.Name)), `write "Goal:" and what the task is to do, above this line`)
	}
}

func (p *parser) strayText(c cursor) {
	fix := "start a field with one of " + strings.Join(labels, " ") + " (Expose: takes one line only)"
	if meant := meantLabel(c.rest); meant != "" {
		fix = didYouMean(meant)
	}
	p.fail(c.spot, "expected a field, found "+c.found(), fix)
	p.field(c, labels)
}

func labelOf(line string, labels []string) string {
	if i := slices.IndexFunc(labels, func(label string) bool { return strings.HasPrefix(line, label) }); i >= 0 {
		return labels[i]
	}
	return ""
}

func meantLabel(line string) string {
	c := cursor{rest: line}
	return spell.Nearest(c.name()+":", labels)
}

// field reads from first through the lines that start with neither "@" nor one of stops.
func (p *parser) field(first cursor, stops []string) Text {
	lines := []cursor{first}
	for p.next++; ; p.next++ {
		c, ok := p.peek(true)
		if !ok || c.rest[0] == '@' || labelOf(c.rest, stops) != "" {
			break
		}
		if ahead := c; stops != nil && ahead.name() != "" && ahead.token(":") && meantLabel(c.rest) != "" {
			p.report(Info, c.spot, "this line continues the field above it", didYouMean(meantLabel(c.rest)))
		}
		lines = append(lines, c)
	}
	cutComments(lines, true)
	return newText(lines...)
}

func (p *parser) expose(c cursor) []string {
	p.next++
	line := []cursor{c}
	cutComments(line, true)
	h := head{cursor: line[0]}
	names := p.names(&h.cursor)
	p.endOfLine(&h, nameFix+", and commas go between names")
	return names
}
