package movein

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/store"
)

const (
	maxText = 10_000 // bytes of a free-form entity that are searched; its data has the rest
	doubted = 0.01   // stands for a confidence of 0, which memory takes for "not stated"
)

var origin = memory.Source{Kind: memory.FromImport, Tool: program}

// A translation turns the records of a graph into rows.
type translation struct {
	*move
	memory *memory.Memory
	names  map[string]string // each entity's "type:key", by its id
	linked map[string]bool   // by id
}

// An object is JSON of any shape.
type object map[string]json.RawMessage

// text returns a member for reading: a string without its quotes, and null as "".
func (o object) text(key string) (s string) {
	raw := o[key]
	if json.Unmarshal(raw, &s) == nil {
		return s
	}
	return string(readable(raw))
}

// readable undoes Python's \u escapes, which would hide words from search and secrets from masking.
func readable(raw []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(finite(raw)))
	if decoder.UseNumber(); decoder.Decode(&value) != nil {
		return nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it has just been decoded
	return bytes.TrimSpace(out.Bytes())
}

// fact returns the fact that an entity is, with only its name.
func (r record) fact() memory.Item {
	return memory.Item{Kind: memory.KindFact, Type: strings.ReplaceAll(r.Type, ":", "_"), Key: strings.TrimPrefix(r.ID, r.Type+":"), Source: origin}
}

// date gives an item the record's four times.
func (r record) date(it *memory.Item) error {
	written, times := []string{r.ValidFrom, r.ValidTo, r.TxFrom, r.TxTo}, []*time.Time{&it.ValidFrom, &it.ValidTo, &it.TxFrom, &it.TxTo}
	for i, name := range []string{"valid_from", "valid_to", "tx_from", "tx_to"} {
		var err error
		if *times[i], err = memory.ParseTime(written[i]); err != nil {
			return fmt.Errorf("it is damaged: its %s is not a time", name)
		}
	}
	return nil
}

// retractVoid turns a version that holds at no time into one that was retracted,
// and says whether it did. Ai-assist leaves such a one when a fact is expired
// before its start, or is saved again after its end.
func retractVoid(it *memory.Item) bool {
	void := !it.ValidTo.IsZero() && !it.ValidTo.After(cmp.Or(it.ValidFrom, it.TxFrom))
	if void {
		if it.TxTo.IsZero() {
			it.TxTo = it.TxFrom
			if it.ValidTo.Before(time.Now()) { // then that is when it was called off
				it.TxTo = it.ValidTo
			}
		}
		it.ValidTo = time.Time{}
	}
	if !it.TxTo.IsZero() && !it.TxTo.After(it.TxFrom) {
		it.TxTo, void = it.TxFrom.Add(time.Microsecond), true // the shortest belief that memory can hold
	}
	return void
}

func (t translation) entities(ctx context.Context, records []record) (rows []row) {
	markers := 0
	for _, r := range records {
		it := r.fact()
		var data object
		err := cmp.Or(r.date(&it), decode([]byte(r.Data), &data))
		switch {
		case r.Type == "synthesis_marker":
			markers++
		case err != nil:
			t.leave(r.ID, err)
		case r.Type == "skill_performance":
			rows = append(rows, t.skillUses(ctx, r, it, data))
		case r.Type == "conversation" && it.ValidTo.IsZero() && it.TxTo.IsZero() && !t.linked[r.ID]: // a turn has no end and no link
			rows = append(rows, t.turns(ctx, r, it, data))
		default:
			describe(&it, data, r.Data)
			rows = append(rows, t.version(ctx, r, it))
		}
	}
	if markers > 0 {
		t.leave("synthesis_marker", fmt.Errorf("entities of this type (%d) only record how far ai-assist's synthesis had got", markers))
	}
	return rows
}

