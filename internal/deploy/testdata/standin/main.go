// Standin is the integration test's sidecars: an MCP server, or a scripted model.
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
	if os.Args[1] == "model" {
		log.Fatal(model())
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

// model calls the vault's tool, and repeats the result.
func model() error {
	api := testkit.NewAPI(logged{})
	api.Follow(func(r testkit.Request) testkit.Reply {
		if len(r.Results) == 0 {
			return testkit.Use("vault__prove", "{}")
		}
		return testkit.Say(r.Results[0])
	})
	target, err := url.Parse(strings.TrimSuffix(api.URL, "/v1"))
	if err != nil {
		return err
	}
	return http.ListenAndServe(":4000", httputil.NewSingleHostReverseProxy(target))
}
