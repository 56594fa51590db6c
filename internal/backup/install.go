package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/store"
)

// holdsReports says whether the reports are in a folder at the top of the home, or are that folder.
func (r *restorer) holdsReports(name string) bool {
	dir, err := userfile.Resolve(r.home.Path(name))
	return err == nil && userfile.Within(r.reports, dir)
}

// checkReports keeps a report from landing among the home's own files, if its folder holds the home.
func (r *restorer) checkReports() error {
	root, err := userfile.Resolve(r.home.Dir)
	if err != nil || !userfile.Within(root, r.reports) {
		return err
	}
	for _, e := range r.manifest.Entries {
		if name, ok := strings.CutPrefix(e.Name, reportsPrefix); ok && userfile.Within(filepath.Join(r.reports, name), root) {
			return fmt.Errorf("the report %s would be written into the home; set %s to a folder of its own", name, report.DirVariable)
		}
	}
	return nil
}

// install moves the unpacked files to their places. Doing it again does no harm.
func (r *restorer) install() error {
	// First, since it may have taken over secrets from the files that go.
	if err := unlessMissing(r.move(home.EnvFile)); err != nil {
		return err
	}
	old, err := r.replaced()
	if err != nil {
		return err
	}
	// What these remember is of another database, and of other servers.
	for _, name := range append(old, "cache", "queue.db", "queue.db-wal", "queue.db-shm") {
		if !r.holdsReports(name) {
			err = errors.Join(err, os.RemoveAll(r.home.Path(name)))
		}
	}
	if err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, e := range r.manifest.Entries {
		if name, ok := strings.CutPrefix(e.Name, homePrefix); ok && name != home.EnvFile {
			err, folders[filepath.Dir(r.home.Path(name))] = r.move(name), true
		} else if name, ok := strings.CutPrefix(e.Name, reportsPrefix); ok {
			err, folders[filepath.Dir(filepath.Join(r.reports, name))] = r.copyReport(name, e), true
		}
		if err != nil {
			return err
		}
	}
	for _, l := range r.manifest.Links {
		path := r.home.Path(strings.TrimPrefix(l.Name, homePrefix))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(l.Target, path)); err != nil {
			return err
		}
	}
	for dir := range folders {
		syncFolder(dir)
	}
	syncFolder(r.home.Dir)
	return nil
}

func (r *restorer) staged(name string) string { return filepath.Join(r.stage, homePrefix, name) }

func (r *restorer) move(name string) error {
	f, err := os.Open(r.staged(name))
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close(), os.MkdirAll(filepath.Dir(r.home.Path(name)), 0o700)); err != nil {
		return err
	}
	return os.Rename(r.staged(name), r.home.Path(name))
}

// copyReport cannot just rename, since the reports may be on another disk. It follows no link out of their folder.
func (r *restorer) copyReport(name string, e entry) error {
	if err := os.MkdirAll(r.reports, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(r.reports)
	if err != nil {
		return err
	}
	defer root.Close()
	in, err := os.Open(filepath.Join(r.stage, e.Name))
	if err != nil {
		return err
	}
	defer in.Close()
	draft := draftPrefix + store.NewID()
	out, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, tame(e.Mode))
	if err != nil {
		return err
	}
	defer root.Remove(draft) //nolint:errcheck // it has usually been renamed
	_, err = io.Copy(out, in)
	if err := errors.Join(err, out.Sync(), out.Close(), root.Chtimes(draft, e.Modified, e.Modified), root.MkdirAll(filepath.Dir(name), 0o700)); err != nil {
		return err
	}
	return root.Rename(draft, name)
}
