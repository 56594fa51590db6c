package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward"
)

const (
	maxFound       = 5
	maxDescription = 1500
	callToolName   = "call_tool"
)

// A Lister returns all that can be found, and a note on anything that cannot.
type Lister func(ctx context.Context) (tools []steward.Tool, note string)

type findArgs struct {
	Query string `json:"query" jsonschema:"what you want to do, in a few words"`
}

// FindTool returns find_tools. Schemas come as its result, so the declared list never changes.
func FindTool(list Lister) steward.Tool {
	return steward.Func("find_tools", "Search the tools and skills that are not declared here.", func(ctx context.Context, in findArgs) (string, error) {
		tools, note := list(ctx)
		var out strings.Builder
		for _, tool := range search(tools, in.Query, maxFound) {
			if len(tool.Description) > maxDescription {
				tool.Description = strings.ToValidUTF8(tool.Description[:maxDescription], "") + "… (get_tool_help has the rest)"
			}
			out.WriteString(describe(tool) + "\n\n")
		}
		if out.Len() == 0 {
			out.WriteString("Nothing matches. The search goes by words, so try those that a tool's description would use.\n")
		}
		return strings.TrimSpace(out.String() + note), nil
	}).ReadOnly()
}

type helpArgs struct {
	Name string `json:"tool_name"`
}

// HelpTool returns get_tool_help.
func HelpTool(list Lister) steward.Tool {
	return steward.Func("get_tool_help", "Show a tool's full description and parameters.", func(ctx context.Context, in helpArgs) (string, error) {
		tools, _ := list(ctx)
		name := Canonical(steward.Call{Name: in.Name, Args: []byte("{}")}).Name
		if i := slices.IndexFunc(tools, func(t steward.Tool) bool { return t.Name == name }); i >= 0 {
			return describe(tools[i]), nil
		}
		return "", Unknown(tools, in.Name)
	}).ReadOnly()
}

func describe(tool steward.Tool) string {
	text := tool.Name + ": " + tool.Description
	if len(tool.Schema) > 0 {
		text += "\nParameters: " + string(tool.Schema)
	}
	return text
}

// Unknown returns the error for a name that is none of tools.
func Unknown(tools []steward.Tool, name string) error {
	var near []string
	for _, tool := range search(tools, name, 3) {
		near = append(near, tool.Name)
	}
	if near == nil {
		return fmt.Errorf("%w; search with find_tools", steward.ErrUnknownTool)
	}
	return fmt.Errorf("%w; did you mean %s? Or search with find_tools", steward.ErrUnknownTool, strings.Join(near, ", "))
}

// CallTool is the declaration of call_tool. It has no Run: [Unwrap] gives the
// call that is meant, which is then treated like any other.
var CallTool = steward.Tool{
	Name: callToolName, Description: "Call a tool that find_tools has found.",
	Schema: []byte(`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}`),
}

// Unwrap returns the call inside a call of call_tool, and any other call as it is.
func Unwrap(call steward.Call) (steward.Call, error) {
	for call.Name == callToolName {
		outer := argumentsOf(call)
		var name string
		if json.Unmarshal(outer["name"], &name) != nil || name == "" {
			return call, errors.New("name is missing; give the tool's name, and its parameters in arguments")
		}
		inner := *steward.CallPart(call.ID, name, string(outer["arguments"])).Call
		if inner.Fault != "" {
			return call, errors.New(inner.Fault)
		}
		// Models also put parameters beside "arguments", above all those for redirection.
		args := argumentsOf(inner)
		for key, value := range outer {
			if _, inside := args[key]; key != "name" && key != "arguments" && !inside {
				args[key] = value
				inner.Args = args.encode()
			}
		}
		call = inner
	}
	return call, nil
}

// arguments are a call's parameters, each still as it was written.
type arguments map[string]json.RawMessage

func argumentsOf(call steward.Call) arguments {
	args := arguments{}
	_ = json.Unmarshal(call.Args, &args) // a call's arguments are always an object
	return args
}

func (a arguments) encode() json.RawMessage {
	data, _ := json.Marshal(a) // what was decoded can be encoded
	return data
}
