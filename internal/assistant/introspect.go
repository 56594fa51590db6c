package assistant

import (
	"context"
	"fmt"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/tokens"
	"github.com/steward/steward/internal/session"
)

type historyArgs struct {
	Term string `json:"search_term"`
}

// introspection returns the tools with which a run looks at itself.
func (d *driver) introspection() []access.Tool {
	usage := steward.Func("get_context_usage", "Show how many tokens this conversation uses, and how full the context window is.", d.contextUsage)
	search := steward.Func("search_conversation_history", "Search what was said earlier in this conversation.",
		func(ctx context.Context, in historyArgs) ([]session.Match, error) {
			return d.Sessions.Search(ctx, d.Run.Session, in.Term, 20)
		})
	usage.Repeatable, search.Repeatable = true, true // their answers change with every turn
	return []access.Tool{{Tool: usage.ReadOnly()}, {Tool: search.ReadOnly()}}
}

func (d *driver) contextUsage(ctx context.Context, _ struct{}) (string, error) {
	messages, err := d.Load(ctx, d.Run.Session)
	if err != nil {
		return "", err
	}
	used := tokens.In(steward.Request{Messages: messages})
	for _, m := range messages {
		if u := m.Usage; u != (steward.Usage{}) {
			used = u.Input + u.CacheRead + u.CacheWrite + u.Output
		}
	}
	window, err := d.Models.Window(d.model)
	if window == 0 {
		return fmt.Sprintf("%d tokens are in use. The size of the window is not known.", used), err
	}
	return fmt.Sprintf("%d of %d tokens are in use (%d%%).", used, window, 100*used/window), nil
}
