package movein

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steward/steward/internal/store"
)

// A running daemon gets its turn between two batches. It polls for SQLite's lock, so it needs a gap to find.
const (
	batchSize = 200
	batchGap  = 20 * time.Millisecond
)

var errChanged = errors.New("it has changed in ai-assist since an earlier import; change it here by hand")

// A mark says that a thing has been carried over, and in which version. Both
// are digests, so nothing of an erased memory is left in them.
type mark struct{ key, version string }

// markOf names a thing by what it is and not where, so that a copy of the old folder adds nothing.
func (m *move) markOf(id string, content any) mark {
	return mark{"import:" + digest(m.part().Name+":"+id), digest(content)}
}

func digest(content any) string {
	text, _ := json.Marshal(content) // it was all read from text
	return fmt.Sprintf("%x", sha256.Sum256(text))[:24]
}

// isNew accounts for a thing that an earlier import has carried, or says that none has.
func (m *move) isNew(ctx context.Context, item string, k mark) (bool, error) {
	switch version, err := m.db.Metadata(ctx, k.key); {
	case err != nil, version == "":
		return err == nil, err
	case version == k.version:
		m.count(false)
	default:
		m.leave(item, errChanged)
	}
	return false, nil
}

// carry brings over a thing that lives in a file. Put says whether it added
// it, and must add nothing if the home has the same. Its error leaves the thing out.
func (m *move) carry(ctx context.Context, item string, content any, put func() (added bool, err error)) error {
	k := m.markOf(item, content)
	if fresh, err := m.isNew(ctx, item, k); !fresh {
		return err
	}
	added, err := put()
	if err != nil {
		m.leave(item, err)
		return context.Cause(ctx)
	}
	m.count(added)
	return m.db.SetMetadata(ctx, k.key, k.version)
}

// A row is a thing that lives in the database.
type row struct {
	mark
	item  string
	put   func(tx *sql.Tx) error
	renew func(tx *sql.Tx) error // takes a later version; may be nil
}

// A rowError is a fault of one row, and not of the database.
type rowError struct{ error }

// carryRows writes rows in batches. A batch that fails is tried row by row,
// since PostgreSQL does not let a transaction go on after a failure.
func (m *move) carryRows(ctx context.Context, rows []row) error {
	for batch := range slices.Chunk(rows, batchSize) {
		err := m.write(ctx, batch)
		if errors.As(err, new(rowError)) {
			err = m.writeSingly(ctx, batch)
		}
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		if len(batch) == batchSize {
			time.Sleep(batchGap)
		}
	}
	return nil
}

func (m *move) writeSingly(ctx context.Context, rows []row) error {
	for _, r := range rows {
		err := m.write(ctx, []row{r})
		if fault, ok := errors.AsType[rowError](err); ok {
			m.leave(r.item, fault.error)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (m *move) write(ctx context.Context, rows []row) error {
	added, notes := 0, len(m.Notes)
	err := m.db.Write(ctx, func(tx *sql.Tx) error {
		for _, r := range rows {
			version, err := store.MetadataIn(ctx, tx, r.key)
			switch {
			case err != nil:
				return err
			case version == r.version:
				continue
			case version == "":
				err = r.put(tx)
			case r.renew != nil:
				err = r.renew(tx)
			default:
				err = errChanged
			}
			if err != nil {
				return rowError{err}
			}
			if err := store.SetMetadataIn(ctx, tx, r.key, r.version); err != nil {
				return err
			}
			added++
		}
		return nil
	})
	if err != nil {
		m.Notes = m.Notes[:notes]
		return err
	}
	m.part().Imported += added
	m.part().Already += len(rows) - added
	return nil
}
