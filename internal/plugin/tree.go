package plugin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/steward/steward/internal/base/userfile"
)

// A tree is the files of a source, which nobody has vetted.
type tree struct {
	source  source
	root    string // no link may lead out of it
	dir     string // the part that is wanted
	commit  string
	notices []string
}

func openTree(root string, s source) (tree, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return tree{}, err
	}
	subdir := s.subdir
	s.subdir = ""
	return tree{source: s, root: root, dir: root}.below(subdir)
}

// below narrows t to one of its folders.
func (t tree) below(subdir string) (tree, error) {
	dir, err := t.resolve(filepath.Join(t.dir, subdir))
	if err == nil && !isDir(dir) {
		err = errors.New("it is a file")
	}
	if err != nil {
		return tree{}, fmt.Errorf("cannot use the folder %q of %s: %w", subdir, t.source, err)
	}
	t.dir, t.source = dir, t.source.below(subdir)
	return t, nil
}

// resolve follows the links in a path, as long as it ends up inside the tree.
func (t tree) resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return "", errors.New("it leads nowhere")
	case !userfile.Within(target, t.root):
		return "", errors.New("it leads outside the source")
	}
	return target, nil
}

// A copier makes a self-contained copy of a tree, and hashes it on the way.
type copier struct {
	tree      tree
	to        string
	hidden    string // a folder to leave out
	left      allowance
	open      []string // the folders being copied, to notice loops
	all, code hash.Hash
	notices   []string
}

// stage copies t into a new folder of the home. Nothing uses the copy until
// the draft's record is saved.
func (c *change) stage(ctx context.Context, t tree, name string) (*draft, error) {
	if !safeName(name) {
		return nil, fmt.Errorf("%s cannot be called %q: a name is up to 64 letters, digits, dots, dashes and underscores", t.source, name)
	}
	home, err := filepath.EvalSymlinks(c.Home.Dir)
	if err != nil {
		return nil, err
	}
	folder, err := c.newFolder()
	if err != nil {
		return nil, err
	}
	cp := copier{tree: t, to: filepath.Join(folder, name), left: c.limit, all: sha256.New(), code: sha256.New()}
	if userfile.Within(home, t.root) {
		cp.hidden = home // its secrets must not end up among a skill's files
	}
	if err := cp.folder(ctx, t.dir, "."); err != nil {
		return nil, fmt.Errorf("cannot copy %s: %w", t.source, err)
	}
	return &draft{
		notices: slices.Concat(t.notices, cp.notices),
		Record: Record{
			Name: name, Source: t.source.String(), SourceType: t.source.kind, Ref: t.source.ref, Commit: t.commit,
			Dir: cp.to, Copy: filepath.Base(folder),
			Hash: fmt.Sprintf("%x", cp.all.Sum(nil)), CodeHash: fmt.Sprintf("%x", cp.code.Sum(nil)),
		},
	}, nil
}

// folder copies the folder at from, to name within the copy. So do entry, link and file.
func (c *copier) folder(ctx context.Context, from, name string) error {
	c.open = append(c.open, from)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(c.to, name), 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := c.entry(ctx, filepath.Join(from, entry.Name()), filepath.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) entry(ctx context.Context, from, name string) error {
	if filepath.Base(from) == ".git" || c.hidden != "" && userfile.Within(from, c.hidden) {
		return nil
	}
	if err := errors.Join(context.Cause(ctx), c.left.count()); err != nil {
		return err
	}
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return c.folder(ctx, from, name)
	case info.Mode().IsRegular():
		return c.file(from, name, privateMode(info.Mode()))
	case info.Mode()&os.ModeSymlink != 0:
		return c.link(ctx, from, name)
	}
	return c.skip(name, "it is not a regular file")
}

// link keeps a link whose target is in the copy, as programs in node_modules/.bin
// need. A target elsewhere in the source is copied in the link's place.
func (c *copier) link(ctx context.Context, from, name string) error {
	target, err := c.tree.resolve(from)
	switch {
	case err != nil:
		return c.skip(name, err.Error())
	case slices.ContainsFunc(c.open, func(dir string) bool { return userfile.Within(dir, target) }):
		return c.skip(name, "it leads round in a loop")
	case !userfile.Within(target, c.tree.dir):
		return c.entry(ctx, target, name)
	}
	if target, err = filepath.Rel(filepath.Join(c.tree.dir, filepath.Dir(name)), target); err != nil {
		return err
	}
	c.sum(name, "link to "+target)
	return os.Symlink(target, filepath.Join(c.to, name))
}

func (c *copier) file(from, name string, mode os.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(filepath.Join(c.to, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	content := sha256.New()
	err = c.left.copy(io.MultiWriter(out, content), in)
	c.sum(name, fmt.Sprintf("%o %x", mode, content.Sum(nil)))
	return errors.Join(err, out.Close())
}

func (c *copier) sum(name, content string) {
	name = filepath.ToSlash(name)
	fmt.Fprintf(c.all, "%q %q\n", name, content)
	if !userfile.HasExt(name, ".md") && name != manifestFile && name != catalogFile {
		fmt.Fprintf(c.code, "%q %q\n", name, content)
	}
}

func (c *copier) skip(name, reason string) error {
	c.notices = append(c.notices, fmt.Sprintf("%s is skipped: %s", name, reason))
	return nil
}
