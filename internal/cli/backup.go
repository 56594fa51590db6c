package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/backup"
	"github.com/steward/steward/internal/base/plural"
	"github.com/steward/steward/internal/base/release"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) backupCommand() *cobra.Command {
	var options backup.Options
	cmd := plainCommand("backup [FILE]", "Write the database, your files and the reports to one archive", func(ctx context.Context, args []string) error {
		h, err := c.openHome()
		if err != nil {
			return err
		}
		options.Version = release.Version()
		s, err := backup.Create(ctx, h, strings.Join(args, ""), options)
		if err != nil {
			return err
		}
		return c.print(s, func(w io.Writer) {
			fmt.Fprintf(w, "Wrote and verified %s: %s.\n", s.Path, archived(s))
			writeArchiveNotes(w, s, "Secrets are left out, unless you add --secrets. After a restore, enter these again:")
		})
	})
	cmd.Flags().BoolVar(&options.Secrets, "secrets", false, "include keys, passwords and logins, unencrypted")
	cmd.Flags().BoolVar(&options.Force, "force", false, "replace FILE if it exists")
	return explain(cmd, "FILE may be a folder, and is the current one by default. The daemon can go on running.",
		"steward backup ~/backups")
}

func (c *cli) restoreCommand() *cobra.Command {
	var options backup.RestoreOptions
	var check bool
	cmd := plainCommand("restore FILE", "Put a backup's database, files and reports back", func(ctx context.Context, args []string) error {
		if check {
			return c.checkBackup(ctx, args[0])
		}
		h, err := c.openHome()
		if err != nil {
			return err
		}
		options.Version = release.Version()
		r, err := backup.Restore(ctx, h, args[0], options)
		if err != nil {
			return err
		}
		return c.print(r, func(w io.Writer) {
			fmt.Fprintf(w, "Restored the backup of %s to %s: %s.\nThe database is %s.\n", when(r.Created), h.Dir, archived(r.Summary), r.Database)
			if r.Saved != "" {
				fmt.Fprintf(w, "What was there is saved, with its secrets, in %s.\n", r.Saved)
			}
			writeHeld(w, r.Held)
			r.Secrets = false // which is no news here
			writeArchiveNotes(w, r.Summary, "Enter these secrets again:")
		})
	})
	cmd.Flags().BoolVar(&check, "check", false, "only verify the backup")
	cmd.Flags().BoolVar(&options.Force, "force", false, "replace what the home and its database hold, after saving it")
	cmd.Flags().BoolVar(&options.Resume, "resume", false, "let unfinished and overdue work go on; safe only if the bot has not run since the backup")
	return explain(cmd, "Restore only an archive that you trust: its MCP servers and actions run as you.",
		"steward restore --check backup.tar.gz",
		"steward --bot trial restore backup.tar.gz")
}

func (c *cli) checkBackup(ctx context.Context, file string) error {
	s, err := backup.Check(ctx, file)
	if err != nil {
		return err
	}
	return c.print(s, func(w io.Writer) {
		fmt.Fprintf(w, "%s is sound. It is the bot %s as of %s: %s.\n", s.Path, s.Bot, when(s.Created), archived(s))
		writeArchiveNotes(w, s, "After a restore, enter these secrets again:")
	})
}

func archived(s backup.Summary) string {
	return fmt.Sprintf("the database, %s and %s", plural.Of(s.Files, "file"), plural.Of(s.Reports, "report"))
}

func writeArchiveNotes(w io.Writer, s backup.Summary, lacking string) {
	if s.Secrets {
		fmt.Fprintln(w, "It holds your secrets, unencrypted.")
	}
	for _, note := range s.Notes {
		fmt.Fprintln(w, note)
	}
	var rows [][]string
	for _, secret := range s.Missing {
		rows = append(rows, []string{cmp.Or(secret.Variable, secret.File), secret.Remedy})
		if secret.Variable != "" {
			rows[len(rows)-1][0] += " (" + secret.File + ")"
		}
	}
	if len(rows) > 0 {
		fmt.Fprintf(w, "\n%s\n", lacking)
		writeTable(w, rows)
	}
}

func writeHeld(w io.Writer, held backup.Held) {
	var rows [][]string
	for _, run := range held.Runs {
		rows = append(rows, []string{run.ID, "was " + string(run.Was), terminal.Line(run.Prompt, 60)})
	}
	if len(rows) > 0 {
		fmt.Fprintln(w, "\nThese runs may have gone on after the backup. Check, and then use steward runs resume or cancel:")
		writeTable(w, rows)
	}
	if len(held.Actions) > 0 {
		fmt.Fprintf(w, "\nThese actions were due, and may have run since, so they are skipped this time: %s.\n", strings.Join(held.Actions, ", "))
	}
	if held.Deliveries > 0 {
		fmt.Fprintf(w, "\nDeliveries of notifications that were pending, and are given up: %d.\n", held.Deliveries)
	}
}
