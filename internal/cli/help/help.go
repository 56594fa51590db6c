// Package help describes a command to people. [Of] gathers what there is to
// say, so that --help, the man pages and the manual all say the same.
package help

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Page is what there is to say about one command.
type Page struct {
	Paragraphs []string // each on one line
	Usage      []string
	Aliases    []string
	Sections   []Section // the commands below it
	Examples   []string
	Flags      []Flag
	Inherited  []Flag
}

// A Section is commands under a heading.
type Section struct {
	Title    string
	Commands []*cobra.Command
}

// A Flag is an option, spelt as in "-n, --limit N".
type Flag struct{ Spelling, Meaning string }

// Of describes cmd, without what is hidden.
func Of(cmd *cobra.Command) Page {
	page := Page{Aliases: cmd.Aliases, Sections: sections(cmd), Flags: flags(cmd.LocalFlags()), Inherited: flags(cmd.InheritedFlags())}
	text := cmd.Long
	if text == "" {
		text = cmd.Short + "."
	}
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		page.Paragraphs = append(page.Paragraphs, strings.Join(strings.Fields(paragraph), " "))
	}
	for line := range strings.Lines(cmd.Example) {
		page.Examples = append(page.Examples, strings.TrimSpace(line))
	}
	if !IsGroup(cmd) {
		page.Usage = append(page.Usage, Synopsis(cmd))
		if len(page.Flags) > 0 {
			page.Usage[0] = cmd.CommandPath() + " [FLAGS]" + strings.TrimPrefix(cmd.Use, cmd.Name())
		}
	}
	if len(page.Sections) > 0 {
		page.Usage = append(page.Usage, cmd.CommandPath()+" COMMAND")
	}
	return page
}

// Synopsis returns a command's path and arguments, as in "steward runs show RUN".
func Synopsis(cmd *cobra.Command) string {
	return cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name())
}

// Group is the annotation of a command that does nothing but hold others.
const Group = "group"

// IsGroup reports whether cmd has the annotation [Group].
func IsGroup(cmd *cobra.Command) bool {
	_, ok := cmd.Annotations[Group]
	return ok
}

// Below returns the commands at any depth below cmd, each before its own.
func Below(cmd *cobra.Command) (commands []*cobra.Command) {
	for _, section := range sections(cmd) {
		for _, child := range section.Commands {
			commands = append(append(commands, child), Below(child)...)
		}
	}
	return commands
}

func sections(cmd *cobra.Command) (list []Section) {
	rest := &cobra.Group{Title: "Commands"}
	if len(cmd.Groups()) > 0 {
		rest.Title = "Other commands"
	}
	for _, group := range append(slices.Clone(cmd.Groups()), rest) {
		commands := slices.DeleteFunc(slices.Clone(cmd.Commands()), func(child *cobra.Command) bool {
			return child.GroupID != group.ID || !child.IsAvailableCommand()
		})
		if len(commands) > 0 {
			list = append(list, Section{group.Title, commands})
		}
	}
	return list
}

func flags(set *pflag.FlagSet) (list []Flag) {
	set.VisitAll(func(f *pflag.Flag) {
		if f.Hidden || f.Name == "help" {
			return
		}
		spelling := "--" + f.Name
		if f.Shorthand != "" {
			spelling = "-" + f.Shorthand + ", " + spelling
		}
		// The value is named by the word in backquotes, or else by its type.
		value, meaning := pflag.UnquoteUsage(f)
		if f.NoOptDefVal == "" {
			spelling += " " + strings.ToUpper(value)
		}
		if strings.HasSuffix(f.Value.Type(), "Slice") || strings.HasSuffix(f.Value.Type(), "Array") {
			meaning += " (repeatable)"
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			meaning += " (default " + f.DefValue + ")"
		}
		list = append(list, Flag{spelling, meaning})
	})
	return list
}
