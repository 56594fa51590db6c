package report

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
)

// Marking wraps a tool that shows the file that it is granted, or named files
// in such a folder. If it shows a marked report, it does as read_report does.
func (s *Store) Marking(tool steward.Tool) steward.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		place := access.DeskOf(ctx).Granted().Path
		// A search is too slow to hold the lock for, and meanwhile a mark may come or go.
		before, err := s.MarkedIn(ctx, place)
		if err != nil {
			return steward.Result{}, err
		}
		result, err := run(ctx, args)
		if err != nil {
			return result, err
		}
		after, err := s.MarkedIn(ctx, place)
		if err != nil {
			return steward.Result{}, err
		}
		for _, r := range slices.Concat(before, after) {
			if strings.EqualFold(r.Path, place) || strings.Contains(result.Text, r.File()) {
				result.Text = access.Fence(result.Text)
				return result, access.Halt(s.Session.MarkOutside(ctx, "report "+r.File()))
			}
		}
		return result, nil
	}
	return tool
}

// MarkedIn returns the marked reports that are at or below a path whose links are resolved.
func (s *Store) MarkedIn(ctx context.Context, place string) ([]Report, error) {
	if !s.overlaps(place) {
		return nil, nil
	}
	entries, err := s.List()
	if err != nil {
		return nil, err
	}
	var found []Report
	for _, entry := range entries {
		if !within(entry.Path, place) {
			continue
		}
		// One that has just gone, or is too large to read, still has the mark on its name.
		content, _, _ := readRegular(entry.Path)
		if outside, err := s.marked(ctx, entry.Report, content); err != nil {
			return nil, fmt.Errorf("cannot tell whether %s comes of outside content: %w", entry.File(), err)
		} else if outside {
			found = append(found, entry.Report)
		}
	}
	return found, nil
}

// overlaps says whether a path is in the reports folder, or above it. None leads to a folder that cannot be found.
func (s *Store) overlaps(place string) bool {
	dir, err := s.Dir()
	return err == nil && (within(place, dir) || within(dir, place))
}

func within(path, dir string) bool { return access.Covering([]string{dir}, path) != "" }
