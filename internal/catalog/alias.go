package catalog

import (
	"encoding/json"
	"strings"

	"github.com/steward/steward"
)

// Canonical translates a call that is spelt as in ai-assist, whose prompts and
// skills people bring along. What it cannot translate it leaves for the tool to refuse.
func Canonical(call steward.Call) steward.Call {
	for _, prefix := range []string{"internal__", "introspection__"} {
		call.Name = strings.TrimPrefix(call.Name, prefix)
	}
	if translate, ok := aliases[call.Name]; ok {
		args := argumentsOf(call)
		call.Name = translate(args)
		call.Args = args.encode()
	}
	return call
}

// Each alias edits the arguments, and returns the name of the tool to call.
var aliases = map[string]func(arguments) string{
	"read_file": func(a arguments) string {
		first, last, most := take[int](a, "line_start"), take[int](a, "line_end"), take[int](a, "max_lines")
		if span := last - max(first, 1) + 1; last > 0 && span <= 0 {
			a.put("line_end", last) // it makes no sense
		} else if last > 0 && (most <= 0 || span < most) {
			most = span
		}
		if first != 0 {
			a.put("offset", first)
		}
		if most > 0 {
			a.put("limit", most)
		}
		return "read_file"
	},
	"list_directory": func(a arguments) string {
		pattern := take[string](a, "pattern")
		if pattern == "" || pattern == "*" {
			return "list_directory"
		}
		a.put("pattern", "./"+pattern)
		return "find_files"
	},
	"execute_command": func(a arguments) string {
		if dir := take[string](a, "working_directory"); dir != "" && dir != "." {
			a.put("command", "cd "+quotePath(dir)+" || exit\n"+take[string](a, "command"))
		}
		a.put("access", "host")
		return "run_shell"
	},
	"get_skill_help": func(a arguments) string {
		a.put("name", take[string](a, "skill_name"))
		return "use_skill"
	},
	"enable_action":     func(arguments) string { return "update_action" },
	"get_action_status": func(arguments) string { return "get_action" },
	"goal__create":      func(arguments) string { return "create_goal" },
	"goal__list":        func(arguments) string { return "list_goals" },
	"goal__update":      func(arguments) string { return "update_goal" },
}

func quotePath(path string) string {
	home := ""
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, path = "~/", "."+path[1:]
	}
	return home + "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// take removes a parameter and returns it, if it has the right type.
func take[T any](a arguments, name string) (value T) {
	if json.Unmarshal(a[name], &value) == nil {
		delete(a, name)
	}
	return value
}

func (a arguments) put(name string, value any) {
	a[name], _ = json.Marshal(value) // only strings, numbers and booleans
}
