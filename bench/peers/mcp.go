package main

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// serveMCP offers many tools on stdio. None is ever called.
func serveMCP(ctx context.Context) error {
	type args struct {
		Query string `json:"query" jsonschema:"words to look for"`
		Limit int    `json:"limit,omitempty" jsonschema:"the most records to return"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "crowd", Version: "1"}, nil)
	for n := range mcpTools {
		tool := &mcp.Tool{Name: fmt.Sprint("search_archive_", n), Description: fmt.Sprintf("Search the records of archive %d, best match first.", n)}
		mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, args) (*mcp.CallToolResult, any, error) {
			return nil, nil, fmt.Errorf("archive %d is empty", n)
		})
	}
	return server.Run(ctx, &mcp.StdioTransport{})
}
