package policy

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
)

// A verdict says whether a call runs unasked, and why or why not.
type verdict struct {
	runs   bool
	reason string
	always []Grant // what would let it run next time
}

func (g *Gate) decide(ctx context.Context, tool access.Tool, need access.Need) (verdict, error) {
	if need.Insist {
		return verdict{reason: "it hands out rights"}, nil
	}
	effect, concern, err := g.effect(ctx, tool, need)
	switch {
	case err != nil:
		return verdict{}, err
	case effect == steward.EffectRead:
		return verdict{runs: true, reason: "it only reads"}, nil
	case effect == steward.EffectUndoable && g.Autonomy != Conservative:
		return verdict{runs: true, reason: "it can be undone"}, nil
	}

	grants, err := g.Grants(ctx)
	if err != nil {
		return verdict{}, err
	}
	missing := g.missing(grants, tool, need)
	if len(missing) == 0 {
		return verdict{runs: true, reason: "it has a grant"}, nil
	}
	if g.Autonomy == Trusted && !need.Private {
		outside, err := g.Run.Outside(ctx)
		if !outside {
			return verdict{runs: err == nil, reason: "autonomy is trusted"}, err
		}
		concern += ", and this session holds content from outside"
	}
	return verdict{reason: concern, always: missing}, nil
}

// effect says how a call counts, which may be worse than its tool declares,
// and what a person should know about it.
func (g *Gate) effect(ctx context.Context, tool access.Tool, need access.Need) (steward.Effect, string, error) {
	other := func(concern string) (steward.Effect, string, error) { return steward.EffectOther, concern, nil }
	own := g.Bounds.Own()
	in := slices.IndexFunc(own, func(dir string) bool { return userfile.Within(need.Path, dir) })
	switch {
	case g.exposed(need):
	case need.Path != "" && access.Covering(g.Bounds.Sensitive, need.Path) != "":
		return other("that path may hold credentials")
	case need.Path != "" && in < 0:
		return other("that path is outside the workspace")
	case need.Path != "" && need.Effect != steward.EffectRead && hidden(own[in], need):
		return other("a dot-file can change what other programs do")
	case need.Private:
		return other("that address is on this machine or its network")
	case need.Host != "":
		return other("an address can carry your data out")
	case need.Effect == steward.EffectUndoable:
		return need.Effect, "autonomy is conservative", nil
	case need.Effect != steward.EffectRead:
		return other("it may do something that cannot be undone")
	case tool.OpenWorld:
		if outside, err := g.Run.Outside(ctx); outside || err != nil {
			return steward.EffectOther, "its arguments can carry your data out", err
		}
	}
	return steward.EffectRead, "", nil
}

func (g *Gate) exposed(need access.Need) bool {
	return need.Effect == steward.EffectRead && slices.ContainsFunc(g.Bounds.Exposed, func(dir string) bool { return userfile.Within(need.Path, dir) })
}

// hidden says whether the way from root to a file passes a name that starts
// with a dot, as it was named or as it really goes.
func hidden(root string, need access.Need) bool {
	return slices.ContainsFunc([]string{need.Path, need.Named}, func(name string) bool {
		rest, below := strings.CutPrefix(name, strings.TrimSuffix(root, "/")+"/")
		return below && strings.Contains("/"+filepath.ToSlash(rest), "/.")
	})
}

// missing returns the grants that a call needs and that are not among grants.
func (g *Gate) missing(grants []Grant, tool access.Tool, need access.Need) []Grant {
	grants = slices.DeleteFunc(grants, func(grant Grant) bool { return grant.Workspace != "" && grant.Workspace != g.Bounds.Workspace })
	want := Grant{Kind: kindTool, Value: cmp.Or(need.Tool, tool.Name)}
	if need.Scope != "" {
		want.Value += " for " + need.Scope
	}
	for _, allowed := range g.Allow {
		if prefix, ok := strings.CutPrefix(allowed, allowCommand); ok {
			grants = append(grants, Grant{Kind: kindCommand, Value: prefix})
		} else if matched, _ := path.Match(allowed, cmp.Or(need.Tool, tool.Name)); matched && need.Path == "" && !need.Private {
			return nil
		}
	}
	switch {
	case need.Command != "":
		return g.missingForCommand(grants, need)
	case need.Path != "":
		if g.pathGranted(grants, need) {
			return nil
		}
		want = Grant{Kind: kindWrite, Value: need.Path}
		if need.Effect == steward.EffectRead {
			want.Kind = kindRead
		}
	case need.Private:
		want = Grant{Kind: kindPrivateHost, Value: need.Host}
	case need.Host != "":
		want = Grant{Kind: kindHost, Value: need.Host}
	}
	if slices.ContainsFunc(grants, func(grant Grant) bool {
		return grant.Value == want.Value && (grant.Kind == want.Kind || grant.Kind == kindPrivateHost && want.Kind == kindHost)
	}) {
		return nil
	}
	return []Grant{want}
}

// pathGranted looks for a grant of the path or a folder above it. A grant of a
// folder covers neither credentials nor the writing of dot-files further down.
func (g *Gate) pathGranted(grants []Grant, need access.Need) bool {
	sensitive := access.Covering(g.Bounds.Sensitive, need.Path)
	return slices.ContainsFunc(grants, func(grant Grant) bool {
		if !userfile.Within(need.Path, grant.Value) || sensitive != "" && !userfile.Within(grant.Value, sensitive) {
			return false
		}
		if need.Effect == steward.EffectRead {
			return grant.Kind == kindRead || grant.Kind == kindWrite
		}
		return grant.Kind == kindWrite && !hidden(grant.Value, need)
	})
}
