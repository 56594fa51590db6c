package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward"
)

const methodCallTool = "tools/call"

// A Definition is what a server says about one of its tools. It stores as
// plain JSON.
type Definition struct {
	Name        string          `json:"name"` // the server's own
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	ReadOnly    bool            `json:"read_only,omitempty"`  // it declares readOnlyHint
	OpenWorld   bool            `json:"open_world,omitempty"` // it declares openWorldHint
}

// Tools returns the server's tools, for an agent. They are named and marked as
// by [Server.Tools], and work until the client is closed.
func (c *Client) Tools(ctx context.Context) ([]steward.Tool, error) {
	defs, err := c.Definitions(ctx)
	if err != nil {
		return nil, err
	}
	return c.server.Tools(defs, c.Call), nil
}

// Tools makes tools of definitions, and needs no connection for it. With stored
// definitions and a call function that connects on first use, a server costs
// nothing until the model wants it. The function is like [Client.Call].
//
// A tool is named server__tool, or just tool if the server has no name.
// Characters that model APIs refuse become "_", and a name that is too long or
// clashes with another in defs ends in a hash, which is the same every time.
//
// A tool has [steward.EffectRead] if its definition or [Server.ReadOnlyTools]
// says so. Nothing is guessed from its name.
func (s Server) Tools(defs []Definition, call func(ctx context.Context, name string, args json.RawMessage) (steward.Result, error)) []steward.Tool {
	names := toolNames(s.Name, defs)
	tools := make([]steward.Tool, len(defs))
	for i, def := range defs {
		tools[i] = steward.Tool{
			Name:        names[i],
			Description: def.Description,
			Schema:      def.Schema,
			OpenWorld:   def.OpenWorld,
			Timeout:     s.CallTimeout,
			Run: func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
				return call(ctx, def.Name, args)
			},
		}
		if def.ReadOnly || s.listsAsReadOnly(def.Name) {
			tools[i].Effect = steward.EffectRead
		}
	}
	return tools
}

func (s Server) listsAsReadOnly(name string) bool {
	return slices.ContainsFunc(s.ReadOnlyTools, func(pattern string) bool {
		matched, _ := match(pattern, name) // Connect reports a bad pattern
		return matched
	})
}

// match is [path.Match] for names that are not paths.
func match(pattern, name string) (bool, error) {
	return path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
}

// Definitions asks the server for its tools. One that is malformed is left out,
// and reported to [Server.Stderr].
func (c *Client) Definitions(ctx context.Context) ([]Definition, error) {
	defs, err := c.definitions(ctx)
	if err != nil {
		return nil, c.server.blame(err)
	}
	return defs, nil
}

func (c *Client) definitions(ctx context.Context) ([]Definition, error) {
	s, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	defs, err := toolList.fetch(ctx, c)
	if err != nil || !s.mirrorsArguments() {
		return defs, err
	}
	mirrors := map[string][]mirror{}
	defs = slices.DeleteFunc(defs, func(def Definition) bool {
		var err error
		if mirrors[def.Name], err = mirrorsIn(def.Schema); err != nil {
			fmt.Fprintf(c.log, "%s: left out %q: %v\n", toolList.method, def.Name, err)
		}
		return err != nil
	})
	s.mirrors.Store(&mirrors)
	return defs, nil
}

var toolList = catalog[Definition]{
	method:  "tools/list",
	member:  "tools",
	offered: func(offers *sdk.ServerCapabilities) bool { return offers.Tools != nil },
	parse:   parseTool,
}

var errNoName = errors.New("it has no name")

func parseTool(raw json.RawMessage) (Definition, string, error) {
	tool := salvage[struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"inputSchema"`
		Annotations struct {
			ReadOnly  bool `json:"readOnlyHint"`
			OpenWorld bool `json:"openWorldHint"`
		} `json:"annotations"`
	}](raw)
	if tool.Name == "" {
		return Definition{}, "", errNoName
	}
	def := Definition{
		Name:        tool.Name,
		Description: tool.Description,
		ReadOnly:    tool.Annotations.ReadOnly,
		OpenWorld:   tool.Annotations.OpenWorld,
	}
	if isNull(tool.Schema) {
		return def, def.Name, nil
	}

	// A model API refuses the whole request over one such schema.
	var root struct {
		Type       string                     `json:"type"`
		Properties map[string]json.RawMessage `json:"properties"`
	}
	if json.Unmarshal(tool.Schema, &root) != nil || root.Type != "" && root.Type != "object" {
		return Definition{}, "", errors.New("its input schema does not describe an object")
	}
	// Encode it as storing it would, so that a stored copy has the same bytes.
	var err error
	def.Schema, err = json.Marshal(tool.Schema)
	return def, def.Name, err
}

// Call runs the tool that the server knows by name, for as long as ctx allows.
// The arguments are a JSON object, or empty.
//
// A failure that the tool reports is a result with IsError set. An error means
// that the server refused the call or did not answer, and says so if the call
// may have taken effect all the same. It may also wrap the error with which
// [Server.Elicit] ended the call.
func (c *Client) Call(ctx context.Context, name string, args json.RawMessage) (steward.Result, error) {
	if args = bytes.TrimSpace(args); isNull(args) {
		args = json.RawMessage("{}")
	}
	if args[0] != '{' || !json.Valid(args) {
		return steward.Result{}, c.server.blame(fmt.Errorf("the arguments for %s are not a JSON object", name))
	}
	raw, err := c.call(ctx, name, args)
	if err != nil {
		return steward.Result{}, c.server.blame(fmt.Errorf("%s: %w", name, err))
	}

	answer := salvage[struct {
		Content    blocks          `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
	}](raw)
	parts := answer.Content.parts()
	if !isNull(answer.Structured) && !answer.Content.hasText() {
		parts = append(parts, steward.TextPart(string(answer.Structured)))
	}
	result := resultOf(parts)
	result.IsError = answer.IsError
	return result, nil
}

func (c *Client) call(ctx context.Context, name string, args json.RawMessage) (json.RawMessage, error) {
	req := request{method: methodCallTool, Name: name, Arguments: args}
	for attempt := 1; ; attempt++ {
		s, err := c.ready(ctx)
		if err != nil {
			return nil, err
		}
		if !s.mirrorsArguments() {
			return c.converse(ctx, req)
		}
		if s.mirrors.Load() == nil || attempt > 1 {
			if _, err := c.definitions(ctx); err != nil {
				return nil, err
			}
		}
		if mirrors := s.mirrors.Load(); mirrors != nil {
			req.header = mirrorHeader((*mirrors)[name], args)
		}
		// A mismatch means that the schema has changed, and the tool has not run.
		if result, err := c.converse(ctx, req); attempt > 1 || !refusedWith(err, sdk.CodeHeaderMismatch) {
			return result, err
		}
	}
}
