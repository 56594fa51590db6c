// Gen writes the man pages, the shell completions and the dependencies' licences
// that go into the packages. Run it at the top of the repository:
//
//	go run ./internal/cli/gen FOLDER
//
// It is a program of its own, so that steward carries none of it.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/steward/steward/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: gen FOLDER")
		os.Exit(2)
	}
	if err := generate(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func generate(dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	for _, folder := range []string{man, completions} {
		// Or else the page of a command that has gone would still be packed.
		if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o755)); err != nil {
			return err
		}
	}
	root := cli.Tree()
	for name, text := range manPages(root) {
		if err := writeCompressed(filepath.Join(man, name+".1.gz"), text); err != nil {
			return err
		}
	}
	licences, err := notices("./cmd/steward")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "THIRD-PARTY-NOTICES"), []byte(licences), 0o644),
		root.GenBashCompletionFileV2(filepath.Join(completions, "steward.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_steward")),
		root.GenFishCompletionFile(filepath.Join(completions, "steward.fish"), true),
	)
}

func writeCompressed(path, text string) error {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, text); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}
