package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/store"
)

// A collector copies what belongs in an archive to a folder, where it holds still.
type collector struct {
	home                    *home.Home
	stage, reports, archive string

	root     string            // the home, with its links resolved
	redacted map[string]string // the texts of the mixed files, by name
	open     []string          // the folders that are being walked
	manifest manifest
	notes    []string
}

// collect takes the database last, so that it knows of every file. It holds,
// for one, the marks of the reports that strangers have had a hand in.
func (c *collector) collect(ctx context.Context, db *store.DB) (err error) {
	if c.root, err = userfile.Resolve(c.home.Dir); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(c.stage, 0o700), c.collectHome(ctx)); err != nil {
		return err
	}
	if c.reports != c.root {
		if err := c.folder(ctx, c.reports, strings.TrimSuffix(reportsPrefix, "/")); err != nil {
			return err
		}
	}
	snapshot := filepath.Join(c.stage, databaseName)
	if err := db.Snapshot(ctx, snapshot); err != nil {
		return err
	}
	f, err := os.Open(snapshot)
	if err != nil {
		return err
	}
	defer f.Close()
	e := entry{Name: databaseName, Mode: 0o600, Modified: c.manifest.Created}
	e.Size, e.SHA256, err = checksum(stoppable{ctx, f})
	c.manifest.Entries = append(c.manifest.Entries, e)
	return err
}

// collectHome holds up installations and edits, so that the records of what is installed match the folders.
func (c *collector) collectHome(ctx context.Context) error {
	for _, name := range []string{plugin.InstallLock, home.EditLock} {
		lock := flock.New(c.home.Path(name))
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return err
		}
		defer lock.Close()
	}
	if !c.manifest.Secrets {
		r := redact(c.home)
		c.redacted, c.manifest.Missing = r.texts, r.missing
	}
	return c.folder(ctx, c.root, strings.TrimSuffix(homePrefix, "/"))
}

func (c *collector) folder(ctx context.Context, dir, name string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unlessMissing(err)
	}
	c.open = append(c.open, dir)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	for _, e := range entries {
		// The home is in use, so any file may be gone by now.
		if err := unlessMissing(c.add(ctx, filepath.Join(dir, e.Name()), path.Join(name, e.Name()))); err != nil {
			return err
		}
	}
	return nil
}

// add takes whatever is at a path, under a name in the archive.
func (c *collector) add(ctx context.Context, from, name string) error {
	class, inHome := c.classify(from, name)
	if class == local || from == c.archive || from == c.reports || from == c.root || strings.HasPrefix(path.Base(name), draftPrefix) {
		return nil
	}
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case !utf8.ValidString(name):
		return fmt.Errorf("the name of %q is not UTF-8; rename it", from)
	case info.IsDir():
		return c.folder(ctx, from, name)
	case info.Mode()&fs.ModeSymlink != 0:
		return c.link(ctx, from, name)
	case !info.Mode().IsRegular():
		return c.skip(from, "it is not a regular file")
	case class == ordinary || c.manifest.Secrets:
		return c.file(ctx, from, name, info)
	case class == secret:
		if s := secretFile(inHome); !slices.Contains(c.manifest.Missing, s) {
			c.manifest.Missing = append(c.manifest.Missing, s)
		}
		return nil
	}
	if text, ok := c.redacted[inHome]; ok {
		c.warnOfSecret(from, text)
		return c.store(name, strings.NewReader(text), info)
	}
	return nil // it is among the missing
}

// classify goes by where a file is in the home, if a link has led back there, and else by its name.
func (c *collector) classify(from, name string) (_ class, inHome string) {
	inHome, ok := strings.CutPrefix(name, homePrefix)
	if !ok {
		if old, _ := path.Match(reportsPrefix+"steward-*.tar.gz", name); old {
			return local, ""
		}
		return ordinary, ""
	}
	if actual, ok := strings.CutPrefix(from, c.root+"/"); ok && classOf(inHome) == ordinary {
		inHome = actual
	}
	return classOf(inHome), inHome
}

// link follows those of the home, as a dotfile manager makes them.
func (c *collector) link(ctx context.Context, from, name string) error {
	written, err := os.Readlink(from)
	if l := (link{name, written}); err != nil {
		return err
	} else if l.staysInside() {
		c.manifest.Links = append(c.manifest.Links, l)
		return nil
	}
	switch target, err := filepath.EvalSymlinks(from); {
	case strings.HasPrefix(name, reportsPrefix):
		return c.skip(from, "a link is no report")
	case err != nil:
		return c.skip(from, "the link leads nowhere")
	case slices.ContainsFunc(c.open, func(dir string) bool { return userfile.Within(dir, target) }):
		return c.skip(from, "the link leads round in a loop")
	default:
		return c.add(ctx, target, name)
	}
}

func (c *collector) skip(from, why string) error {
	c.notes = append(c.notes, fmt.Sprintf("%s is left out: %s.", from, why))
	return nil
}

func (c *collector) file(ctx context.Context, from, name string, info fs.FileInfo) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	if c.manifest.Secrets || info.Size() > userfile.MaxSize || copyOf(name) != "" {
		return c.store(name, stoppable{ctx, f}, info)
	}
	var text strings.Builder
	err = c.store(name, io.TeeReader(stoppable{ctx, f}, &text), info)
	c.warnOfSecret(from, text.String())
	return err
}

// warnOfSecret changes nothing, since a password may also be an ordinary word.
func (c *collector) warnOfSecret(from, text string) {
	if c.home.Secrets.Mask(text) != text {
		c.notes = append(c.notes, from+" holds a secret in a place where none is expected, so that is in the backup.")
	}
}

func (c *collector) store(name string, content io.Reader, info fs.FileInfo) (err error) {
	e := entry{Name: name, Mode: tame(info.Mode()), Modified: info.ModTime().UTC()}
	e.Size, e.SHA256, err = writeFile(filepath.Join(c.stage, name), content, e.Mode, e.Modified)
	c.manifest.Entries = append(c.manifest.Entries, e)
	return err
}
