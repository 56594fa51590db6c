package memory

import (
	"cmp"
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/steward/steward/internal/store"
)

// A Turn is one message of a conversation.
type Turn struct {
	ID, Conversation, Speaker, Text string
	Time, Learnt                    time.Time // when it was said, and when stored; zero is now
	Source                          Source
}

// AddTurns stores turns in the order in which they were said. It passes over
// an empty one, and one whose conversation already has its id.
func (m *Memory) AddTurns(ctx context.Context, turns ...Turn) error {
	return m.DB.Write(ctx, func(tx *sql.Tx) error { return m.AddTurnsIn(ctx, tx, turns...) })
}

// AddTurnsIn is [Memory.AddTurns] in the caller's transaction.
func (m *Memory) AddTurnsIn(ctx context.Context, tx *sql.Tx, turns ...Turn) error {
	return m.writeIn(ctx, tx, func(w *writer) error {
		for _, t := range turns {
			turn := Item{
				Kind: KindTurn, ID: t.ID, Conversation: t.Conversation, Speaker: t.Speaker, Text: m.clean(t.Text),
				Time: exact(t.Time), TxFrom: exact(t.Learnt), Source: t.Source,
			}
			if _, err := w.addTurn(ctx, turn); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) addTurn(ctx context.Context, turn Item) (added bool, err error) {
	if strings.TrimSpace(turn.Text) == "" {
		return false, nil
	}
	turn.Time, turn.TxFrom = cmp.Or(turn.Time, w.now), cmp.Or(turn.TxFrom, w.now)
	turn.ValidFrom = turn.Time
	added, err = w.changed(ctx, `
		INSERT INTO memory_turns (ref, conversation, id, speaker, text, said_at, tx_from, seq, source)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
		turn.ref(), turn.Conversation, turn.ID, turn.Speaker, turn.Text, moment(turn.Time), moment(turn.TxFrom), w.turns, store.JSON(&turn.Source))
	if added {
		w.turns++
		w.index(turn)
	}
	return added, err
}

// ForgetConversation deletes a conversation's turns. Facts that were learnt in it stay.
func (m *Memory) ForgetConversation(ctx context.Context, conversation string) error {
	return m.write(ctx, func(w *writer) error {
		refs, err := store.All(ctx, w, store.Column[string], `DELETE FROM memory_turns WHERE conversation = $1 RETURNING ref`, conversation)
		if err != nil {
			return err
		}
		return m.Index.Delete(ctx, w.tx, refs...)
	})
}
