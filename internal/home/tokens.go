package home

import "os"

// The files in which the daemon keeps its tokens.
const (
	TokenFile    = "serve.token" // opens everything
	MCPTokenFile = "mcp.token"   // opens only /mcp
)

// noticeTokens makes the daemon's tokens secrets in every process.
func (h *Home) noticeTokens() {
	for _, name := range []string{TokenFile, MCPTokenFile} {
		if text, err := os.ReadFile(h.Path(name)); err == nil { // the daemon makes one, or says why it cannot
			h.Secrets.Add(string(text))
		}
	}
}
