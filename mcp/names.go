package mcp

import (
	"crypto/sha256"
	"fmt"

	"github.com/steward/steward/internal/base/lazy"
)

const (
	maxName    = 64 // the least that model APIs allow
	hashLength = len("_01234567")
	keptPrefix = 16 // of a long server name, which gives way to the tool's
)

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9_-]`)

// toolNames gives each tool a distinct name that model APIs accept. The names
// do not depend on the order of defs, since permissions and history refer to them.
func toolNames(server string, defs []Definition) []string {
	prefix := unsafeInName().ReplaceAllString(server, "_")
	names := make([]string, len(defs))
	claims := map[string]int{}
	for i, def := range defs {
		names[i] = qualify(prefix, unsafeInName().ReplaceAllString(def.Name, "_"))
		claims[names[i]]++
	}
	for i, def := range defs {
		// In a clash, the tool that needed no change keeps its name.
		if len(names[i]) <= maxName && (claims[names[i]] == 1 || !unsafeInName().MatchString(def.Name)) {
			continue
		}
		tool := unsafeInName().ReplaceAllString(def.Name, "_")
		room := max(keptPrefix, maxName-hashLength-len("__")-len(tool))
		stem := cut(qualify(cut(prefix, room), tool), maxName-hashLength)
		for sum := sha256.Sum256([]byte(server + "\x00" + def.Name)); claims[names[i]] > 0; sum = sha256.Sum256(sum[:]) {
			names[i] = fmt.Sprintf("%s_%x", stem, sum[:4])
		}
		claims[names[i]]++
	}
	return names
}

func qualify(prefix, tool string) string {
	if prefix == "" {
		return tool
	}
	return prefix + "__" + tool
}

func cut(ascii string, limit int) string { return ascii[:min(len(ascii), limit)] }
