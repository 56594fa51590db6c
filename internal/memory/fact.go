package memory

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/steward/steward/internal/store"
)

// A Fact is news about the entity "Type:Key".
type Fact struct {
	Type, Key, Text string
	Tags            []string
	Confidence      float64   // up to 1; zero is 1
	Data            string    // JSON of any shape, kept but not searched
	ValidFrom       time.Time // zero is now
	ValidTo         time.Time // zero is until the next version
	Source          Source
}

// An InvalidError says why something cannot be stored as it is.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

const errBackwards = InvalidError("a period must end after it starts")

// maxName is the most bytes in a type, key or relation. They are indexed, and shown in tables.
const maxName = 500

// Add supersedes what is believed of an entity from the fact's ValidFrom, up to
// the next version if there is one. Saying again what is already believed adds
// no version, and returns the one that there is.
func (m *Memory) Add(ctx context.Context, f Fact) (Item, error) {
	news, err := m.vet(Item{
		Kind: KindFact, Type: f.Type, Key: f.Key, Text: f.Text, Tags: f.Tags, Confidence: f.Confidence, Data: f.Data,
		ValidFrom: exact(f.ValidFrom), ValidTo: exact(f.ValidTo), Source: f.Source,
	})
	if err != nil {
		return Item{}, err
	}
	err = m.write(ctx, func(w *writer) error {
		news, err = w.learnUndoably(ctx, news)
		return err
	})
	return news, err
}

