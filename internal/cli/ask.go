package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) askCommand() *cobra.Command {
	var message assistant.Message
	var files []string
	cmd := c.runCommand("ask [TEXT...]", "Answer one question, with your files and tools",
		func(ctx context.Context, a *assistant.Assistant, args []string, face assistant.Face) assistant.Outcome {
			if message.Command = c.slashed; c.slashed || len(args) > 1 && strings.HasPrefix(args[0], "/") {
				requote(args[1:])
			}
			message.Text = strings.Join(args, " ")
			first, _, _ := strings.Cut(message.Text, " ")
			if name, ok := strings.CutPrefix(first, "/"); ok {
				if found, _, _ := c.tree.Find([]string{name}); found != c.tree {
					return assistant.Outcome{Err: usagef("%s is one of Steward's commands, and no question or skill; run steward %s", first, name)}
				}
			}
			if err := c.complete(ctx, a, &message, files); err != nil {
				return assistant.Outcome{Err: err}
			}
			return a.Ask(ctx, message, face)
		})
	cmd.Aliases = []string{"query"}
	cmd.Long = `Answer one question, in a new session unless one is named. Piped input is attached, or is
the question if there is no TEXT. The tools work in the current folder.

"/SKILL ARGS" runs a skill, and "/SERVER/PROMPT ARGS" an MCP prompt.

On a terminal the answer is streamed as Markdown. A pipe gets only the final
answer, as plain text.

If a call needs your approval and there is no terminal, the run waits in steward
inbox, and the exit status is 3.`
	cmd.Example = `  steward ask "What is in this folder?"
  git diff | steward ask "Review this change"
  steward ask --session trip --file tickets.pdf "When do I leave?"
  steward ask --json "Name a prime" | jq -r .answer`
	flags := cmd.Flags()
	flags.StringVarP(&message.Session, "session", "s", c.sessionOr(""), "continue the session of this `name`, or start it")
	flags.StringArrayVarP(&files, "file", "f", nil, fileHelp)
	runFlags(cmd, &message.Options)
	return cmd
}

const (
	modelHelp    = "use this `model`, written [provider/]model[:effort]"
	autonomyHelp = "how much runs without asking; the `level` is conservative, standard or trusted"
	fileHelp     = "attach this `file`: text, an image, a PDF, docx or xlsx"
)

// runFlags adds the flags of every command that starts a run.
func runFlags(cmd *cobra.Command, options *session.Options) {
	flags := cmd.Flags()
	flags.StringVarP(&options.Model, "model", "m", "", modelHelp)
	flags.Func("autonomy", autonomyHelp, choosing(policy.Autonomy.Kind, &options.Autonomy))
	flags.Func("context", "how much is recalled from memory; the `level` is none, minimal, moderate or comprehensive",
		choosing(assistant.ContextLevel.Kind, &options.Context))
}

func choosing(kind home.Kind[string], into *string) func(string) error {
	return func(text string) error {
		var ok bool
		if *into, ok = kind.Parse(text); !ok {
			return errors.New("it must be " + kind.Want)
		}
		return nil
	}
}

// requote puts back the quotes that the shell took, since they group a command's arguments.
func requote(words []string) {
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n") {
			words[i] = `"` + strings.ReplaceAll(word, `"`, `"'"'"`) + `"`
		}
	}
}

// complete gives a message its workspace and attachments. It sees to the model
// first, because piped input cannot be read a second time.
func (c *cli) complete(ctx context.Context, a *assistant.Assistant, message *assistant.Message, files []string) error {
	_, err := a.Models.Main(message.Model)
	if errors.Is(err, models.ErrNotSetUp) && c.interactive() {
		err = c.setUp(ctx, a)
	}
	if err != nil {
		return err
	}
	if message.Workspace, err = c.workspace(); err != nil {
		return err
	}
	if err := c.attach(ctx, a, message, files); err != nil {
		return err
	}
	if strings.TrimSpace(message.Text) == "" && len(message.Attachments) == 0 {
		return usagef("there is nothing to ask; give the question as an argument, or pipe it in")
	}
	return nil
}

func (c *cli) attach(ctx context.Context, a *assistant.Assistant, message *assistant.Message, files []string) error {
	for _, file := range files {
		attachment, err := patiently(ctx, c, file, func() (assistant.Attachment, error) { return a.AttachFile(ctx, filepath.Clean(file), file) })
		if err != nil {
			return fmt.Errorf("cannot attach the file: %w", err)
		}
		message.Attachments = append(message.Attachments, attachment)
	}
	if c.caller != nil {
		message.Attachments = append(message.Attachments, c.caller.Attachments...)
		return nil
	}
	if terminal.Is(c.In) {
		return nil
	}
	piped, err := patiently(ctx, c, "standard input (add </dev/null if there is none)",
		func() (assistant.Attachment, error) { return assistant.ReadAttachment("standard input", c.In) })
	switch {
	case err != nil || piped.Blank():
	case piped.Image == nil && strings.TrimSpace(message.Text) == "":
		message.Text = piped.Text // with no other question, the input is the question
	default:
		message.Attachments = append(message.Attachments, piped)
	}
	return err
}
