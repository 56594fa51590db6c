// Package redirect sends a tool's result through a filter, or into a file or a
// report, so that the model need not read and write out all of it.
//
// Any call may carry the parameters. They are explained once, in [Prompt], and
// taken out before the tool sees its arguments.
package redirect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/jq"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/plural"
)

// Prompt explains the parameters to the model.
const Prompt = `To keep a large result out of your context, add to any call: __jq_filter (a jq program), ` +
	`__save_to_file (a path), __write_to_report or __append_to_report (name[:md|jsonl|csv|tsv]), ` +
	`or __collect_to_report (name[:format[:max items]]; gets all pages of an MCP tool).`

// Writers finds write_file, write_report and append_to_report. Results are stored
// through them, and so judged, recorded and undone exactly as their calls are.
type Writers func(name string) (access.Tool, bool)

// A call is one call that has redirection parameters.
type call struct {
	source       access.Tool
	args         json.RawMessage // without those parameters
	filter       *jq.Query
	destinations []destination
	collect      bool
	maxItems     int
}

// Apply returns a tool that does what one call asks for, and that must be
// called with the same arguments. If they have no redirection, it is tool itself.
func Apply(tool access.Tool, args json.RawMessage, w Writers) (access.Tool, error) {
	c, err := w.parse(tool, args)
	if c == nil || err != nil {
		return tool, err
	}
	tool.Effect, tool.EffectFor = tool.EffectOf(c.args), nil
	if len(c.destinations) > 0 {
		// Not a read any more: it must be neither reused nor repeated after a crash.
		tool.Effect = steward.EffectOther
	}
	if c.pages() {
		tool.Timeout *= maxPages
	}
	tool.Need, tool.Run = c.need, c.run
	return tool, nil
}

// pages says whether the call is repeated for each page. One approval must not
// repeat an effect, so that is only for a tool that reads.
func (c *call) pages() bool {
	return c.collect && c.source.Paging != nil && c.source.EffectOf(c.args) == steward.EffectRead
}

// need has every destination settled before the source runs, so that no result
// is lost, or fetched twice, for want of an approval.
func (c *call) need(ctx context.Context, _ json.RawMessage) (need access.Need, err error) {
	need.Effect = c.source.EffectOf(c.args)
	if c.source.Need != nil {
		if need, err = c.source.Need(ctx, c.args); err != nil {
			return need, err
		}
	}
	for _, d := range c.destinations {
		also, err := d.need(ctx, c.source.Name)
		if err != nil {
			return need, err
		}
		need.Also = append(need.Also, also)
	}
	return need, nil
}

func (c *call) run(ctx context.Context, _ json.RawMessage) (steward.Result, error) {
	out, err := c.produce(access.WantWhole(ctx))
	if err != nil || out.result.IsError {
		return out.result, err
	}
	if len(c.destinations) == 0 {
		return steward.Result{Text: strings.TrimSpace(out.shown(out.text(true)) + "\n" + out.note), Images: out.result.Images}, nil
	}
	desk := access.DeskOf(ctx)
	if c.source.Outside {
		if err := desk.MarkOutside(ctx); err != nil {
			return steward.Result{}, err
		}
	}
	summary := steward.Result{Text: out.note, Images: out.result.Images}
	for i, d := range c.destinations {
		text := out.text(d.format != "jsonl")
		err := d.store(access.Narrow(ctx, desk.Granted().Also[i]), text)
		switch {
		case errors.Is(err, steward.ErrSuspended):
			return steward.Result{}, err
		case err != nil:
			summary.Text, summary.IsError = summary.Text+"\n"+unstored(c.source.Name, "saving to "+d.String(), err, out.shown(text)), true
		default:
			summary.Text += fmt.Sprintf("\nSaved to %s: %s, %s.", d, plural.Of(len(text), "byte"), plural.Of(lines(text), "line"))
		}
	}
	summary.Text = strings.TrimSpace(summary.Text)
	return summary, nil
}

// An output is a source's result, filtered if that was asked for.
type output struct {
	result steward.Result
	values []json.RawMessage // nil unless it has been filtered or collected
	note   string
	fenced bool // the source had fenced it, which suits a model but not a filter or a file
}

func (o output) shown(text string) string {
	if o.fenced {
		return access.Fence(text)
	}
	return text
}

// cutNotice matches the line with which a built-in tool says that it has left something out.
var cutNotice = lazy.Regexp(`(?m)^\[(?:Showing |Cut: |Lines? \d|Long lines |There are more|The download was cut|\d+ bytes cut here)[^\n]*\]$`)

func (o output) text(rawStrings bool) string {
	if o.values == nil {
		return o.result.Text
	}
	return jq.Text(o.values, rawStrings)
}

func (c *call) produce(ctx context.Context) (output, error) {
	if c.pages() {
		return c.collectPages(ctx)
	}
	result, err := c.source.Run(ctx, c.args)
	out := output{result: result}
	if err != nil || result.IsError {
		return out, err
	}
	if !c.source.Outside {
		out.result.Text, out.fenced = access.Unfence(result.Text)
	}
	if notice := cutNotice().FindString(out.result.Text); notice != "" {
		out.note = "The result is incomplete: " + notice + "\n"
		out.result.Text = strings.TrimSuffix(out.result.Text, notice)
	}
	if c.filter != nil {
		if out.values, err = c.filtered(ctx, out.result.Text); err != nil {
			return out, errors.New(out.note + unstored(c.source.Name, "__jq_filter", err, result.Text))
		}
	}
	if c.collect {
		out.note += "This tool has no pagination settings, or is not read-only, so this is only one call's result."
		if c.maxItems > 0 {
			out.capAt(c.maxItems)
		}
	}
	return out, nil
}

func (c *call) filtered(ctx context.Context, text string) ([]json.RawMessage, error) {
	values, err := c.filter.Run(ctx, []byte(text), jq.Options{})
	return append([]json.RawMessage{}, values...), err
}

// unstored tells the model that a call has run, and so is not to be simply repeated.
func unstored(tool, step string, err error, result string) string {
	const shown = 2000
	return fmt.Sprintf("%s ran, but %s failed: %v\nThe result was:\n%s", tool, step, err, clip.To(result, shown))
}

func lines(text string) (n int) {
	for range strings.Lines(text) {
		n++
	}
	return n
}
