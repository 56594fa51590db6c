package report

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/toolbox"
)

// A report that may hold strangers' words is marked twice. The mark on its name
// outlasts a person's edits. The mark on its content outlasts a new name, and
// is still there when undo brings back what was replaced or deleted.

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (s *Store) marked(ctx context.Context, r Report, content []byte) (bool, error) {
	marks, err := store.First(ctx, s.DB, store.Column[int],
		`SELECT count(*) FROM report_marks WHERE subject IN ($1, $2)`, r.File(), digest(content))
	return marks > 0, err
}

// mark is called before a change, and says whether the report will be marked after it.
func (s *Store) mark(ctx context.Context, e edit, c toolbox.Change) (outside bool, err error) {
	var subjects []string
	if c.Existed {
		was, err := s.marked(ctx, e.Report, c.Before)
		if err != nil {
			return false, err
		}
		if was && len(c.Before) > 0 {
			subjects, outside = append(subjects, digest(c.Before)), e.appends
		}
	}
	if !outside && s.Session != nil && len(c.After) > 0 {
		if outside, err = s.Session.Outside(ctx); err != nil {
			return false, err
		}
	}
	if outside {
		subjects = append(subjects, e.File(), digest(c.After))
	}
	if len(subjects) == 0 {
		return false, nil
	}
	return outside, s.DB.WriteDurably(ctx, func(tx *sql.Tx) error {
		for _, subject := range subjects {
			if _, err := tx.ExecContext(ctx, `INSERT INTO report_marks (subject) VALUES ($1) ON CONFLICT DO NOTHING`, subject); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) unmark(ctx context.Context, r Report) error {
	_, err := s.DB.Exec(ctx, `DELETE FROM report_marks WHERE subject = $1`, r.File())
	return err
}

// consult returns what use makes of a report's text, as a model may have it.
func (s *Store) consult(ctx context.Context, r Report, use func(text string) (string, error)) (string, error) {
	content, outside, err := s.readMarked(ctx, r)
	if err != nil {
		return "", err
	}
	if !outside {
		return use(decode(content))
	}
	if s.Session != nil {
		if err := s.Session.MarkOutside(ctx, "report "+r.File()); err != nil {
			return "", access.Halt(err)
		}
	}
	text, err := use(decode(content))
	if err != nil {
		return "", errors.New(access.Fence(err.Error())) // an error can quote the report
	}
	return access.Fence(text), nil
}

// Snapshot returns a report's text, and whether it comes of outside content.
func (s *Store) Snapshot(ctx context.Context, r Report) (text string, outside bool, err error) {
	content, outside, err := s.readMarked(ctx, r)
	return decode(content), outside, err
}

// readMarked holds the lock, so that the content and the mark belong together.
func (s *Store) readMarked(ctx context.Context, r Report) (content []byte, outside bool, err error) {
	held, err := lock(ctx, filepath.Dir(r.Path))
	if err != nil {
		return nil, false, err
	}
	defer held.Close()
	if content, _, err = readRegular(r.Path); err != nil {
		return nil, false, err
	}
	outside, err = s.marked(ctx, r, content)
	return content, outside, access.Halt(err)
}
