package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward"
	"github.com/steward/steward/mcp"
	"github.com/steward/steward/stewardtest"
)

func Example() {
	weather := startWeatherServer()
	defer weather.Close()

	// A local program would be, for instance:
	//	mcp.Server{Name: "time", Command: "uvx", Args: []string{"mcp-server-time"}}
	ctx := context.Background()
	client, err := mcp.Connect(ctx, mcp.Server{Name: "weather", URL: weather.URL})
	if err != nil {
		log.Print(err)
		return
	}
	defer client.Close()
	tools, err := client.Tools(ctx)
	if err != nil {
		log.Print(err)
		return
	}

	agent := &steward.Agent{
		Model: stewardtest.Script(
			stewardtest.Call("weather__forecast", `{"city": "Oslo"}`),
			stewardtest.Say("Take an umbrella."),
		),
		Tools: tools,
	}
	answer, err := agent.Ask(ctx, "What should I take to Oslo?")
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(answer.Text)
	// Output:
	// The server is asked about Oslo.
	// Take an umbrella.
}

func startWeatherServer() *httptest.Server {
	type place struct {
		City string `json:"city"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "weather"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "forecast"},
		func(_ context.Context, _ *sdk.CallToolRequest, in place) (*sdk.CallToolResult, any, error) {
			fmt.Printf("The server is asked about %s.\n", in.City)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "Rain."}}}, nil, nil
		})
	return httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
}

// Stored definitions make tools without starting their server.
func ExampleServer_Tools() {
	server := mcp.Server{Name: "calendar", Command: "calendar-mcp", ReadOnlyTools: []string{"*.list"}}
	stored := []mcp.Definition{{Name: "events.list"}, {Name: "events.add"}}

	// A real program would keep the client for the next call.
	call := func(ctx context.Context, name string, args json.RawMessage) (steward.Result, error) {
		client, err := mcp.Connect(ctx, server)
		if err != nil {
			return steward.Result{}, err
		}
		defer client.Close()
		return client.Call(ctx, name, args)
	}
	for _, tool := range server.Tools(stored, call) {
		fmt.Println(tool.Name, "read-only:", tool.Effect == steward.EffectRead)
	}
	// Output:
	// calendar__events_list read-only: true
	// calendar__events_add read-only: false
}
