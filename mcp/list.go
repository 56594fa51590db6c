package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxPages stops a server that makes up new cursors for ever.
const maxPages = 1000

// A catalog is one of a server's paged lists.
type catalog[T any] struct {
	method  string
	member  string // of a page, that holds the items
	offered func(*sdk.ServerCapabilities) bool
	// parse returns an item and what identifies it, or why it is unusable.
	parse func(json.RawMessage) (item T, id string, err error)
}

// fetch returns each usable item once, in the server's order.
func (l catalog[T]) fetch(ctx context.Context, c *Client) ([]T, error) {
	s, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	if offers := s.peer.InitializeResult().Capabilities; offers == nil || !l.offered(offers) {
		return nil, nil
	}
	raws, err := l.pages(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.method, err)
	}
	var items []T
	seen := map[string]bool{}
	for _, raw := range raws {
		item, id, err := l.parse(raw)
		if err != nil {
			fmt.Fprintf(c.log, "%s: left out %.100s: %v\n", l.method, raw, err)
		} else if !seen[id] {
			seen[id] = true
			items = append(items, item)
		}
	}
	return items, nil
}

func (l catalog[T]) pages(ctx context.Context, c *Client) ([]json.RawMessage, error) {
	var all []json.RawMessage
	var cursor json.RawMessage
	followed := map[string]bool{}
	for range maxPages {
		result, err := c.do(ctx, request{method: l.method, Cursor: cursor})
		_, refused := errors.AsType[*refusal](err)
		switch {
		case cursor == nil && refusedWith(err, jsonrpc.CodeMethodNotFound):
			return nil, nil // usual for templates, which have no capability of their own
		case refused && string(cursor) == `""`:
			return all, nil // "" is a cursor, but this server meant the end by it
		case err != nil:
			return nil, err
		}

		page := salvage[map[string]json.RawMessage](result)
		var items []json.RawMessage
		if list := page[l.member]; !isNull(list) && json.Unmarshal(list, &items) != nil {
			return nil, fmt.Errorf("%q in its answer is not a list", l.member)
		}
		all = append(all, items...)
		if cursor = page["nextCursor"]; isNull(cursor) || followed[string(cursor)] {
			return all, nil
		}
		followed[string(cursor)] = true
	}
	return nil, fmt.Errorf("the list does not end within %d pages", maxPages)
}
