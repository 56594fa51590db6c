package help_test

import (
	"testing"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli/help"
)

func garden() (root, water *cobra.Command) {
	run := func(*cobra.Command, []string) {}
	root = &cobra.Command{Use: "garden", Short: "Keep a garden", Annotations: map[string]string{help.Group: ""}}
	root.PersistentFlags().Bool("json", false, "print JSON")
	root.AddGroup(&cobra.Group{ID: "daily", Title: "Every day"})
	water = &cobra.Command{
		Use: "water BED...", Short: "Water beds", Aliases: []string{"soak"}, GroupID: "daily", Run: run,
		Long: "Water\nthe beds.\n\nNot at noon.", Example: "  garden water north",
	}
	water.Flags().IntP("litres", "l", 5, "give `N` litres")
	water.Flags().StringSlice("skip", nil, "leave this `plant` dry, even if it stands in one of the beds and the soil is hard")
	root.AddCommand(water, &cobra.Command{Use: "dig", Short: "Dig", Run: run}, &cobra.Command{Use: "delve", Hidden: true, Run: run})
	return root, water
}

func TestACommandsHelp(t *testing.T) {
	_, water := garden()
	testkit.Equal(t, help.Text(water), `Water the beds.

Not at noon.

Usage:
  garden water [FLAGS] BED...

Also called:
  soak

Examples:
  garden water north

Flags:
  -l, --litres N    give N litres (default 5)
      --skip PLANT  leave this plant dry, even if it stands in one of the beds
                    and the soil is hard (repeatable)

Flags of every command:
      --json  print JSON
`)
}

func TestAGroupsHelp(t *testing.T) {
	root, _ := garden()
	testkit.Equal(t, help.Text(root), `Keep a garden.

Usage:
  garden COMMAND

Every day:
  water        Water beds

Other commands:
  dig          Dig

Flags:
      --json  print JSON

For more, run garden COMMAND --help.
`)
}
