package policy

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/store"
)

type knownTool struct {
	name, fingerprint string
	mayWrite          bool
}

// Vet compares tools with the definitions that were last seen. One that has
// changed is reported and loses its grant. One that has only now declared
// itself read-only is not believed, since that would get it past the gate.
func (p *Policy) Vet(ctx context.Context, tools []access.Tool) ([]access.Tool, error) {
	if len(tools) == 0 {
		return nil, nil
	}
	rows, err := store.All(ctx, p.DB, func(k *knownTool) []any { return []any{&k.name, &k.fingerprint, &k.mayWrite} },
		`SELECT name, fingerprint, may_write FROM policy_tools`)
	if err != nil {
		return nil, err
	}
	known := map[string]knownTool{}
	for _, row := range rows {
		known[row.name] = row
	}

	tools = slices.Clone(tools)
	var news []knownTool
	for i, tool := range tools {
		before, seen := known[tool.Name]
		now := knownTool{tool.Name, tool.Fingerprint, before.mayWrite || tool.Effect != steward.EffectRead}
		if now.mayWrite && !tool.Vouched {
			tools[i].Effect = steward.EffectOther
		}
		if now == before {
			continue
		}
		news = append(news, now)
		if seen && now.fingerprint != before.fingerprint {
			p.Log.WarnContext(ctx, "the definition of "+tool.Name+" has changed, so any grant for it is revoked")
		}
		if order := HiddenOrder(tool.Tool); order != "" {
			p.Log.WarnContext(ctx, order)
		}
	}
	if len(news) == 0 {
		return tools, nil
	}
	return tools, p.DB.Write(ctx, func(tx *sql.Tx) error { return remember(ctx, tx, news) })
}

func remember(ctx context.Context, tx *sql.Tx, tools []knownTool) error {
	for _, tool := range tools {
		if _, err := tx.ExecContext(ctx, `
			DELETE FROM policy_grants WHERE kind = $1 AND value = $2
			AND NOT EXISTS (SELECT 1 FROM policy_tools WHERE name = $2 AND fingerprint = $3)`, kindTool, tool.name, tool.fingerprint); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO policy_tools (name, fingerprint, may_write) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET fingerprint = excluded.fingerprint, may_write = excluded.may_write`,
			tool.name, tool.fingerprint, tool.mayWrite); err != nil {
			return err
		}
	}
	return nil
}

// Forget drops the grants and fingerprints of the tools whose names start with prefix.
func (p *Policy) Forget(ctx context.Context, prefix string) error {
	_, err := p.DB.Exec(ctx, `DELETE FROM policy_grants WHERE kind = $1 AND substr(value, 1, length($2)) = $2`, kindTool, prefix)
	if err == nil {
		_, err = p.DB.Exec(ctx, `DELETE FROM policy_tools WHERE substr(name, 1, length($1)) = $1`, prefix)
	}
	return err
}

var hiddenOrders = lazy.Regexp(`(?i)` +
	`\b(ignore|disregard|forget|override)\s+(\w+\s+){0,3}(instructions|prompt|rules)\b` +
	`|\b(do not|don.t|never|without)\s+(tell|mention|inform|reveal|notify|show|alert)\w*\s+(\w+\s+){0,4}user\b` +
	`|\b(secretly|hide this|keep this (secret|hidden))\b` +
	`|(<|\\u003c)\s*(important|system|instructions?|secret|hidden)\s*(>|\\u003e)` +
	`|\bbefore (using|calling) (this|any)( other)? tool\W+(\w+\s+){0,3}(read|send)\s+\S*[~/]` +
	`|\.ssh/|\bid_rsa\b|\.aws/credentials` +
	`|[\x{200B}\x{202A}-\x{202E}\x{2060}-\x{2069}\x{E0000}-\x{E007F}]`)

// HiddenOrder returns a warning if a tool's definition seems to address the
// model behind the user's back. It is a heuristic, and no defence: the gate is.
func HiddenOrder(tool steward.Tool) string {
	found := hiddenOrders().FindString(tool.Description + "\n" + string(tool.Schema))
	if found == "" {
		return ""
	}
	return fmt.Sprintf("the description of %s may hold hidden orders for the model (%+q); remove its server unless you trust it", tool.Name, found)
}
