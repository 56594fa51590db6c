package goal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/toolbox"
)

// maxListed bounds the characters that list_goals shows of a variable or a reason.
const maxListed = 300

type createArgs struct {
	Title           string  `json:"title" jsonschema:"a few words, from which the goal's id is made"`
	Description     string  `json:"description" jsonschema:"what to do in each cycle, in plain words"`
	SuccessCriteria string  `json:"success_criteria" jsonschema:"how to tell that the goal is met"`
	MaxActions      *uint16 `json:"max_actions,omitempty" jsonschema:"most turns in one cycle; 5 by default"`
}

type listArgs struct {
	StatusFilter Status `json:"status_filter,omitempty" jsonschema:"all (default), active, paused, completed or cancelled"`
}

type updateArgs struct {
	GoalID string `json:"goal_id"`
	Status Status `json:"status" jsonschema:"active, paused, completed or cancelled"`
}

// Tools returns the goal tools. Record is called before a script is written, for undo.
func (s *Store) Tools(record func(context.Context, toolbox.Change) error) []access.Tool {
	return []access.Tool{
		s.createTool(record),
		{Tool: steward.Func("list_goals", "List the goals: their status, progress, cycles and saved variables.", s.list).ReadOnly()},
		{Tool: steward.Func("update_goal", "Change a goal's status: pause, resume, complete or cancel it.", s.update)},
	}
}

func (s *Store) createTool(record func(context.Context, toolbox.Change) error) access.Tool {
	tool := steward.Func("create_goal",
		"Create a lasting goal: an objective to track or work toward, one cycle at a time, until its success criteria are met. Saves a script, and neither runs nor schedules it.",
		func(ctx context.Context, in createArgs) (string, error) {
			d, err := s.draft(ctx, in)
			if err != nil {
				return "", err
			}
			if err := record(ctx, d.Change); err != nil {
				return "", access.Halt(fmt.Errorf("goal %s was not created, because that could not be noted for undo: %w", d.id, err))
			}
			if err := d.save(); err != nil {
				return "", err
			}
			return fmt.Sprintf("Created goal %s. It has not run and is not scheduled. To run one cycle: %s", d.id, s.runCommand(d.Path)), nil
		})
	tool.Effect = steward.EffectUndoable
	// The need names no path, since the gate lets no path into the home.
	return access.Tool{Tool: tool, Need: access.NeedOfContext(func(ctx context.Context, in createArgs) (access.Need, error) {
		d, err := s.draft(ctx, in)
		return access.Need{Effect: steward.EffectUndoable, Show: func() string {
			return fmt.Sprintf("Create goal %s\n%s", d.Path, d.After)
		}}, err
	})}
}

func (s *Store) runCommand(path string) string {
	command := "steward run '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	if s.Home.Bot != "default" {
		command += " --bot " + s.Home.Bot
	}
	return command
}

func (s *Store) list(ctx context.Context, in listArgs) (string, error) {
	all := in.StatusFilter == "" || in.StatusFilter == "all"
	if err := in.StatusFilter.check(); err != nil && !all {
		return "", err
	}
	goals, err := s.List(ctx)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, g := range goals {
		if all || g.Status == in.StatusFilter {
			out.WriteString(s.describe(g))
		}
	}
	switch {
	case out.Len() > 0:
		return out.String(), nil
	case all:
		return "There are no goals yet.", nil
	}
	return fmt.Sprintf("No goal is %s.", in.StatusFilter), nil
}

func (s *Store) describe(g Goal) string {
	text := fmt.Sprintf("%s: %s\n  script: %s\n  cycles: %d\n", g.ID, g.Status, g.Script, g.Cycles)
	if g.LastRun != nil {
		text += "  last run: " + g.LastRun.Local().Format(time.RFC3339) + "\n"
	}
	// Showing them would let strangers' words into a session that is not marked.
	if g.Outside {
		return text + "  Its variables and verdict are withheld, since strangers may have written them. The user can see them with steward goals list --json.\n"
	}
	if g.Reason != "" {
		text += "  last verdict: " + cut(s.Home.Secrets.Mask(g.Reason), maxListed) + "\n"
	}
	for line := range variableLines(g.Vars, maxListed, s.Home.Secrets.Mask) {
		text += "  " + line + "\n"
	}
	return text
}

func (s *Store) update(ctx context.Context, in updateArgs) (string, error) {
	if err := s.setStatus(ctx, in.GoalID, in.Status, "list_goals"); err != nil {
		return "", err
	}
	return fmt.Sprintf("Goal %s is now %s.", in.GoalID, in.Status), nil
}
