package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward/mcp" //nolint:depguard // this program tests the library, and nothing imports it
)

// A scenario is what the suite tells its client.
type scenario struct {
	name         string
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	Calls        []call `json:"toolCalls"`
}

type call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (s scenario) play(ctx context.Context, server mcp.Server) error {
	client, err := mcp.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer client.Close()
	tools, err := client.Definitions(ctx)
	if err != nil {
		return err
	}
	calls, err := s.calls(tools)
	if err != nil {
		return err
	}
	for _, c := range calls {
		if _, err := client.Call(ctx, c.Name, c.Arguments); err != nil {
			return err
		}
	}
	return errors.Join(readResources(ctx, client), getPrompts(ctx, client))
}

// calls returns those that the scenario prescribes, or else one of each tool.
func (s scenario) calls(tools []mcp.Definition) ([]call, error) {
	switch s.name {
	case "tools_call":
		return []call{{"add_numbers", json.RawMessage(`{"a":2,"b":3}`)}}, nil
	case "json-schema-ref-no-deref":
		return nil, nil // it is about listing alone
	case "json-schema-2020-12-preservation":
		i := slices.IndexFunc(tools, func(t mcp.Definition) bool { return t.Name == "json_schema_2020_12_tool" })
		if i < 0 {
			return nil, errors.New("the tool whose schema is to be echoed was not listed")
		}
		return []call{{"json_schema_echo", fmt.Appendf(nil, `{"schema":%s}`, tools[i].Schema)}}, nil
	}
	if s.Calls != nil {
		return s.Calls, nil
	}
	calls := make([]call, len(tools))
	for i, tool := range tools {
		calls[i].Name = tool.Name
	}
	return calls, nil
}

func readResources(ctx context.Context, client *mcp.Client) error {
	resources, err := client.Resources(ctx)
	for _, r := range resources {
		if !r.Template {
			_, failure := client.ReadResource(ctx, r.URI)
			err = errors.Join(err, failure)
		}
	}
	return err
}

func getPrompts(ctx context.Context, client *mcp.Client) error {
	prompts, err := client.Prompts(ctx)
	for _, p := range prompts {
		_, failure := client.Prompt(ctx, p.Name, nil)
		err = errors.Join(err, failure)
	}
	return err
}
