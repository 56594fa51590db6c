// Standin is the integration test's MCP server, scripted model and allowed command.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/internal/base/testkit"
)

func main() {
	switch os.Args[1] {
	case "model":
		log.Fatal(model())
	case "greet":
		fmt.Printf("<%s><%s>\n", os.Getenv("GREETING"), os.Getenv("OPENAI_API_KEY"))
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "vault", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "prove", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, prove)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

// prove shows that the server has its secret, and does not give it away.
func prove(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
	proof := fmt.Sprintf("%x", sha256.Sum256([]byte(os.Getenv("VAULT_SECRET"))))
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: proof}}}, nil, nil
}

type logged struct{}

func (logged) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (logged) Cleanup(func())                    {}

// model calls the vault's tool or runs the command, and repeats the result.
func model() error {
	api := testkit.NewAPI(logged{})
	api.Follow(func(r testkit.Request) testkit.Reply {
		switch {
		case len(r.Results) > 0:
			return testkit.Say(r.Results[0])
		case strings.Contains(r.Text, "Greet me"):
			return testkit.Use("run_shell", `{"command":"standin greet","access":"host"}`)
		}
		return testkit.Use("vault__prove", "{}")
	})
	target, err := url.Parse(strings.TrimSuffix(api.URL, "/v1"))
	if err != nil {
		return err
	}
	return http.ListenAndServe(":4000", httputil.NewSingleHostReverseProxy(target))
}
