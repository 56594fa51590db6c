package stewardtest

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
)

// A cassette holds the replies of one conversation. It has no requests and no
// headers, so no credentials either.
type cassette struct {
	Replies []*steward.Message `json:"replies"` // by turn index; null for a turn that was not recorded
}

// turnIndex is the number of replies that a request already holds. Unlike a
// hash, it survives a reworded prompt; unlike a counter, a retry or a resume.
func turnIndex(req steward.Request) int {
	turn := 0
	for _, m := range req.Messages {
		if m.Role == steward.RoleAssistant {
			turn++
		}
	}
	return turn
}

// Record returns a model that passes requests on to model, and writes the
// replies of one conversation to the cassette at path, replacing that file.
func Record(path string, model steward.Model) steward.Model {
	r := &recorder{path: path}
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			for event, err := range model.Stream(ctx, req) {
				if err == nil && event.Kind == steward.EventReply {
					err = r.save(turnIndex(req), event.Message)
				}
				if !yield(event, err) || err != nil {
					return
				}
			}
		}
	})
}

type recorder struct {
	path string
	mu   sync.Mutex
	cassette
}

func (r *recorder) save(turn int, reply *steward.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.Replies) <= turn {
		r.Replies = append(r.Replies, nil)
	}
	r.Replies[turn] = reply
	data, err := json.MarshalIndent(r.cassette, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding the cassette: %w", err)
	}
	path, err := userfile.ExpandHome(r.path)
	if err != nil {
		return err
	}
	return userfile.Write(path, append(data, '\n'))
}

// Replay returns a model that answers from the cassette at path. It picks a
// reply by turn index: the number of replies that the request already holds.
// Tools really run.
func Replay(path string) (steward.Model, error) {
	path, err := userfile.ExpandHome(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; make the cassette with stewardtest.Record", err)
	}
	var c cassette
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, fmt.Errorf("%s is not a cassette: %w", path, err)
	}
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			turn := turnIndex(req)
			if turn >= len(c.Replies) || c.Replies[turn] == nil {
				yield(steward.Event{}, fmt.Errorf("%s has no reply for turn %d; record it again", path, turn))
				return
			}
			Step{Reply: *c.Replies[turn]}.play(ctx, yield)
		}
	}), nil
}
