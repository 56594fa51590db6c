// Package workbench has the tools that work on the user's machine: those for
// files, the shell, and the one that asks the user.
package workbench

import (
	"context"
	"errors"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/toolbox"
)

const maxOutput = 50_000

// A Bench makes the tools of one run. They must be called through the gate.
type Bench struct {
	Bounds  access.Bounds
	Secrets *home.Secrets
	// Record keeps what a file held, before it changes.
	Record func(ctx context.Context, change toolbox.Change) error
	// Readable lists what a sandboxed command may read besides the workspace.
	Readable func(ctx context.Context) ([]string, error)
	// Marking wraps each tool that shows what files hold, which may be strangers' words.
	Marking func(steward.Tool) steward.Tool
}

// Tools returns the tools that are always declared.
func (b *Bench) Tools() ([]access.Tool, error) {
	tools, err := b.fileTools()
	return append(tools, b.shellTool(), askTool()), err
}

type askArgs struct {
	Question string   `json:"question"`
	Choices  []string `json:"choices,omitempty"`
}

func askTool() access.Tool {
	tool := steward.Func("ask_user", "Ask the user, when you cannot go on without an answer. Not for approval: that is automatic.",
		func(ctx context.Context, in askArgs) (string, error) {
			if strings.TrimSpace(in.Question) == "" {
				return "", errors.New("the question is empty")
			}
			answer, err := access.DeskOf(ctx).Ask(ctx, in.Question, in.Choices)
			if answer.Denied {
				return strings.TrimSpace("The user declined to answer. " + answer.Text), err
			}
			return answer.Text, err
		})
	// To the gate it only reads. To the loop it does not, because the user may
	// have changed anything by the time that they answer.
	return access.Tool{Tool: tool, Rejoins: true, Explores: true, Need: access.Harmless}
}
