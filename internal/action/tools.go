package action

import (
	"context"
	"time"

	"github.com/steward/steward/internal/base/access"
)

// A Desk is what the tools must know of the run that calls them, and of the scheduler.
type Desk struct {
	Workspace   string
	Now         func() time.Time
	Vet         func(context.Context, Action) (Vetting, error)
	Status      func(ctx context.Context, a Action, history int) (Status, error)
	Serving     func() bool
	Outside     func(context.Context) (bool, error)
	MarkOutside func(context.Context) error
}

// Tools returns the tools with which a model keeps actions.
func (b *Book) Tools(d Desk) []access.Tool { return nil }
