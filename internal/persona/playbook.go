package persona

import (
	"context"
	_ "embed" // the prompt
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward"
)

const (
	playbookKey = "playbook.responder"
	maxPlaybook = 64 << 10
	noRules     = "NONE" // as in the prompt
)

//go:embed playbook.md
var playbookPrompt string

var errTooLarge = fmt.Errorf("it would pass %d KiB; give feedback that drops or merges rules, or use steward playbook reset", maxPlaybook>>10)

// Playbook returns what the assistant has learnt about how to answer, or "".
func (v Voice) Playbook(ctx context.Context) (string, error) {
	r, err := v.load(ctx, playbookKey)
	return r.value, err
}

// Revise has a model work feedback into the playbook, and returns the new one.
// The model sees no conversation, where it could meet a stranger's words.
func (v Voice) Revise(ctx context.Context, model steward.Model, feedback string) (playbook string, err error) {
	defer func() {
		if err != nil {
			playbook, err = "", fmt.Errorf("the playbook stays as it was: %w", err)
		}
	}()
	switch feedback = strings.TrimSpace(feedback); {
	case feedback == "":
		return "", errors.New("the feedback is empty")
	case len(feedback) > maxPlaybook:
		return "", fmt.Errorf("the feedback is over %d KiB; shorten it", maxPlaybook>>10)
	}
	lock, err := v.lock(ctx, playbookKey)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	old, err := v.Playbook(ctx)
	if err != nil {
		return "", err
	}
	playbook, err = v.rewrite(ctx, model, playbookPrompt, "<playbook>\n"+old+"\n</playbook>\n\n<feedback>\n"+feedback+"\n</feedback>")
	switch {
	case err != nil:
		return "", err
	case len(playbook) > maxPlaybook:
		return "", errTooLarge
	case strings.TrimSuffix(playbook, ".") == noRules:
		return "", v.remove(ctx, playbookKey)
	}
	return playbook, v.save(ctx, playbookKey, playbook, "")
}

// ResetPlaybook forgets all feedback, and returns the playbook that there was.
func (v Voice) ResetPlaybook(ctx context.Context) (old string, err error) {
	lock, err := v.lock(ctx, playbookKey) // or a revision under way would bring it back
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if old, err = v.Playbook(ctx); err != nil {
		return "", err
	}
	return old, v.remove(ctx, playbookKey)
}
