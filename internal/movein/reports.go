package movein

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/report"
)

func (m *move) reports(ctx context.Context) error {
	to, err := (&report.Store{Home: m.home}).Dir()
	if err == nil && userfile.Within(to, m.old.Dir) {
		err = fmt.Errorf("%s is in ai-assist's folder, which an import never changes; set STEWARD_REPORTS_DIR to another", to)
	}
	if err != nil {
		m.leave("all reports", err)
		return nil
	}
	folders, found := []string{to}, map[string]string{} // the home may share a folder with ai-assist
	for _, written := range []string{m.env[oldPrefix+"REPORTS_DIR"], "~/ai-assist/reports", "~/ai-reports"} {
		path, _ := m.locate(written)
		if dir, err := resolve(path); err == nil && written != "" && !slices.Contains(folders, dir) {
			folders, m.used = append(folders, dir), append(m.used, dir)
			if err := m.reportsIn(ctx, dir, to, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// reportsIn adds to found the folder that each name was first seen in.
func (m *move) reportsIn(ctx context.Context, from, to string, found map[string]string) error {
	entries, err := os.ReadDir(from)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.leave(from, err)
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(from, entry.Name())
		switch {
		case name[0] == '.':
		case entry.IsDir() || !slices.Contains([]string{".md", ".jsonl", ".csv", ".tsv"}, filepath.Ext(name)):
			m.leave(path, errors.New("a report is a .md, .jsonl, .csv or .tsv file"))
		case found[name] != "":
			m.leave(path, fmt.Errorf("the report of that name in %s comes first", found[name]))
		default:
			found[name] = from
			if _, err := m.carryFile(ctx, name, path, filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
