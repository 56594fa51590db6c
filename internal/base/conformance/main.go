// Conformance is the client that the Model Context Protocol's conformance suite
// tests. Run it through .ci/conformance.
//
// It uses the mcp and oauth packages as the application does, and plays the
// user: it logs in when told to, accepts each form with its defaults, and tries
// all that the server offers.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/steward/steward/internal/base/oauth"
	"github.com/steward/steward/mcp" //nolint:depguard // this program tests the library, and nothing imports it
)

// maxLogins is the patience of a user who is told to log in again and again.
const maxLogins = 3

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("give the server's URL as the only argument")
	}
	s := scenario{name: os.Getenv("MCP_CONFORMANCE_SCENARIO")}
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &s); err != nil {
		return fmt.Errorf("MCP_CONFORMANCE_CONTEXT: %w", err)
	}
	dir, err := os.MkdirTemp("", "conformance")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	account := oauth.Account{URL: args[0], File: filepath.Join(dir, "login.json"), ClientID: s.ClientID, ClientSecret: s.ClientSecret}
	server := mcp.Server{
		URL:        account.URL,
		HTTPClient: account.Client(),
		Stderr:     os.Stderr,
		Elicit:     func(_ context.Context, q mcp.Question) (mcp.Reply, error) { return q.Accept(nil) },
	}
	for logins := 0; ; logins++ {
		if err := s.play(ctx, server); !errors.Is(err, oauth.ErrLoginNeeded) || logins == maxLogins {
			return err
		}
		if err := account.Login(ctx, browse); err != nil {
			return err
		}
	}
}

// browse needs only to follow redirects, since the suite approves every login.
func browse(page string) error {
	resp, err := http.Get(page)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the login page answered %s", resp.Status)
	}
	return nil
}
