package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
)

const timeHelp = "A TIME is a date such as 2024-06-01, or a moment such as 2024-06-01T09:30:00Z."

var fromUser = memory.Source{Kind: memory.FromUser}

func (c *cli) memoryCommands() []*cobra.Command {
	cmd := group("memory", "Search, change and audit what the assistant remembers",
		c.memoryAddCommand(), c.memorySearchCommand(), c.memoryExpireCommand(), c.memoryLinkCommand(), c.memoryEraseCommand(),
		c.command("history KEY", "List every version of a fact", c.memoryHistory),
		c.command("import FILE", "Add turns, facts and links from JSON lines; - is stdin", c.importMemory),
		c.command("export", "Print all of memory, with its history, as JSON lines",
			func(ctx context.Context, a *assistant.Assistant, _ []string) error {
				return a.Memory.Export(ctx, c.Out)
			}),
		c.memoryHealthCommand(), c.embedCommand(), c.synthesizeCommand())
	cmd.AddCommand(c.memoryReportCommands()...)
	cmd.Long = cmd.Short + `.

The memory holds facts, each under a KEY, and turns, which are past messages. A new version
of a fact supersedes the old one, which stays in its history.

` + timeHelp
	cmd.Example = `  steward memory add --key office --valid-from 2024-06-01 "The office is in Porto"
  steward memory search office --valid-at 2022-01-01
  steward memory history office`

	commands := []*cobra.Command{cmd, c.command("kg-save [on|off]", "Show or set whether tool results are saved as facts", c.saveToolResults)}
	for _, alias := range c.memoryReportCommands() { // as ai-assist spells them
		alias.Use, alias.Hidden = "kg-"+alias.Use, true
		commands = append(commands, alias)
	}
	return commands
}

// A timeFlag is a flag that takes a date or an RFC 3339 time.
type timeFlag time.Time

func (*timeFlag) Type() string   { return "time" }
func (*timeFlag) String() string { return "" }

func (f *timeFlag) Set(text string) error {
	t, err := memory.ParseTime(text)
	*f = timeFlag(t)
	return err
}

// blameUser makes a usage error of memory's refusal of what was typed.
func blameUser(err error) error {
	if errors.As(err, new(memory.InvalidError)) {
		return usageError{err}
	}
	return err
}

func (c *cli) memoryAddCommand() *cobra.Command {
	fact := memory.Fact{Source: fromUser}
	cmd := c.command("add TEXT...", "Remember a fact, superseding the one with the same key",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			if fact.Key == "" {
				return usagef("the key is missing; name the fact, as in --key office, so that a later one can supersede it")
			}
			fact.Text = strings.Join(args, " ")
			item, err := a.Memory.Add(ctx, fact)
			if err != nil {
				return blameUser(err)
			}
			return c.printLine(item, "Saved %s, valid %s.", item.Entity(), item.Validity())
		})
	flags := cmd.Flags()
	flags.StringVar(&fact.Type, "type", memory.Context, "the fact's `type`: user_preference, lesson_learned, project_context, decision_rationale or your own")
	flags.StringVar(&fact.Key, "key", "", "the fact's `name` (required)")
	flags.StringSliceVar(&fact.Tags, "tag", nil, "add a `tag`")
	flags.Float64Var(&fact.Confidence, "confidence", 0, "how sure it is, a `number` up to 1 (default 1)")
	flags.Var((*timeFlag)(&fact.ValidFrom), "valid-from", "when it became true (default now)")
	flags.Var((*timeFlag)(&fact.ValidTo), "valid-to", "when it stops being true (default: when the next version starts)")
	return explain(cmd, timeHelp,
		`steward memory add --key office "The office is in Porto"`)
}

