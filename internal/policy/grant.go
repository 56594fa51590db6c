package policy

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/store"
)

// The kinds of grant. They are stored, so they never change.
const (
	kindTool             = "tool"
	kindRead             = "read"
	kindWrite            = "write" // and read
	kindHost             = "host"
	kindPrivateHost      = "private-host"
	kindCommand          = "command"           // outside the sandbox, and so inside it too
	kindSandboxedCommand = "sandboxed-command" // with access "write"
)

const (
	commandsFile = "allowed_commands.json"
	pathsFile    = "allowed_paths.json"
)

// A Grant lets something run unasked, at every level of autonomy.
type Grant struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Value     string `json:"value"`
	Exact     bool   `json:"exact,omitempty"`     // Value is a whole command, and not a prefix
	Workspace string `json:"workspace,omitempty"` // where it holds, if not everywhere
	Source    string `json:"source"`              // "approval", or the file that lists it

	written string // as it stands in that file
}

func (g Grant) withID() Grant {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %v %q %q", g.Kind, g.Value, g.Exact, g.Workspace, g.written))
	g.ID = fmt.Sprintf("%x", sum[:6])
	return g
}

// String completes "always allow".
func (g Grant) String() string {
	text := map[string]string{
		kindTool: "any call of ", kindRead: "reading ", kindWrite: "writing ",
		kindHost: "fetching from ", kindPrivateHost: "fetching from the private address ",
		kindCommand: "commands that start with ", kindSandboxedCommand: "sandboxed commands that start with ",
	}[g.Kind]
	if g.Exact {
		text = strings.Replace("the "+text, "commands that start with", "command", 1)
	}
	if g.Kind == kindCommand || g.Kind == kindSandboxedCommand {
		g.Value = "`" + g.Value + "`"
	}
	if g.Workspace != "" {
		return text + g.Value + " in " + g.Workspace
	}
	return text + g.Value
}

func describeGrants(grants []Grant) string {
	var texts []string
	for _, grant := range grants {
		texts = append(texts, grant.String())
	}
	return strings.Join(texts, " and ")
}

// Grants lists the grants as they are now, so that revoking one reaches a run in progress.
func (p *Policy) Grants(ctx context.Context) ([]Grant, error) {
	grants, err := store.All(ctx, p.DB, func(g *Grant) []any { return []any{&g.ID, &g.Kind, &g.Value, &g.Exact, &g.Workspace, &g.Source} },
		`SELECT id, kind, value, exact, workspace, 'approval' FROM policy_grants ORDER BY created_at`)
	if err != nil {
		return nil, err
	}
	for _, file := range []string{commandsFile, pathsFile} {
		listed, err := p.listedIn(file)
		if err != nil {
			return nil, err
		}
		grants = append(grants, listed...)
	}
	return grants, nil
}

func (p *Policy) listedIn(file string) ([]Grant, error) {
	path := p.Home.Path(file)
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	var entries []string
	if err := userfile.DecodeJSON(path, text, &entries); err != nil {
		return nil, err
	}
	var grants []Grant
	for _, entry := range entries {
		grant := Grant{Kind: kindCommand, Value: strings.TrimSpace(entry), Source: file, written: entry}
		if file == pathsFile {
			grant.Kind = kindWrite
			if grant.Value, err = resolveListed(grant.Value); err != nil {
				before, _, _ := strings.Cut(text, `"`+entry+`"`)
				return nil, userfile.Errorf(path, 1+strings.Count(before, "\n"), "%q: %w", entry, err)
			}
		}
		grants = append(grants, grant.withID())
	}
	return grants, nil
}

func resolveListed(path string) (string, error) {
	path, err := userfile.ExpandHome(path)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		return "", errors.New(`a path must start with "/" or "~/"`)
	}
	return userfile.Resolve(path)
}

// Readable lists the paths outside the workspace that may be read.
func (p *Policy) Readable(ctx context.Context) ([]string, error) {
	grants, err := p.Grants(ctx)
	var paths []string
	for _, grant := range grants {
		// One that has become a link since it was granted leads somewhere that was not.
		if resolved, _ := userfile.Resolve(grant.Value); (grant.Kind == kindRead || grant.Kind == kindWrite) && resolved == grant.Value {
			paths = append(paths, grant.Value)
		}
	}
	return paths, err
}

func (p *Policy) grant(ctx context.Context, grants []Grant) error {
	return p.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, g := range grants {
			if _, err := tx.ExecContext(ctx, `
				INSERT INTO policy_grants (id, kind, value, exact, workspace, created_at) VALUES ($1, $2, $3, $4, $5, $6)
				ON CONFLICT DO NOTHING`, g.withID().ID, g.Kind, g.Value, g.Exact, g.Workspace, store.Now()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Revoke removes the grants with that id or value, wherever they are kept, and returns them.
func (p *Policy) Revoke(ctx context.Context, which string) ([]Grant, error) {
	grants, err := p.Grants(ctx)
	if err != nil {
		return nil, err
	}
	grants = slices.DeleteFunc(grants, func(g Grant) bool { return which == "" || which != g.ID && which != g.Value && which != g.written })
	if len(grants) == 0 {
		return nil, fmt.Errorf("there is no grant %q; see steward permissions list", which)
	}
	for _, grant := range grants {
		if grant.Source == commandsFile || grant.Source == pathsFile {
			err = p.unlist(ctx, grant)
		} else {
			_, err = p.DB.Exec(ctx, `DELETE FROM policy_grants WHERE id = $1`, grant.ID)
		}
		if err != nil {
			return nil, err
		}
	}
	return grants, nil
}

func (p *Policy) unlist(ctx context.Context, grant Grant) error {
	return p.Home.Edit(ctx, grant.Source, func(text string) (string, error) {
		var entries []string
		if err := userfile.DecodeJSON(p.Home.Path(grant.Source), text, &entries); err != nil {
			return "", err
		}
		data, err := json.MarshalIndent(slices.DeleteFunc(entries, func(entry string) bool { return entry == grant.written }), "", "  ")
		return string(data) + "\n", err
	})
}
