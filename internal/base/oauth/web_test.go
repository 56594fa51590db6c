package oauth

import (
	"net/url"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestPlainHTTPStaysOnThisMachine(t *testing.T) {
	const remote, local = "https://mcp.example", "http://localhost:1"
	for _, tt := range []struct {
		server, target string
		allowed        bool
	}{
		{remote, "https://login.example", true},
		{remote, "http://login.example", false},
		{remote, "http://127.0.0.1:2", false},
		{local, "http://127.0.0.1:2", true},
		{local, "http://[::1]:2", true},
		{local, "http://localhost.example", false},
		{"http://mcp.example", "http://mcp.example", false},
	} {
		err := guardFor(testkit.Must(url.Parse(tt.server))).check(testkit.Must(url.Parse(tt.target)))
		if allowed := err == nil; allowed != tt.allowed {
			t.Errorf("from %s to %s: got %v, want allowed to be %t", tt.server, tt.target, err, tt.allowed)
		}
	}
}
