package mcpserve

import (
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/internal/assistant"
)

// patience is how long a call waits for its run. Clients commonly give up after a minute.
const patience = 45 * time.Second

// These are the only parameters that a client can pass. In particular, it cannot
// redirect a result to a file, which would belie a tool's annotations.
type (
	searchArgs struct {
		Query         string   `json:"query,omitempty" jsonschema:"words or a question; without it, the newest facts are listed"`
		ValidAt       string   `json:"valid_at,omitempty" jsonschema:"an ISO date or time: what was true then"`
		KnownAt       string   `json:"known_at,omitempty" jsonschema:"an ISO date or time: what was believed then"`
		Semantic      string   `json:"semantic_query,omitempty" jsonschema:"the same as query"`
		Type          string   `json:"entity_type,omitempty" jsonschema:"only facts of this type, or conversation"`
		Tags          []string `json:"tags,omitempty" jsonschema:"all must match"`
		Limit         uint16   `json:"limit,omitempty" jsonschema:"10 by default, and at most 100"`
		Since         string   `json:"since,omitempty" jsonschema:"an ISO date or time: only what was learnt since"`
		IncludeFuture bool     `json:"include_future,omitempty" jsonschema:"also what is not true yet"`
	}
	saveArgs struct {
		Type       string   `json:"entity_type" jsonschema:"project_context, lesson_learned, decision_rationale or user_preference; the last needs the user's approval"`
		Key        string   `json:"key" jsonschema:"a short name"`
		Content    string   `json:"content"`
		ValidFrom  string   `json:"valid_from,omitempty" jsonschema:"an ISO date or time, if not now"`
		Tags       []string `json:"tags,omitempty"`
		Confidence float64  `json:"confidence,omitempty" jsonschema:"up to 1, which is the default"`
	}
	historyArgs struct {
		Entity string `json:"entity_id" jsonschema:"type:key, or the key"`
	}
	reportArgs struct {
		Name   string `json:"name" jsonschema:"a plain name, not a path"`
		Format string `json:"format,omitempty" jsonschema:"md, jsonl, csv or tsv"`
	}
	readArgs struct {
		reportArgs
		Offset uint32 `json:"offset,omitempty" jsonschema:"lines to skip"`
		Limit  uint32 `json:"limit,omitempty" jsonschema:"most lines to return"`
	}
	writeArgs struct {
		reportArgs
		Content string `json:"content"`
	}
	appendArgs struct {
		writeArgs
		Section string `json:"section,omitempty" jsonschema:"a heading to put before the content, in md"`
	}
	workflowArgs struct {
		Path      string         `json:"script_path" jsonschema:"a file that list_workflows names"`
		Variables map[string]any `json:"variables,omitempty" jsonschema:"its inputs"`
	}
	askArgs struct {
		Prompt  string `json:"prompt" jsonschema:"complete in itself, since Steward does not see your conversation"`
		Session string `json:"session,omitempty" jsonschema:"that of an earlier ask, to go on from there"`
	}
	runArgs struct {
		Run string `json:"run"`
	}
)

func (s *server) addTools(to *mcp.Server) {
	no, yes := new(false), new(true)
	var (
		reads    = mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: no, OpenWorldHint: no}
		adds     = mcp.ToolAnnotations{DestructiveHint: no, OpenWorldHint: no}
		replaces = mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: yes, OpenWorldHint: no}
		acts     = mcp.ToolAnnotations{DestructiveHint: yes, OpenWorldHint: yes}
	)
	tool := func(name, title string, hints mcp.ToolAnnotations, description string) *mcp.Tool {
		return &mcp.Tool{Name: name, Title: title, Description: description, Annotations: &hints}
	}
	mcp.AddTool(to, tool("search_knowledge", "Search memory", reads,
		"Search the user's long-term memory: facts and past conversations, each with its date and source."), read[searchArgs](s))
	mcp.AddTool(to, tool("save_knowledge", "Remember a fact", adds,
		"Remember a lasting fact. Saving to the same key supersedes it, and its history stays."), change[saveArgs](s))
	mcp.AddTool(to, tool("get_kg_entity", "Show a fact's history", reads,
		"Get one fact with its history: every version, when it held, and its source."), read[historyArgs](s))
	mcp.AddTool(to, tool("list_reports", "List reports", reads, "List the saved reports, with their size and date."), read[struct{}](s))
	mcp.AddTool(to, tool("read_report", "Read a report", reads, "Read a saved report, a page at a time."), read[readArgs](s))
	mcp.AddTool(to, tool("write_report", "Write a report", replaces,
		"Create or replace a report, in Markdown unless a format is given. The user can undo it."), change[writeArgs](s))
	mcp.AddTool(to, tool("append_to_report", "Add to a report", adds,
		"Add a section or rows to the end of a report, which is created if it is missing."), change[appendArgs](s))
	mcp.AddTool(to, tool("list_workflows", "List workflows", reads, "List the user's workflows, with their inputs and tasks."), read[struct{}](s))
	mcp.AddTool(to, tool("run_workflow", "Run a workflow", acts,
		"Run a workflow, and get its return value. It uses the user's model and tools, and may cost money."), s.runWorkflow)
	mcp.AddTool(to, tool("ask", "Ask Steward", acts,
		"Ask Steward a question, or give it a task. It uses the user's model, memory and tools, and may cost money."), s.ask)
	mcp.AddTool(to, tool("get_run", "Get a run's outcome", reads,
		"Get the outcome of a call that was still running, or was waiting for the user."), s.getRun)
}

