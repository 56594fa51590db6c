package help

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

const width = 80

// Text returns what --help prints. Only an example can be wider than 80
// columns, since it must stay fit to copy.
func Text(cmd *cobra.Command) string {
	page := Of(cmd)
	var blocks []string
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			blocks = append(blocks, title+":\n  "+strings.Join(lines, "\n  "))
		}
	}
	for _, paragraph := range page.Paragraphs {
		blocks = append(blocks, strings.Join(wrap(paragraph, width), "\n"))
	}
	list("Usage", page.Usage)
	list("Also called", page.Aliases)
	list("Examples", page.Examples)
	for _, section := range page.Sections {
		var lines []string
		for _, child := range section.Commands {
			lines = append(lines, row(child.Name(), child.NamePadding(), child.Short)...)
		}
		list(section.Title, lines)
	}
	list("Flags", flagRows(page.Flags))
	list("Flags of every command", flagRows(page.Inherited))
	if len(page.Sections) > 0 {
		blocks = append(blocks, fmt.Sprintf("For more, run %s COMMAND --help.", cmd.CommandPath()))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

func flagRows(flags []Flag) (lines []string) {
	aligned := func(f Flag) string {
		if strings.HasPrefix(f.Spelling, "--") {
			return "    " + f.Spelling
		}
		return f.Spelling
	}
	widest := 0
	for _, f := range flags {
		widest = max(widest, len(aligned(f)))
	}
	for _, f := range flags {
		lines = append(lines, row(aligned(f), widest, f.Meaning)...)
	}
	return lines
}

// row sets text beside a term, in a list that is indented by two columns.
func row(term string, termWidth int, text string) []string {
	lines := wrap(text, width-termWidth-4)
	for i, line := range lines {
		lines[i], term = fmt.Sprintf("%-*s  %s", termWidth, term, line), ""
	}
	return lines
}

// wrap breaks only at spaces, so that a flag or a path stays whole.
func wrap(text string, columns int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < columns {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
