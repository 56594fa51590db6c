// Package toolbox gives an agent tools for files and the shell.
//
// [New] returns them, ready for [steward.Agent]:
//
//	read_file       lines of a text, PDF, docx, xlsx or HTML file, or an image
//	write_file      create or replace a file
//	edit_file       replace one passage
//	list_directory  the entries of a folder
//	find_files      paths that match a glob
//	grep            lines that match a regular expression
//	run_shell       run a command
//
// The file tools reach only [Config.Allowed], whatever ".." or symbolic links a
// path goes through. A write is atomic: it puts a new file in the place of the
// old one, with the same mode, byte-order mark and line ends. Other hard links
// to the old file keep the old content. When a limit cuts a result, the result
// says so, and how to get the rest.
//
// # The shell is not confined
//
// run_shell is not bound by Allowed or Denied: a command can do whatever the
// user of the program can. It gets a minimal environment, and commands such as
// sudo, mkfs and "rm -rf /" are refused, but that blocklist is a guard against
// accidents and no defence against intent. If the model reads anything that
// strangers wrote, leave run_shell out of [Config.Tools], or wrap its Run to
// ask a person first.
package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
)

// A Config chooses the tools and their limits. The zero value gives all seven,
// working in the current folder. A path may start with "~".
type Config struct {
	// Dir is where relative paths and commands start. The default is the
	// current folder.
	Dir string
	// Allowed lists the folders and single files that the file tools may use.
	// They need not exist yet. Nil means Dir.
	Allowed []string
	// Denied lists paths that are never read, written, listed or searched, even
	// inside Allowed or through a symbolic link. An Allowed path that is written
	// as lying inside a Denied one wins, but a search from outside still does
	// not pass through the Denied folder to reach it.
	Denied []string
	// Tools names the tools to make. Nil means all.
	Tools []string

	// MaxReadBytes limits the text that one call takes from a file: what
	// read_file returns, and the size of a file that must be held whole, to be
	// edited or shown to BeforeWrite. The default is 1,000,000.
	MaxReadBytes int

	MaxFinds       int // paths from find_files; default 200
	MaxMatches     int // lines from grep; default 100
	MaxEntries     int // entries from list_directory; default 500
	MaxOutputBytes int // text of any result, notices included; default 50,000, at least 512

	// ShellTimeout ends a command that names no timeout of its own. The default
	// is 30 seconds. The model may ask for up to this or ten minutes, whichever
	// is longer.
	ShellTimeout time.Duration
	// BlockedCommands adds to the built-in blocklist. An entry is a program
	// followed by any arguments that must be there, in that order: "git push"
	// blocks "git -C src push -f" and not "git pull". An entry that is not a
	// simple command, such as "| sh", is looked for as text.
	BlockedCommands []string

	// BeforeWrite is called before write_file or edit_file changes anything,
	// and an error stops the write. It may keep c's slices but not modify them.
	// Setting it promises that changes can be undone: the two tools then have
	// [steward.EffectUndoable].
	BeforeWrite func(ctx context.Context, c Change) error
}

// A Change is a write that is about to happen. It may yet fail.
type Change struct {
	Path          string // absolute, with links resolved
	Existed       bool
	Before, After []byte
	Mode          fs.FileMode // kept if the file existed; else 0644, before the umask
	NewDirs       []string    // the folders that the write will create, outermost first
}

// A box is a Config that has been checked, and has its defaults filled in and
// its paths made absolute.
type box Config

var makers = map[string]func(*box) steward.Tool{
	"read_file":      (*box).readTool,
	"write_file":     (*box).writeTool,
	"edit_file":      (*box).editTool,
	"list_directory": (*box).listTool,
	"find_files":     (*box).findTool,
	"grep":           (*box).grepTool,
	"run_shell":      (*box).shellTool,
}

// New returns the tools that c describes, sorted by name. It is cheap, and the
// tools hold nothing open between calls and are safe for concurrent use.
func New(c Config) ([]steward.Tool, error) {
	b := box(c)
	if err := cmp.Or(b.settleLimits(), b.settlePaths()); err != nil {
		return nil, fmt.Errorf("toolbox: %w", err)
	}
	b.BlockedCommands = slices.Clone(c.BlockedCommands)

	all := slices.Sorted(maps.Keys(makers))
	for _, name := range c.Tools {
		if makers[name] == nil {
			return nil, fmt.Errorf("toolbox: there is no tool %q; choose from %s", name, strings.Join(all, ", "))
		}
	}
	var tools []steward.Tool
	for _, name := range all {
		if c.Tools == nil || slices.Contains(c.Tools, name) {
			tools = append(tools, makers[name](&b))
		}
	}
	return tools, nil
}

func (b *box) settleLimits() error {
	b.MaxReadBytes = cmp.Or(b.MaxReadBytes, 1_000_000)
	b.MaxFinds = cmp.Or(b.MaxFinds, 200)
	b.MaxMatches = cmp.Or(b.MaxMatches, 100)
	b.MaxEntries = cmp.Or(b.MaxEntries, 500)
	b.MaxOutputBytes = cmp.Or(b.MaxOutputBytes, 50_000)
	b.ShellTimeout = cmp.Or(b.ShellTimeout, 30*time.Second)
	if min(b.MaxReadBytes, b.MaxFinds, b.MaxMatches, b.MaxEntries) < 0 || b.ShellTimeout < 0 {
		return errors.New("a limit is negative; use 0 for the default")
	}
	if b.MaxOutputBytes < 2*noticeRoom {
		return fmt.Errorf("MaxOutputBytes is %d; it must be at least %d to have room for a notice", b.MaxOutputBytes, 2*noticeRoom)
	}
	return nil
}

func (b *box) settlePaths() (err error) {
	if b.Dir, err = userfile.Abs(b.Dir); err != nil {
		return err
	}
	if b.Allowed == nil {
		b.Allowed = []string{b.Dir}
	}
	if b.Allowed, err = b.absAll("Allowed", b.Allowed); err != nil {
		return err
	}
	b.Denied, err = b.absAll("Denied", b.Denied)
	return err
}

func (b *box) absAll(field string, names []string) ([]string, error) {
	var paths []string
	for _, name := range names {
		if name == "" {
			return nil, fmt.Errorf(`%s has an empty path; use "." for Dir`, field)
		}
		path, err := b.abs(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths, nil
}
