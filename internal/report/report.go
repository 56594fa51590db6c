// Package report keeps the documents and tables that the assistant writes for
// its user, as plain files in one folder, and queries JSON files.
package report

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/toolbox"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "report", Files: migrations}

// DirVariable names the reports folder.
const DirVariable = "STEWARD_REPORTS_DIR"

var folder = home.Setting[string]{Name: DirVariable, Kind: home.Text, Help: "The folder for reports; ~/steward/BOT/reports if unset"}

// Settings lists this package's settings.
func Settings() []home.Info { return []home.Info{folder.Info()} }

// A Session knows whether a run has seen what strangers may have written.
type Session interface {
	Outside(ctx context.Context) (bool, error)
	MarkOutside(ctx context.Context, source string) error
}

// A Store is one bot's reports. Record and Session are nil outside a run.
type Store struct {
	Home *home.Home
	DB   *store.DB
	// Record is called before each change, for undo. A deletion has a nil After.
	Record  func(context.Context, toolbox.Change) error
	Session Session
}

// A Report is a file in the reports folder, which may not exist yet.
type Report struct {
	Name   string `json:"name"` // without its extension
	Format Format `json:"format"`
	Path   string `json:"path"`
}

// File returns the report's name with its extension.
func (r Report) File() string { return filepath.Base(r.Path) }

// An Entry describes a report that exists.
type Entry struct {
	Report
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// Dir returns the reports folder, with its links resolved. The first write makes it.
func (s *Store) Dir() (string, error) {
	dir, err := folder.Get(s.Home)
	if err != nil {
		return "", err
	}
	if dir == "" {
		dir = filepath.Join("~", "steward", s.Home.Bot, "reports")
	}
	if dir, err = userfile.Abs(dir); err == nil {
		dir, err = userfile.Resolve(dir)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the reports folder: %w; set %s", err, folder.Name)
	}
	return dir, nil
}

// List returns the reports, the latest first.
func (s *Store) List() ([]Entry, error) {
	dir, err := s.Dir()
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries := []Entry{}
	for _, file := range files {
		r, ok := reportAt(filepath.Join(dir, file.Name()))
		if !ok || !file.Type().IsRegular() {
			continue
		}
		info, err := file.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted meanwhile
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{r, info.Size(), info.ModTime()})
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Modified.Compare(a.Modified) })
	return entries, nil
}

// Read returns a report's text for a person. It does not mark the session.
func (s *Store) Read(r Report) (string, error) {
	content, _, err := readRegular(r.Path)
	return decode(content), err
}

// Delete removes a report.
func (s *Store) Delete(ctx context.Context, r Report) error {
	return s.apply(ctx, edit{Report: r})
}
