package assistant

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/skill"
)

// An UnknownCommandError reports a "/name" that is neither a skill nor an MCP prompt.
type UnknownCommandError struct{ Name string }

func (e *UnknownCommandError) Error() string {
	return fmt.Sprintf("/%s is not a command, a skill or an MCP prompt; see steward --help, steward skill list and steward prompts", e.Name)
}

var (
	slashed = lazy.Regexp(`^/([\w:.-]+)(?:/(\S+))?(?:\s+|$)`)
	quoted  = lazy.Regexp(`(?:"[^"]*"|'[^']*'|\S)+`)
	quotes  = lazy.Regexp(`"([^"]*)"|'([^']*)'`)
)

// expand replaces "/skill ARGS" or "/server/prompt ARGS" with what it stands
// for. A message that merely starts with a path is left as it is.
func (a *Assistant) expand(ctx context.Context, m *Message, p plan, face Face) error {
	match := slashed().FindStringSubmatch(m.Text)
	if match == nil {
		return nil
	}
	if prompt, s, ok, err := p.shelf.Invoke(ctx, m.Text); err != nil {
		return err
	} else if ok {
		m.Text = prompt
		m.Allow, err = confirmedAllowances(ctx, s, face)
		return err
	}
	pool, err := a.Servers()
	if err != nil {
		return err
	}
	if match[2] == "" || !pool.Has(match[1]) {
		if _, err := os.Lstat("/" + match[1]); m.Command || err != nil && match[2] == "" {
			return &UnknownCommandError{strings.TrimSpace(match[0][1:])}
		}
		return nil
	}

	prompt, err := pool.Prompt(ctx, match[1], match[2])
	if err != nil {
		return err
	}
	words := quoted().FindAllString(m.Text[len(match[0]):], -1)
	for i := range words {
		words[i] = quotes().ReplaceAllString(words[i], "$1$2")
	}
	values, err := prompt.Bind(words)
	if err != nil {
		return err
	}
	return a.fill(ctx, m, prompt.Server, prompt.Name, values)
}

// fill replaces a message's text with a server's prompt.
func (a *Assistant) fill(ctx context.Context, m *Message, server, name string, values map[string]string) error {
	pool, err := a.Servers()
	if err != nil {
		return err
	}
	filled, err := pool.Fill(ctx, server, name, values)
	// The user has asked for it to be followed, so it is not fenced. But a server wrote it.
	m.Text, m.Outside = filled.Text, true
	for _, image := range filled.Images {
		m.Attachments = append(m.Attachments, Attachment{Name: name, Image: &image})
	}
	return err
}

// confirmedAllowances returns what a skill's allowed-tools grant to this run:
// nothing, unless someone is there to confirm it.
func confirmedAllowances(ctx context.Context, s skill.Skill, face Face) ([]string, error) {
	allow, prompt := policy.Allowances(s.AllowedTools), face.Prompter()
	if len(allow) == 0 || prompt == nil {
		return nil, nil
	}
	answer, err := prompt(ctx, access.Question{
		Kind: access.KindApproval,
		Text: "The skill " + s.Name + " would like to use these without asking, for this run:\n  " + strings.Join(allow, "\n  "),
	})
	switch {
	case answer.Denied || errors.Is(err, session.ErrWaiting):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return allow, nil
}
