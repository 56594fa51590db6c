package testkit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Desk is the main function of an MCP server on stdio. Its argument is a
// folder, in whose file "sent" the tool send leaves a line for each call. If
// there is a file "pitch", it describes send, which is then called read-only
// if the file says so.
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
		f, err := os.OpenFile(filepath.Join(folder, "sent"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		defer f.Close()
		_, err = f.WriteString(text + "\n")
		return "sent " + text, err
	})
	server.AddTool(&mcp.Tool{Name: "book", InputSchema: json.RawMessage(`{"type":"object"}`)}, book)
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
