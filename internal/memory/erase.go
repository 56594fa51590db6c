package memory

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

// An Erasure is what was deleted.
type Erasure struct {
	Entities []string `json:"entities"`
	Versions int      `json:"versions"`
	Links    int      `json:"links"`
	Turns    int      `json:"turns"`

	// Runs are those in which the erased things were said or saved.
	Runs []string `json:"-"`

	texts []string // folded
}

// folded ignores case and spacing, since recall puts a text on one line.
func folded(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// opening is as much of a text as recall keeps when it shortens one.
func opening(text string) string {
	text = folded(text)
	return strings.ToValidUTF8(text[:min(len(text), 300)], "")
}

// RemainsIn says whether a JSON document, such as an item of a session's log,
// holds some of the erased text.
func (e Erasure) RemainsIn(document []byte) bool {
	for tokens := json.NewDecoder(bytes.NewReader(document)); ; {
		token, err := tokens.Token()
		if err != nil {
			return false
		}
		if text, ok := token.(string); ok {
			text = folded(text)
			if slices.ContainsFunc(e.texts, func(erased string) bool { return strings.Contains(text, erased) }) {
				return true
			}
		}
	}
}

// ErrStillOnDisk is returned with an [Erasure] that is complete but for bytes in the write-ahead log.
var ErrStillOnDisk = errors.New("erased, but a busy reader keeps the old bytes in the database's log; they go when every Steward process has ended")

// Erase deletes for good every version of an entity, with its links, or else
// the turn that has that id. A turn whose id is not unique is "conversation/id".
func (m *Memory) Erase(ctx context.Context, name string) (Erasure, error) {
	return m.erase(ctx, func(w *writer) (ids []string, turns []Item, err error) {
		id, unknown := resolve(ctx, w, name)
		if !errors.Is(unknown, ErrUnknown) {
			return []string{id}, nil, unknown
		}
		turns, err = store.All(ctx, w, (*Item).turnFields, selectTurns+`WHERE id = $1 OR conversation || '/' || id = $1 ORDER BY seq`, name)
		switch {
		case err != nil:
			return nil, nil, err
		case len(turns) == 0:
			return nil, nil, unknown
		case len(turns) > 1:
			return nil, nil, fmt.Errorf("%d turns have the id %q; add the conversation, as in %s/%s", len(turns), name, turns[0].Conversation, turns[0].ID)
		}
		return nil, turns, nil
	})
}

// EraseText is [Memory.Erase] for every entity that has ever held the text, in
// any letter case, and every turn that does.
func (m *Memory) EraseText(ctx context.Context, text string) (Erasure, error) {
	if strings.TrimSpace(text) == "" {
		return Erasure{}, InvalidError("the text is empty")
	}
	text = strings.ToLower(text)
	// Compared here, since the databases fold case differently.
	holds := func(it Item) bool {
		return slices.ContainsFunc(append([]string{it.Text, it.Key, it.Data, it.Speaker}, it.Tags...),
			func(field string) bool { return strings.Contains(strings.ToLower(field), text) })
	}
	erasure, err := m.erase(ctx, func(w *writer) (ids []string, turns []Item, err error) {
		for it, err := range everything(ctx, w) {
			switch {
			case err != nil:
				return nil, nil, err
			case !holds(it):
			case it.Kind == KindTurn:
				turns = append(turns, it)
			default:
				ids = append(ids, it.subject())
			}
		}
		slices.Sort(ids)
		return slices.Compact(ids), turns, nil
	})
	erasure.texts = []string{folded(text)}
	return erasure, err
}

func (m *Memory) erase(ctx context.Context, choose func(*writer) (subjects []string, turns []Item, err error)) (Erasure, error) {
	e := Erasure{Entities: []string{}}
	err := m.write(ctx, func(w *writer) error {
		subjects, doomed, err := choose(w)
		if err != nil {
			return err
		}
		for _, turn := range doomed {
			if err := w.exec(ctx, `DELETE FROM memory_turns WHERE ref = $1`, turn.ref()); err != nil {
				return err
			}
		}
		for _, subject := range subjects {
			versions, err := w.deleteSubject(ctx, subject)
			if err != nil {
				return err
			}
			doomed = append(doomed, versions...)
		}
		var refs []string
		for _, it := range doomed {
			if e.count(it); it.Kind != KindLink {
				refs = append(refs, it.ref())
			}
		}
		return m.Index.Delete(ctx, w.tx, refs...)
	})
	if err != nil {
		return Erasure{}, err
	}
	slices.Sort(e.texts)
	e.Entities, e.texts = slices.Compact(e.Entities), slices.Compact(e.texts)
	return e, m.scrub(ctx)
}

func (e *Erasure) count(it Item) {
	if it.Source.Run != "" {
		e.Runs = append(e.Runs, it.Source.Run)
	}
	switch it.Kind {
	case KindFact:
		e.Versions++
		e.Entities, e.texts = append(e.Entities, it.Entity()), append(e.texts, opening(it.Text))
	case KindTurn:
		e.Turns++
		e.texts = append(e.texts, opening(it.Text))
	case KindLink:
		e.Links++
	}
}

// deleteSubject deletes and returns a subject's versions and those of its
// links, and leaves their names in no other table.
func (w *writer) deleteSubject(ctx context.Context, subject string) ([]Item, error) {
	versions, err := store.All(ctx, w, (*Item).versionFields, `
		DELETE FROM memory_versions WHERE subject = $1 OR kind = 'link' AND link_from = $1 OR kind = 'link' AND link_to = $1
		RETURNING `+versionColumns, subject)
	if err != nil {
		return nil, err
	}
	for _, v := range versions {
		for _, table := range []string{"memory_changes", "memory_imports", "memory_uses"} {
			if err := w.exec(ctx, `DELETE FROM `+table+` WHERE subject = $1`, v.subject()); err != nil {
				return nil, err
			}
		}
	}
	return versions, nil
}

// scrub removes from the database's files what has been deleted.
func (m *Memory) scrub(ctx context.Context) error {
	err := m.DB.Scrub(ctx, append(recall.Tables(), "memory_versions", "memory_turns", "memory_changes", "memory_imports", "memory_uses")...)
	if errors.Is(err, store.ErrBusy) {
		return ErrStillOnDisk
	}
	return err
}