func (c *cli) memorySearchCommand() *cobra.Command {
	var q recall.Query
	cmd := c.command("search QUERY...", "Find facts and past messages, as the assistant does",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			if q.K < 1 {
				return usagef("-k must be 1 or more")
			}
			if q.Text = strings.Join(args, " "); q.Text == "-" {
				return c.searchLines(ctx, a.Memory, q)
			}
			items, err := a.Memory.Search(ctx, q)
			if err != nil {
				return err
			}
			return c.printItems(items, "Nothing in memory matches.")
		})
	flags := cmd.Flags()
	flags.IntVarP(&q.K, "top", "k", 10, "show the best `N`")
	flags.IntVarP(&q.K, "limit", "n", 10, "the same as --top `N`")
	flags.Var((*timeFlag)(&q.ValidAt), "valid-at", "search what was true at this time (default now)")
	flags.Var((*timeFlag)(&q.KnownAt), "known-at", "search what was believed at this time (default now)")
	flags.Var((*timeFlag)(&q.Since), "since", "only what was said or learnt since this time")
	flags.StringSliceVar(&q.Tags, "tag", nil, "only facts with this `tag`")
	flags.StringVar(&q.Type, "type", "", "only facts of this `type`")
	return explain(cmd, "If QUERY is -, each line of standard input is a query. "+timeHelp,
		`steward memory search "where is the office"`,
		"steward memory search office --valid-at 2022-01-01")
}

// searchLines answers every line of stdin, even an empty one, with one line of JSON.
func (c *cli) searchLines(ctx context.Context, m *memory.Memory, q recall.Query) (err error) {
	lines := bufio.NewScanner(c.In)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		items := []memory.Item{}
		if q.Text = strings.TrimSpace(lines.Text()); q.Text != "" {
			if items, err = m.Search(ctx, q); err != nil {
				return err
			}
		}
		if err := c.printJSON(items, ""); err != nil {
			return err
		}
	}
	return lines.Err()
}

// textWidth is how much of a text a table shows; --json and "memory show" have it all.
const textWidth = 200

func (c *cli) printItems(items []memory.Item, none string) error {
	return printList(c, items, none, []string{"ID", "VALID", "TEXT"}, func(it memory.Item) []string {
		if it.Speaker != "" {
			it.Text = it.Speaker + ": " + it.Text
		}
		return []string{it.Name(), it.Validity(), terminal.Line(it.Text, textWidth)}
	})
}

func (c *cli) memoryHistory(ctx context.Context, a *assistant.Assistant, args []string) error {
	versions, err := a.Memory.History(ctx, args[0])
	if err != nil {
		return err
	}
	return printList(c, versions, "", []string{"ID", "VALID", "BELIEVED", "SOURCE", "TEXT"}, func(it memory.Item) []string {
		return []string{it.Name(), it.Validity(), it.Belief(), it.Source.String(), terminal.Line(it.Text, textWidth)}
	})
}

func (c *cli) memoryExpireCommand() *cobra.Command {
	var at time.Time
	var retract bool
	cmd := c.command("expire KEY", "Record that a fact is no longer true, or never was",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			end, done := a.Memory.Expire, "Expired"
			if retract {
				end, done = a.Memory.Retract, "Retracted"
			}
			entity, err := end(ctx, args[0], at, fromUser)
			if err != nil {
				return err
			}
			return c.printLine(struct {
				Entity    string `json:"entity"`
				Retracted bool   `json:"retracted"`
			}{entity, retract}, "%s %s.", done, entity)
		})
	cmd.Flags().Var((*timeFlag)(&at), "at", "when it stopped being true, or when the version to retract was valid (default now)")
	cmd.Flags().BoolVar(&retract, "retract", false, "record that it was a mistake, and never true")
	return cmd
}

func (c *cli) memoryLinkCommand() *cobra.Command {
	var remove bool
	cmd := c.command("link FROM RELATION TO", "Connect two facts, by a relation such as part_of or caused_by",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			change, done := a.Memory.Link, "Linked"
			if remove {
				change, done = a.Memory.Unlink, "Unlinked"
			}
			if err := change(ctx, args[0], args[1], args[2], fromUser); err != nil {
				return blameUser(err)
			}
			return c.printLine(struct {
				From     string `json:"from"`
				Relation string `json:"relation"`
				To       string `json:"to"`
				Removed  bool   `json:"removed"`
			}{args[0], args[1], args[2], remove}, "%s: %s.", done, strings.Join(args, " "))
		})
	cmd.Flags().BoolVar(&remove, "remove", false, "record that the link no longer holds")
	return cmd
}

