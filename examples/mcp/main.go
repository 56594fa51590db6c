// Mcp is a chat, one line a turn, that can use the tools of an MCP server.
//
//	ANTHROPIC_API_KEY=... go run ./examples/mcp uvx mcp-server-time
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/steward/steward"
	"github.com/steward/steward/mcp"
	"github.com/steward/steward/provider/anthropic"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: mcp COMMAND [ARGUMENT...]")
	}
	if err := chat(context.Background(), mcp.Server{Command: os.Args[1], Args: os.Args[2:]}); err != nil {
		log.Fatal(err)
	}
}

func chat(ctx context.Context, server mcp.Server) error {
	client, err := mcp.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer client.Close()
	tools, err := client.Tools(ctx)
	if err != nil {
		return err
	}

	agent := &steward.Agent{Model: anthropic.New("claude-sonnet-4-6"), Tools: tools}
	lines := bufio.NewScanner(os.Stdin)
	for fmt.Print("> "); lines.Scan(); fmt.Print("> ") {
		answer, err := agent.Conversation("chat").Ask(ctx, lines.Text())
		if err != nil {
			log.Print(err) // the conversation is still sound
			continue
		}
		fmt.Println(answer.Text)
	}
	return lines.Err()
}
