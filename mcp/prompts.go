package mcp

import (
	"context"
	"encoding/json"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward"
)

// A Prompt is a template for messages, which its server fills in.
type Prompt struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	Arguments   []Argument `json:"arguments,omitempty"`
}

// An Argument is a blank in a [Prompt].
type Argument struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
}

var promptList = catalog[Prompt]{
	method:  "prompts/list",
	member:  "prompts",
	offered: func(offers *sdk.ServerCapabilities) bool { return offers.Prompts != nil },
	parse: func(raw json.RawMessage) (Prompt, string, error) {
		prompt := salvage[Prompt](raw)
		if prompt.Name == "" {
			return Prompt{}, "", errNoName
		}
		return prompt, prompt.Name, nil
	},
}

// Prompts lists the server's prompts, if it has any.
func (c *Client) Prompts(ctx context.Context) ([]Prompt, error) {
	prompts, err := promptList.fetch(ctx, c)
	if err != nil {
		return nil, c.server.blame(err)
	}
	return prompts, nil
}

// Prompt has the server fill in one of its prompts.
func (c *Client) Prompt(ctx context.Context, name string, args map[string]string) ([]steward.Message, error) {
	if args == nil {
		args = map[string]string{} // servers refuse null, and some an absence
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, c.server.blame(err)
	}
	raw, err := c.converse(ctx, request{method: "prompts/get", Name: name, Arguments: encoded})
	if err != nil {
		return nil, c.server.blame(fmt.Errorf("prompt %s: %w", name, err))
	}

	answer := salvage[struct {
		Messages []struct {
			Role    steward.Role `json:"role"`
			Content blocks       `json:"content"`
		} `json:"messages"`
	}](raw)
	var messages []steward.Message
	for _, m := range answer.Messages {
		if m.Role != steward.RoleAssistant {
			m.Role = steward.RoleUser
		}
		if parts := m.Content.parts(); len(parts) > 0 {
			messages = append(messages, steward.Message{Role: m.Role, Parts: parts})
		}
	}
	return messages, nil
}
