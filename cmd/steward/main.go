// Steward is a personal assistant that you can leave running.
package main

import (
	"os"

	"github.com/steward/steward/internal/cli"
)

func main() { os.Exit(cli.Main()) }