// read passes a call on to the assistant's tool of the same name.
func read[In any](s *server) mcp.ToolHandlerFor[In, any] {
	return func(ctx context.Context, req *mcp.CallToolRequest, _ In) (*mcp.CallToolResult, any, error) {
		guest, err := s.guest(req)
		if err != nil {
			return nil, nil, s.masked(err)
		}
		text, err := s.assistant.GuestRead(ctx, guest, req.Params.Name, req.Params.Arguments)
		return textResult(text), nil, s.masked(err)
	}
}

// change is [read] for a tool that changes something. It takes no time, so it need not queue for a daemon's worker.
func change[In any](s *server) mcp.ToolHandlerFor[In, outcome] {
	atOnce := func(ctx context.Context, v *assistant.Visit) error {
		drive, err := v.Submit(ctx)
		if err == nil {
			drive(context.WithoutCancel(ctx))
		}
		return err
	}
	return func(ctx context.Context, req *mcp.CallToolRequest, _ In) (*mcp.CallToolResult, outcome, error) {
		return s.visit(ctx, req, atOnce, func(g assistant.Guest) (*assistant.Visit, error) {
			return s.assistant.GuestCall(ctx, g, req.Params.Name, req.Params.Arguments)
		})
	}
}

func (s *server) runWorkflow(ctx context.Context, req *mcp.CallToolRequest, _ workflowArgs) (*mcp.CallToolResult, outcome, error) {
	return s.visit(ctx, req, s.start, func(g assistant.Guest) (*assistant.Visit, error) {
		return s.assistant.GuestCall(ctx, g, "execute_awl_script", req.Params.Arguments)
	})
}

func (s *server) ask(ctx context.Context, req *mcp.CallToolRequest, in askArgs) (*mcp.CallToolResult, outcome, error) {
	return s.visit(ctx, req, s.start, func(g assistant.Guest) (*assistant.Visit, error) {
		return s.assistant.GuestMessage(ctx, g, in.Session, in.Prompt)
	})
}

func (s *server) visit(ctx context.Context, req *mcp.CallToolRequest,
	start func(context.Context, *assistant.Visit) error, prepare func(assistant.Guest) (*assistant.Visit, error),
) (*mcp.CallToolResult, outcome, error) {
	guest, err := s.guest(req)
	var visit *assistant.Visit
	if err == nil {
		visit, err = prepare(guest)
	}
	if err == nil {
		err = start(ctx, visit)
	}
	if err != nil {
		return nil, outcome{}, s.masked(err)
	}
	return s.getRun(ctx, req, runArgs{visit.Run()})
}

func (s *server) getRun(ctx context.Context, _ *mcp.CallToolRequest, in runArgs) (*mcp.CallToolResult, outcome, error) {
	receipt, err := s.assistant.Receipt(ctx, in.Run, patience)
	if err != nil {
		return nil, outcome{}, s.masked(err)
	}
	o := outcomeOf(receipt, s.assistant.Home.Secrets.Mask)
	return o.result(), o, nil
}

func (s *server) masked(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(s.assistant.Home.Secrets.Mask(err.Error()))
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
