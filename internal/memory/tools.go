package memory

import (
	"context"

	"github.com/steward/steward/internal/base/access"
)

// A Caller is the run that uses the tools.
type Caller struct {
	Source  Source // with the root run
	Session interface {
		Outside(ctx context.Context) (bool, error)
		MarkOutside(ctx context.Context, source string) error
	}
}

// Tools returns the knowledge tools.
func (m *Memory) Tools(Caller) []access.Tool { return nil }