func (c *cli) memoryEraseCommand() *cobra.Command {
	var text string
	cmd := c.command("erase [KEY|TURN]", "Delete a fact with all its history, or a turn, for good",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			erase, what := a.Memory.Erase, optional(args, 0)
			if (what == "") == (text == "") {
				return usagef("give a key, a turn's id or --text, and only one of them")
			} else if text != "" {
				erase, what = a.Memory.EraseText, text
			}
			erasure, erasing := erase(ctx, what)
			if erasing != nil && !errors.Is(erasing, memory.ErrStillOnDisk) {
				return blameUser(erasing)
			}
			sessions, err := sessionsHolding(ctx, a, erasure)
			return errors.Join(erasing, err, a.Sessions.MarkErased(ctx, erasure.Runs), c.printErasure(erasure, sessions))
		})
	cmd.Flags().StringVar(&text, "text", "", "erase every fact and turn that holds this `text`, in any letter case")
	return cmd
}

// sessionsHolding looks through whole logs, since a text may be in a tool call
// or in recalled context, where a search of messages would miss it.
func sessionsHolding(ctx context.Context, a *assistant.Assistant, erasure memory.Erasure) ([]string, error) {
	sessions, err := a.Sessions.Sessions(ctx, 0)
	if err != nil {
		return nil, err
	}
	ids := []string{}
	for _, s := range sessions {
		items, err := a.Sessions.Items(ctx, s.ID)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(items, func(item session.Item) bool { return erasure.RemainsIn(item.Body) }) {
			ids = append(ids, s.ID)
		}
	}
	return ids, nil
}

func (c *cli) printErasure(e memory.Erasure, sessions []string) error {
	return c.print(struct {
		memory.Erasure
		Sessions []string `json:"sessions"`
	}{e, sessions}, func(w io.Writer) {
		fmt.Fprintf(w, "Erased facts: %d (versions: %d), links: %d, turns: %d.\n", len(e.Entities), e.Versions, e.Links, e.Turns)
		if len(sessions) > 0 {
			fmt.Fprintf(w, "These sessions still hold the text: %s. To remove one, use steward sessions delete SESSION.\n", strings.Join(sessions, ", "))
		}
	})
}

func (c *cli) importMemory(ctx context.Context, a *assistant.Assistant, args []string) error {
	name, in := "stdin", c.In
	if args[0] != "-" {
		path, err := userfile.ExpandHome(args[0])
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return usageError{err}
		}
		defer file.Close()
		name, in = args[0], file
	}
	n, err := a.Memory.Import(ctx, name, in)
	if err != nil {
		return err
	}
	return c.printLine(n, "Imported facts: %d, links: %d, turns: %d. Lines with nothing new: %d.", n.Facts, n.Links, n.Turns, n.Skipped)
}

func (c *cli) saveToolResults(ctx context.Context, a *assistant.Assistant, args []string) error {
	var wanted bool
	if len(args) > 0 {
		var ok bool
		if wanted, ok = home.Switch.Parse(args[0]); !ok {
			return usagef("%q is neither on nor off", args[0])
		}
		if err := a.Memory.SetSavesToolResults(ctx, wanted); err != nil {
			return err
		}
	}
	on, err := a.Memory.SavesToolResults()
	if err != nil {
		return err
	}
	if len(args) > 0 && on != wanted {
		c.note("The setting is saved, but STEWARD_SAVE_TOOL_RESULTS in the environment overrides it.")
	}
	state := "off"
	if on {
		state = "on"
	}
	return c.printLine(struct {
		On bool `json:"save_tool_results"`
	}{on}, "Saving of tool results is %s.", state)
}
