package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/movein"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/store"
)

func (c *cli) importCommand() *cobra.Command {
	var dry bool
	cmd := plainCommand("ai-assist [DIR]", "Bring over the settings, actions and memory of ai-assist", func(ctx context.Context, args []string) error {
		result, err := c.moveIn(ctx, strings.Join(args, ""), dry)
		if err != nil {
			return err
		}
		return c.print(result, func(w io.Writer) { writeMove(w, result) })
	})
	cmd.Long = `Bring over what ai-assist keeps in DIR, which is $AI_ASSIST_CONFIG_DIR or ~/.ai-assist unless given.

DIR is never changed, and what this home has already stands. To import again
adds only what is new. Stop ai-assist first, or both will run your actions.`
	cmd.Flags().BoolVar(&dry, "dry-run", false, "say what would be brought over, and change nothing")
	return group("import", "Move in from another assistant", cmd)
}

func (c *cli) moveIn(ctx context.Context, dir string, dry bool) (movein.Result, error) {
	h := c.home
	if h == nil { // opening it would make its folder
		var err error
		if h, err = home.Peek(c.bot); err != nil {
			return movein.Result{}, err
		}
	}
	source, err := movein.Find(h, dir)
	if err != nil {
		return movein.Result{}, err
	}
	if dry {
		var db *store.DB
		if c.home = h; c.assistant != nil {
			db = c.assistant.DB
		}
		return source.Rehearse(ctx, h, db)
	}
	a, err := c.open(ctx)
	if err != nil {
		return movein.Result{}, err
	}
	return source.Import(ctx, a.Home, a.DB)
}

func writeMove(w io.Writer, r movein.Result) {
	rows := [][]string{{"PART", "NEW", "ALREADY HERE", "LEFT OUT"}}
	for _, p := range r.Parts {
		rows = append(rows, []string{p.Name, strconv.Itoa(p.Imported), strconv.Itoa(p.Already), strconv.Itoa(p.Left)})
	}
	writeTable(w, rows)
	writeRemarks(w, "Left out:", r.Left)
	writeRemarks(w, "To look at:", r.Notes)
	if r.DryRun {
		fmt.Fprintf(w, "\nThis was a dry run of %s; nothing has changed.\n", r.Source)
	} else {
		fmt.Fprintf(w, "\nImported from %s, which is unchanged. Check the result with steward doctor.\n", r.Source)
	}
}

func writeRemarks(w io.Writer, title string, remarks []movein.Remark) {
	if len(remarks) > 0 {
		fmt.Fprintf(w, "\n%s\n", title)
	}
	for _, r := range remarks {
		fmt.Fprintf(w, "  %s: %s%s\n", r.Part, strings.TrimPrefix(r.Item+": ", ": "), strings.ReplaceAll(r.Why, "\n", "; "))
	}
}

// A takenServer is what became of one server of another program's file.
type takenServer struct {
	serverRow
	Added bool     `json:"added"`
	Kept  bool     `json:"kept"`            // the home's own server of that name stays
	Needs []string `json:"needs,omitempty"` // variables that are not set
}

func (s takenServer) outcome() string {
	switch {
	case s.Error != "":
		return "left out: " + s.Error
	case s.Kept:
		return "already here, and kept as it is"
	case len(s.Needs) > 0:
		return "added; it needs steward config set " + strings.Join(s.Needs, " and ")
	}
	return "added"
}

// addServersFrom adds the named servers of another program's file, or all.
func (c *cli) addServersFrom(ctx context.Context, path string, names []string) error {
	h, err := c.openHome()
	if err != nil {
		return err
	}
	entries, err := servers.ReadForeign(h, path)
	if err != nil {
		return err
	}
	var offered []string
	for _, e := range entries {
		offered = append(offered, e.Name)
	}
	for _, name := range names {
		if !slices.Contains(offered, name) {
			return usagef("%s has no server %q, only %s", path, name, strings.Join(offered, ", "))
		}
	}
	var rows []takenServer
	var failure error
	for _, e := range entries {
		if len(names) > 0 && !slices.Contains(names, e.Name) {
			continue
		}
		var row takenServer
		written := e.Name
		if e.Name = cmp.Or(servers.SafeName(e.Name), e.Name); slices.ContainsFunc(rows, func(r takenServer) bool { return r.Name == e.Name }) {
			e.Name, e.Err = written, fmt.Errorf("another server in the file is also named %s here", e.Name)
		}
		if e.Err == nil {
			row.Added, e.Err = servers.AddIfNew(ctx, h, e.Name, e.Config)
		}
		if errors.Is(e.Err, servers.ErrTaken) {
			e.Err = nil
		}
		if row.serverRow, row.Kept = rowOf(h, e), e.Err == nil && !row.Added; row.Added {
			row.Needs = e.Unset(h)
		} else if e.Err != nil {
			failure = errors.New("some servers were left out; add them by hand")
		}
		rows = append(rows, row)
	}
	return cmp.Or(printList(c, rows, "", []string{"NAME", "RESULT"}, func(s takenServer) []string { return []string{s.Name, s.outcome()} }), failure)
}