// describe gives a fact its text, and whatever else the entity's data says.
func describe(it *memory.Item, data object, raw string) {
	own := slices.Contains([]string{memory.Preference, memory.Lesson, memory.Context, memory.Decision}, it.Type)
	if !own || data.text("content") == "" {
		var members []string
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if text := data.text(key); text != "" {
				members = append(members, key+": "+text)
			}
		}
		it.Text, it.Data = clip.To(cmp.Or(strings.Join(members, "\n"), it.Key), maxText), string(readable([]byte(raw)))
		it.Source.Outside = !own && it.Type != "conversation" // tools wrote the others
		return
	}
	it.Text = data.text("content")
	var metadata object
	if json.Unmarshal(data["metadata"], &metadata) != nil {
		return
	}
	var tags []string
	if json.Unmarshal(metadata["tags"], &tags) == nil {
		it.Tags = tags
		delete(metadata, "tags")
	}
	var confidence *float64
	if json.Unmarshal(metadata["confidence"], &confidence) == nil && confidence != nil && *confidence >= 0 && *confidence <= 1 {
		it.Confidence = max(*confidence, doubted)
		delete(metadata, "confidence")
	}
	if len(metadata) > 0 {
		rest, _ := json.Marshal(metadata) // it has just been decoded
		it.Data = string(readable(rest))
	}
}

func (t translation) version(ctx context.Context, r record, it memory.Item) row {
	void := retractVoid(&it)
	return row{
		mark: t.markOf(r.ID, r), item: r.ID,
		put: func(tx *sql.Tx) error {
			superseded, err := t.memory.Adopt(ctx, tx, it)
			if void {
				t.note(r.ID, "it ended before it began, so it went into memory's history as retracted")
			} else if superseded {
				t.note(r.ID, "memory has a newer version, so this one went into its history")
			}
			return err
		},
		renew: func(tx *sql.Tx) error { return t.memory.Readopt(ctx, tx, it) },
	}
}

func (t translation) turns(ctx context.Context, r record, it memory.Item, data object) row {
	return row{mark: t.markOf(r.ID, r), item: r.ID, put: func(tx *sql.Tx) error {
		at := cmp.Or(it.ValidFrom, it.TxFrom)
		if at.IsZero() {
			return errNoTime
		}
		var turns []memory.Turn
		for _, role := range []steward.Role{steward.RoleUser, steward.RoleAssistant} {
			speaker := string(role)
			turns = append(turns, memory.Turn{
				ID: t.clean(r.ID) + "-" + speaker, Conversation: program + "-" + at.Local().Format(time.DateOnly),
				Speaker: speaker, Text: data.text(speaker), Time: at, Learnt: it.TxFrom, Source: origin,
			})
		}
		return t.memory.AddTurnsIn(ctx, tx, turns...)
	}}
}

func (t translation) skillUses(ctx context.Context, r record, it memory.Item, data object) row {
	return row{mark: t.markOf(r.ID, nil), item: r.ID, put: func(tx *sql.Tx) error {
		var uses int
		last, err := memory.ParseTime(data.text("last_used"))
		if err != nil || json.Unmarshal(data["usage_count"], &uses) != nil {
			return errors.New("it is damaged: it needs a usage_count, and a time as last_used")
		}
		return skills.AdoptUses(ctx, tx, skills.Stat{
			Name: t.clean(cmp.Or(data.text("name"), it.Key)), Uses: uses, LastUsed: store.Time{Time: cmp.Or(last, it.TxFrom)},
		})
	}}
}

// links keeps one that dangles, since what it leads to may be learnt later.
func (t translation) links(ctx context.Context, records []record) (rows []row) {
	for _, r := range records {
		it := memory.Item{
			Kind: memory.KindLink, From: cmp.Or(t.names[r.From], r.From), Relation: r.Type, To: cmp.Or(t.names[r.To], r.To), Source: origin,
		}
		var properties object
		if err := cmp.Or(r.date(&it), decode([]byte(cmp.Or(r.Data, "null")), &properties)); err != nil {
			t.leave(r.ID, err)
			continue
		}
		if len(properties) > 0 {
			it.Data = string(readable([]byte(r.Data)))
		}
		rows = append(rows, t.version(ctx, r, it))
	}
	return rows
}
