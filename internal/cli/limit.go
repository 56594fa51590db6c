package cli

import (
	"cmp"
	"fmt"
	"math"

	"github.com/spf13/cobra"
)

// A listLimit is the --limit of a list that grows for as long as the bot is used.
// Its default is for people: a script would not notice that its JSON was cut.
type listLimit struct {
	n   uint32
	cmd *cobra.Command
}

func (l *listLimit) addTo(cmd *cobra.Command) {
	l.cmd = cmd
	cmd.Flags().Uint32VarP(&l.n, "limit", "n", 50, "show the newest `N`; 0 for all, which is the default with --json")
}

// toRead is one more than is shown, to tell whether there are more; or 0 for all.
func (l listLimit) toRead(c *cli) int {
	if l.n == 0 || c.json && !l.cmd.Flags().Changed("limit") {
		return 0
	}
	return int(l.n) + 1
}

// printNewest is [printList] for rows that were read with [listLimit.toRead].
func printNewest[T any](c *cli, l listLimit, rows []T, none string, header []string, cells func(T) []string) error {
	if len(rows) == 0 || len(rows) != l.toRead(c) {
		return printList(c, rows, none, header, cells)
	}
	err := printList(c, rows[:l.n], none, header, cells)
	if !l.cmd.Flags().Changed("limit") {
		c.note(fmt.Sprintf("These are the newest %d. For more use -n N, or -n 0 for all.", l.n))
	}
	return err
}

// orAll is for a callee that takes a limit of 0 at its word.
func orAll(limit uint32) int { return int(cmp.Or(limit, math.MaxInt32)) }
