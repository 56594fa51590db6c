package servers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/mcp"
)

const offerTimeout = 4 * time.Minute // a cold start, and then the request

// A Prompt is a server's prompt, which the user runs as /server/name.
type Prompt struct {
	Server string `json:"server"`
	mcp.Prompt
}

// Usage returns the prompt as it is typed.
func (p Prompt) Usage() string {
	words := []string{"/" + p.Server + "/" + p.Name}
	for _, argument := range p.Arguments {
		if argument.Required {
			words = append(words, argument.Name+"=…")
		} else {
			words = append(words, "["+argument.Name+"=…]")
		}
	}
	return strings.Join(words, " ")
}

// gather asks one server, or all if server is "". One that fails hides no other.
func gather[T any](ctx context.Context, p *Pool, server string, ask func(ctx context.Context, name string, c *mcp.Client) ([]T, error)) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, offerTimeout)
	defer cancel()
	p = p.Hold(ctx)
	members := p.members
	if server != "" {
		m, err := p.member(server)
		if err != nil {
			return nil, err
		}
		members = []*member{m}
	}
	lists, errs := make([][]T, len(members)), make([]error, len(members))
	var wg sync.WaitGroup
	for i, m := range members {
		wg.Go(func() {
			var client *mcp.Client
			if client, _, errs[i] = m.ready(ctx, false); errs[i] == nil {
				lists[i], errs[i] = ask(ctx, m.Name, client)
			}
		})
	}
	wg.Wait()
	return slices.Concat(lists...), errors.Join(errs...)
}

// Prompts lists the prompts of one server, or of all if server is "". It may return both prompts and an error.
func (p *Pool) Prompts(ctx context.Context, server string) ([]Prompt, error) {
	return gather(ctx, p, server, func(ctx context.Context, name string, c *mcp.Client) (out []Prompt, err error) {
		prompts, err := c.Prompts(ctx)
		for _, prompt := range prompts {
			out = append(out, Prompt{name, prompt})
		}
		return out, err
	})
}

// Prompt describes one prompt.
func (p *Pool) Prompt(ctx context.Context, server, name string) (Prompt, error) {
	prompts, err := p.Prompts(ctx, server)
	if i := slices.IndexFunc(prompts, func(p Prompt) bool { return p.Name == name }); i >= 0 {
		return prompts[i], nil
	}
	return Prompt{}, cmp.Or(err, fmt.Errorf("server %s has no prompt %q; see steward prompts", server, name))
}

// Bind gives words to a prompt's arguments: as name=value, or else in order. What is left over joins the last.
func (p Prompt) Bind(words []string) (map[string]string, error) {
	values := map[string]string{}
	var unnamed []string
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if ok && slices.ContainsFunc(p.Arguments, func(a mcp.Argument) bool { return a.Name == name }) {
			values[name] = value
		} else {
			unnamed = append(unnamed, word)
		}
	}
	last := ""
	for _, argument := range p.Arguments {
		if _, given := values[argument.Name]; given {
			continue
		} else if len(unnamed) > 0 {
			last, values[argument.Name], unnamed = argument.Name, unnamed[0], unnamed[1:]
		} else if argument.Required {
			return nil, fmt.Errorf("%s is missing; the prompt is %s", argument.Name, p.Usage())
		}
	}
	if len(unnamed) > 0 && last == "" {
		return nil, fmt.Errorf("%q is unexpected; the prompt is %s", unnamed[0], p.Usage())
	} else if len(unnamed) > 0 {
		values[last] += " " + strings.Join(unnamed, " ")
	}
	return values, nil
}