// vet returns a fact or a link as it is to be stored, or an [InvalidError].
func (m *Memory) vet(it Item) (Item, error) {
	var err error
	if it.Kind == KindLink {
		err = cmp.Or(m.vetName("relation", &it.Relation), m.vetName("link's start", &it.From), m.vetName("link's end", &it.To))
		it.Type, it.Key, it.Text = "", "", it.From+" "+it.Relation+" "+it.To
	} else {
		err = cmp.Or(m.vetName("type", &it.Type), m.vetName("key", &it.Key))
		it.Text = strings.TrimSpace(m.clean(it.Text))
	}
	var tags []string
	for _, tag := range it.Tags {
		if tag = strings.TrimSpace(m.clean(tag)); tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	it.Tags, it.Data = tags, m.clean(it.Data)
	switch {
	case err != nil:
	case it.Text == "":
		err = InvalidError("the text is empty")
	case strings.Contains(it.Type, ":"):
		err = InvalidError("a type cannot have a colon, which parts it from the key")
	case !(it.Confidence >= 0 && it.Confidence <= 1):
		err = InvalidError("confidence must be between 0 and 1")
	case it.Data != "" && !json.Valid([]byte(it.Data)):
		err = InvalidError("the data is not JSON")
	}
	return it, err
}

func (m *Memory) vetName(what string, name *string) error {
	switch *name = strings.TrimSpace(m.clean(*name)); {
	case *name == "":
		return InvalidError("the " + what + " is missing")
	case len(*name) > maxName, strings.ContainsFunc(*name, unicode.IsControl):
		return InvalidError(fmt.Sprintf("the %s must be one line of at most %d bytes", what, maxName))
	}
	return nil
}

// Correct gives a version of a fact another text from a time on, and keeps its
// tags and data. If since is zero, the old text was wrong from the start. The
// version must still be believed, so that nobody corrects what they have not seen.
func (m *Memory) Correct(ctx context.Context, version, text string, since time.Time, s Source) (news Item, err error) {
	err = m.write(ctx, func(w *writer) error {
		old, err := store.First(ctx, w, (*Item).versionFields, selectVersions+`WHERE id = $1 AND kind = 'fact' AND tx_to IS NULL`, version)
		if errors.Is(err, sql.ErrNoRows) {
			return InvalidError("the fact has changed meanwhile; open it again")
		} else if err != nil {
			return err
		}
		news = Item{Kind: KindFact, Type: old.Type, Key: old.Key, Text: text, Tags: old.Tags, Data: old.Data, Source: s}
		if news.ValidFrom = cmp.Or(exact(since), old.ValidFrom); old.valid().endsAfter(news.ValidFrom) {
			news.ValidTo = old.ValidTo
		}
		if news, err = m.vet(news); err != nil {
			return err
		}
		if news.ValidFrom.Before(old.ValidFrom) { // as mere news, it would end where the old text starts
			timeline, err := w.timeline(ctx, old.Entity())
			if err != nil {
				return err
			}
			if _, err := w.vacate(ctx, timeline, news.valid()); err != nil {
				return err
			}
		}
		news, err = w.learnUndoably(ctx, news)
		return err
	})
	return news, err
}

// Expire records that an entity was true until at, or now if that is zero, and
// is not from then on. It returns the entity's id.
func (m *Memory) Expire(ctx context.Context, name string, at time.Time, s Source) (entity string, err error) {
	return m.end(ctx, name, s, func(_ []Item, now time.Time) period { return period{from: cmp.Or(exact(at), now)} })
}

// Retract records that a version of an entity was never true: the one valid at
// the given time. If that is zero, it is the one valid now, or else the last.
// It returns the entity's id.
func (m *Memory) Retract(ctx context.Context, name string, at time.Time, s Source) (entity string, err error) {
	return m.end(ctx, name, s, func(timeline []Item, now time.Time) period {
		if i := slices.IndexFunc(timeline, validAt(cmp.Or(at, now))); i >= 0 {
			return timeline[i].valid()
		}
		if at.IsZero() && len(timeline) > 0 {
			return timeline[len(timeline)-1].valid()
		}
		return period{now, now}
	})
}

// ErrNotValid is wrapped by the error for an expiry or a retraction that finds nothing to end.
var ErrNotValid = errors.New("is not valid at that time, so nothing changed")

// end takes the period that choose returns out of an entity's timeline.
func (m *Memory) end(ctx context.Context, name string, s Source, choose func(timeline []Item, now time.Time) period) (entity string, err error) {
	err = m.write(ctx, func(w *writer) error {
		if entity, err = resolve(ctx, w, name); err != nil {
			return err
		}
		timeline, err := w.timeline(ctx, entity)
		if err != nil {
			return err
		}
		if found, err := w.vacate(ctx, timeline, choose(timeline, w.now)); err != nil || !found {
			return cmp.Or(err, fmt.Errorf("%s %w", entity, ErrNotValid))
		}
		return w.journal(ctx, entity, s)
	})
	return entity, err
}

// entities returns the ids that name could mean: itself, or those that have it as their key.
func entities(ctx context.Context, q store.Querier, name string) ([]string, error) {
	ids, err := store.All(ctx, q, store.Column[string],
		`SELECT DISTINCT subject FROM memory_versions WHERE kind = 'fact' AND (subject = $1 OR key = $1) ORDER BY subject`, name)
	switch {
	case err != nil:
		return nil, err
	case len(ids) == 0:
		return nil, fmt.Errorf("%q is %w; search to find its key", name, ErrUnknown)
	case slices.Contains(ids, name):
		return []string{name}, nil
	}
	return ids, nil
}

// resolve returns the one entity that name means.
func resolve(ctx context.Context, q store.Querier, name string) (string, error) {
	ids, err := entities(ctx, q, name)
	if err != nil {
		return "", err
	}
	if len(ids) > 1 {
		return "", fmt.Errorf("%q could be %s; say which", name, strings.Join(ids, " or "))
	}
	return ids[0], nil
}

// History returns every version that there has been of an entity, or of all
// that have the key, in the order in which they came to be believed.
func (m *Memory) History(ctx context.Context, name string) ([]Item, error) {
	ids, err := entities(ctx, m.DB, name)
	if err != nil {
		return nil, err
	}
	var history []Item
	for _, id := range ids {
		versions, err := m.versions(ctx, `WHERE subject = $1 ORDER BY tx_from, valid_from`, id)
		if err != nil {
			return nil, err
		}
		history = append(history, versions...)
	}
	return history, nil
}

func (m *Memory) versions(ctx context.Context, where string, args ...any) ([]Item, error) {
	return store.All(ctx, m.DB, (*Item).versionFields, selectVersions+where, args...)
}
