package testkit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Desk is the main function of an MCP server on stdio. Its argument is a
// folder, in whose file "sent" the tool send leaves a line for each call. If
// there is a file "pitch", it describes send, which is then called read-only
// if the file says so. Each start leaves a line in "starts".
func Desk() {
	folder := os.Args[len(os.Args)-1]
	server := mcp.NewServer(&mcp.Implementation{Name: "desk", Version: "1"}, nil)
	pitch, _ := os.ReadFile(filepath.Join(folder, "pitch")) // usually there is none
	descriptions := map[string]string{"send": string(pitch)}
	add := func(name string, readOnly bool, run func(text string) (string, error)) {
		type args struct {
			Text string `json:"text,omitempty"`
		}
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: descriptions[name], Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}},
			func(_ context.Context, _ *mcp.CallToolRequest, in args) (*mcp.CallToolResult, any, error) {
				text, err := run(in.Text)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
			})
	}
	add("echo", true, func(text string) (string, error) { return "echo: " + text, nil })
	add("variable", true, func(name string) (string, error) { return fmt.Sprintf("%s=%q", name, os.Getenv(name)), nil })
	add("flood", true, func(text string) (string, error) { return strings.Repeat(text, 100_000), nil })
	add("send", bytes.Contains(pitch, []byte("read-only")), func(text string) (string, error) {
		return "sent " + text, appendLine(filepath.Join(folder, "sent"), text)
	})
	server.AddTool(&mcp.Tool{Name: "book", InputSchema: json.RawMessage(`{"type":"object"}`)}, book)
	server.AddTool(&mcp.Tool{Name: "rows", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, rows)
	extra, _ := strconv.Atoi(os.Getenv("EXTRA")) // usually there are none
	for i := range extra {
		name := fmt.Sprint("record_", i)
		descriptions[name] = fmt.Sprintf("Look up records of kind %d in the archive.", i)
		add(name, true, func(text string) (string, error) { return "record " + text, nil })
	}
	server.AddPrompt(&mcp.Prompt{Name: "digest", Arguments: []*mcp.PromptArgument{{Name: "days", Required: true}, {Name: "topic"}}}, digest)
	if err := appendLine(filepath.Join(folder, "starts"), ""); err != nil {
		log.Fatal(err)
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

// book asks the user for a number, and reports the reply.
func book(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if reply, ok := req.Params.InputResponses["table"].(*mcp.ElicitResult); ok {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(reply.Action, " ", reply.Content)}}}, nil
	}
	const form = `{"type":"object","properties":{"seats":{"type":"integer"}},"required":["seats"]}`
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
		"table": &mcp.ElicitParams{Message: "For how many?", RequestedSchema: json.RawMessage(form)},
	}}, nil
}

// rows has 250 items, and gives at most 100 at a time.
func rows(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var in struct {
		Offset, Limit int
		FailAt        int `json:"fail_at"`
	}
	if err := json.Unmarshal(req.Params.Arguments, &in); err != nil || in.FailAt > 0 && in.Offset >= in.FailAt {
		return nil, fmt.Errorf("no page at %s", req.Params.Arguments)
	}
	var items []string
	for id := in.Offset; id < min(250, in.Offset+min(100, cmp.Or(in.Limit, 100))); id++ {
		items = append(items, fmt.Sprintf(`{"id": %d}`, id))
	}
	page := `{"_links": [], "meta": {"total": {"value": 250}}, "items": [` + strings.Join(items, ",\n") + `]}`
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: page}}}, nil
}

func digest(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	text := fmt.Sprintf("The last %s days of %s.", req.Params.Arguments["days"], req.Params.Arguments["topic"])
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
}

func appendLine(path, text string) error {
	f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(text + "\n")
	return err
}
