package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/cli/help"
)

// manPages returns steward(1), and a page for each of its commands that also has those below it.
func manPages(root *cobra.Command) map[string]string {
	pages := map[string]string{root.Name(): overview(root)}
	for _, section := range help.Of(root).Sections {
		for _, cmd := range section.Commands {
			pages[pageName(cmd)] = commandPage(cmd)
		}
	}
	return pages
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func overview(root *cobra.Command) string {
	var r roff
	r.opening(root)
	for _, section := range help.Of(root).Sections {
		r.heading(".SH", strings.ToUpper(section.Title))
		for _, cmd := range section.Commands {
			r.item(pageName(cmd)+"(1)", cmd.Short)
		}
	}
	r.heading(".SH", "EXIT STATUS")
	r.item("0", "Done")
	r.item("1", "Failed")
	r.item("2", "Bad usage, a bad setting or an invalid file")
	r.item("3", "Waiting for you; see steward inbox")
	r.item("130", "Interrupted")
	r.heading(".SH", "ENVIRONMENT")
	r.line("steward config list --all shows every variable, with its meaning.")
	r.heading(".SH", "FILES")
	r.item("~/.config/steward/BOT", "The bot's home, with its settings and its database. STEWARD_HOME or XDG_CONFIG_HOME moves it.")
	return r.String()
}

func commandPage(cmd *cobra.Command) string {
	var r roff
	r.opening(cmd)
	if below := help.Below(cmd); len(below) > 0 {
		r.heading(".SH", "COMMANDS")
		for _, child := range below {
			page := help.Of(child)
			r.heading(".SS", help.Synopsis(child))
			r.paragraphs(page.Paragraphs)
			r.flags(page.Flags)
			r.verbatim(page.Examples)
		}
	}
	r.heading(".SH", "SEE ALSO")
	r.line("steward(1), for the flags of every command and the exit statuses.")
	return r.String()
}

// A roff is a page in the language of man(7).
type roff struct{ strings.Builder }

// Left alone, dashes and quotes are typeset, and an example can no longer be copied.
var escaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`)

func (r *roff) opening(cmd *cobra.Command) {
	page := help.Of(cmd)
	fmt.Fprintf(r, ".TH %s 1 \"\" Steward \"Steward Manual\"\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)))
	fmt.Fprintf(r, ".SH NAME\n%s \\- %s\n", pageName(cmd), escaper.Replace(cmd.Short))
	r.heading(".SH", "SYNOPSIS")
	r.verbatim(page.Usage)
	r.heading(".SH", "DESCRIPTION")
	r.paragraphs(page.Paragraphs)
	if len(page.Aliases) > 0 {
		r.paragraphs([]string{"It is also called " + strings.Join(page.Aliases, " or ") + "."})
	}
	if len(page.Flags) > 0 {
		r.heading(".SH", "OPTIONS")
		r.flags(page.Flags)
	}
	if len(page.Examples) > 0 {
		r.heading(".SH", "EXAMPLES")
		r.verbatim(page.Examples)
	}
}

// line starts with a mark of no width, so that a leading dot is not a request.
func (r *roff) line(text string) { fmt.Fprintf(r, "\\&%s\n", escaper.Replace(text)) }

func (r *roff) heading(request, text string) {
	fmt.Fprintf(r, "%s \"%s\"\n", request, escaper.Replace(text))
}

func (r *roff) item(term, text string) {
	fmt.Fprintf(r, ".TP\n.B \"%s\"\n", escaper.Replace(term))
	r.line(text)
}

func (r *roff) flags(flags []help.Flag) {
	for _, f := range flags {
		r.item(f.Spelling, f.Meaning)
	}
}

func (r *roff) paragraphs(texts []string) {
	for _, text := range texts {
		r.WriteString(".PP\n")
		r.line(text)
	}
}

func (r *roff) verbatim(lines []string) {
	if len(lines) == 0 {
		return
	}
	r.WriteString(".PP\n.nf\n")
	for _, line := range lines {
		r.line(line)
	}
	r.WriteString(".fi\n")
}
