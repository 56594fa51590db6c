package skill

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward"
)

// A Router chooses the skills that a prompt calls for, which may be none.
type Router interface {
	Route(ctx context.Context, prompt string, skills []Skill) ([]Skill, error)
}

// Attach returns the instructions of the skills that router chooses, to be
// passed to [steward.Agent.Ask] or its like as the prompt's attachments.
//
// They are stored with the prompt, and so stay in view for the rest of a
// conversation. Putting them in the system prompt instead would change the
// start of each request, and empty the prompt cache.
func Attach(ctx context.Context, router Router, prompt string, skills []Skill) ([]steward.Part, error) {
	if skills = forModel(skills); len(skills) == 0 {
		return nil, nil
	}
	chosen, err := router.Route(ctx, prompt, skills)
	if err != nil {
		return nil, fmt.Errorf("choosing skills: %w", err)
	}
	var parts []steward.Part
	for _, s := range chosen {
		parts = append(parts, steward.TextPart(s.instructions()))
	}
	return parts, nil
}

// ModelRouter returns a router that shows a model the names and descriptions,
// and lets it choose. That costs one request, or two if the first answer is
// malformed. A small model will do.
func ModelRouter(model steward.Model) Router { return modelRouter{model} }

type modelRouter struct{ model steward.Model }

func (r modelRouter) Route(ctx context.Context, prompt string, skills []Skill) ([]Skill, error) {
	var system strings.Builder
	system.WriteString("Do not carry out the user's request. Name those of these skills that clearly help with it, or none.")
	for _, s := range skills {
		system.WriteString(s.entry(maxDescription))
	}
	names, _, err := steward.AskFor[[]string](ctx, &steward.Agent{Model: r.model, System: system.String()}, prompt)
	if err != nil {
		return nil, err
	}
	// Choosing from skills drops any name that the model made up or repeated.
	return slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return !slices.Contains(names, s.Name) }), nil
}