// Fill has the server fill in a prompt, and joins its messages into one.
func (p *Pool) Fill(ctx context.Context, server, name string, values map[string]string) (filled steward.Result, err error) {
	messages, err := gather(ctx, p, server, func(ctx context.Context, _ string, c *mcp.Client) ([]steward.Message, error) {
		return c.Prompt(ctx, name, values)
	})
	var texts []string
	for _, m := range messages {
		if text := m.Text(); m.Role == steward.RoleAssistant {
			texts = append(texts, "Assistant: "+text)
		} else {
			texts = append(texts, text)
		}
		for _, part := range m.Parts {
			if part.Image != nil {
				filled.Images = append(filled.Images, *part.Image)
			}
		}
	}
	filled.Text = strings.Join(texts, "\n\n")
	return filled, err
}

type (
	serverArgs struct {
		Server string `json:"server,omitempty"`
	}
	resourceArgs struct {
		Server string `json:"server"`
		URI    string `json:"uri"`
	}
	inspectArgs struct {
		Server string `json:"server,omitempty"`
		Prompt string `json:"prompt,omitempty"`
	}
	promptArgs struct {
		Server    string                     `json:"server"`
		Prompt    string                     `json:"prompt"`
		Arguments map[string]json.RawMessage `json:"arguments,omitempty"`
	}
	resource struct {
		Server string `json:"server"`
		mcp.Resource
	}
	// A listing is what some servers offer, and why others could not say.
	listing[T any] struct {
		Items  []T    `json:"items"`
		Failed string `json:"failed,omitempty"`
	}
)

func listed[T any](items []T, err error) (listing[T], error) {
	if err == nil || len(items) == 0 {
		return listing[T]{Items: items}, err
	}
	return listing[T]{items, err.Error()}, nil
}

var errWhichServer = errors.New("server is empty; name one")

// Offers returns the tools for the servers' prompts and resources.
func (p *Pool) Offers() (tools []access.Tool) {
	for _, tool := range []steward.Tool{
		steward.Func("list_mcp_resources", "List the resources (documents and data) and resource templates of MCP servers.", p.listResources),
		steward.Func("read_mcp_resource", "Read a resource of an MCP server by its URI.", p.readResource),
		steward.Func("inspect_mcp_prompt", "List the prompts of MCP servers, or show one's arguments.", p.inspectPrompt),
		steward.Func("execute_mcp_prompt", "Fill in an MCP server's prompt, and get its text.", p.executePrompt),
	} {
		tool.Timeout = -1 // gather has its own
		tools = append(tools, access.Tool{Tool: tool.ReadOnly(), Outside: true})
	}
	return tools
}

func (p *Pool) listResources(ctx context.Context, in serverArgs) (listing[resource], error) {
	return listed(gather(ctx, p, in.Server, func(ctx context.Context, name string, c *mcp.Client) (out []resource, err error) {
		resources, err := c.Resources(ctx)
		for _, r := range resources {
			out = append(out, resource{name, r})
		}
		return out, err
	}))
}

func (p *Pool) readResource(ctx context.Context, in resourceArgs) (steward.Result, error) {
	if in.Server == "" {
		return steward.Result{}, errWhichServer
	}
	results, err := gather(ctx, p, in.Server, func(ctx context.Context, _ string, c *mcp.Client) ([]steward.Result, error) {
		result, err := c.ReadResource(ctx, in.URI)
		return []steward.Result{result}, err
	})
	if err != nil {
		return steward.Result{}, err
	}
	return results[0], nil
}

func (p *Pool) inspectPrompt(ctx context.Context, in inspectArgs) (listing[Prompt], error) {
	if in.Prompt == "" {
		return listed(p.Prompts(ctx, in.Server))
	}
	prompt, err := p.Prompt(ctx, in.Server, in.Prompt)
	return listing[Prompt]{Items: []Prompt{prompt}}, err
}

func (p *Pool) executePrompt(ctx context.Context, in promptArgs) (steward.Result, error) {
	if in.Server == "" {
		return steward.Result{}, errWhichServer
	}
	values := map[string]string{}
	for name, raw := range in.Arguments {
		value := string(raw) // a number stands for its text
		_ = json.Unmarshal(raw, &value)
		values[name] = value
	}
	return p.Fill(ctx, in.Server, in.Prompt, values)
}
