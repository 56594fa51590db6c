package skills

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/skill"
)

// listBudget limits the result of list_skills, in bytes.
const listBudget = 20_000

var allowScripts = home.Setting[bool]{
	Name: "STEWARD_ALLOW_SCRIPT_EXECUTION", Default: "false", Kind: home.Switch, Help: "Let the model run skills' scripts, in the sandbox",
}

// Settings describes this package's settings.
func Settings() []home.Info { return []home.Info{allowScripts.Info()} }

// Tools returns use_skill and list_skills, and the two that run scripts if the
// user has allowed that.
func (sh *Shelf) Tools(bounds access.Bounds) []access.Tool {
	tools := []access.Tool{{Tool: sh.useTool()}, {Tool: sh.listTool()}}
	allowed, err := allowScripts.Get(sh.home)
	if err != nil {
		sh.log.Warn("skills' scripts stay off", "error", err)
	}
	if allowed {
		tools = append(tools, sh.scriptTools(bounds)...)
	}
	return tools
}

func (sh *Shelf) useTool() steward.Tool {
	tool := skill.Tool(sh.List())
	use := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		result, err := use(ctx, args)
		var in struct{ Name string }
		if err == nil && json.Unmarshal(args, &in) == nil {
			sh.count(ctx, in.Name)
		}
		return result, err
	}
	return tool
}

func (sh *Shelf) listTool() steward.Tool {
	return steward.Func("list_skills", "List the installed skills, and what each is for.", func(context.Context, struct{}) (string, error) {
		return cmp.Or(sh.catalogue(listBudget), "There are no skills."), nil
	}).ReadOnly()
}
