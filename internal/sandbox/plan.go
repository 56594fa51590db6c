package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A plan is a Policy made ready to enforce. Its paths are absolute and free of
// symbolic links, as the paths given to its methods must be.
type plan struct {
	Policy
	temp string
	abi  int // the version of Landlock to use
}

func newPlan(p Policy) (plan, error) {
	if !filepath.IsAbs(userHome()) {
		return plan{}, errors.New("the credentials to hide cannot be found; set HOME to the user's home folder")
	}
	pl := plan{Policy: Policy{Network: p.Network}}
	if p.Network {
		p.Read = slices.Concat(p.Read, networkFiles)
	}
	var secrets []string
	for _, list := range []struct {
		from  []string
		to    *[]string
		guard bool
	}{
		{p.Read, &pl.Read, false},
		{p.Write, &pl.Write, false},
		{p.ReadOnly, &pl.ReadOnly, true},
		{p.Deny, &pl.Deny, true},
		{slices.Concat(Credentials(), systemSecrets()), &secrets, true},
	} {
		for _, path := range list.from {
			target, links, err := resolveGiven(path)
			if err != nil {
				return plan{}, err
			}
			*list.to = append(*list.to, target)
			if list.guard {
				// Replacing one of these would put other files at the guarded path.
				pl.ReadOnly = append(pl.ReadOnly, links...)
			}
		}
	}
	pl.Deny = append(pl.Deny, secrets...)
	for _, folder := range p.Expose {
		if err := pl.expose(folder, secrets); err != nil {
			return plan{}, err
		}
	}
	return pl, nil
}

func (p *plan) expose(folder string, secrets []string) error {
	target, links, err := resolveGiven(folder)
	if err != nil {
		return err
	}
	if covered(target, secrets) {
		return fmt.Errorf("%s cannot be exposed: it is among the credentials", folder)
	}
	// Whoever made a link chose where it leads. Only those on the way to a guarded
	// path, such as a linked home, are the caller's own choice.
	for _, link := range links {
		if covered(target, p.Deny) && !slices.Contains(p.ReadOnly, link) {
			return fmt.Errorf("%s cannot be exposed: the link %s leads into a denied folder", folder, link)
		}
	}
	p.Expose = append(p.Expose, target)
	return nil
}

// resolveGiven is [resolve] for a path as a Policy gives it.
func resolveGiven(path string) (target string, links []string, err error) {
	if path == "" {
		return "", nil, errors.New("the policy has an empty path")
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", nil, err
	}
	target, links = resolve(path)
	return target, links, nil
}

// resolve returns where an absolute path leads, and the symbolic links on the
// way. Unlike [filepath.EvalSymlinks], it accepts a path that does not exist.
func resolve(path string) (target string, links []string) {
	const maxLinks = 40 // the kernel follows no more
	target = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(target, name)
		to, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			target = next
			continue
		}
		links = append(links, next)
		rest = to + "/" + rest
		if filepath.IsAbs(to) {
			target = "/"
		}
	}
	return target, links
}

// readable leaves out the system's folders.
func (p plan) readable(path string) bool {
	return within(path, p.temp) || p.exposed(path) ||
		(within(path, p.Read...) || within(path, p.Write...)) && !covered(path, p.Deny)
}

func (p plan) exposed(path string) bool {
	return slices.ContainsFunc(p.Expose, func(folder string) bool {
		return within(path, folder) && !covered(path, p.stillDenied(folder))
	})
}

// stillDenied returns the Deny paths that hold for an exposed folder: all but
// those above it.
func (p plan) stillDenied(folder string) []string {
	return slices.DeleteFunc(slices.Clone(p.Deny), func(denied string) bool {
		return denied != folder && within(folder, denied)
	})
}

func (p plan) writable(path string) bool {
	return within(path, p.temp) || within(path, p.Write...) && !covered(path, p.Deny) && !covered(path, p.ReadOnly)
}

// movable reports whether the name may be removed or given to something else.
// The folders above a guarded path stay put, or the guard could be sidestepped.
func (p plan) movable(path string) bool {
	return p.writable(path) && !holds(path, p.Deny) && !holds(path, p.ReadOnly)
}

// within reports whether path is one of the folders, or is inside one.
func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		rest, ok := strings.CutPrefix(path, folder)
		return ok && folder != "" && (rest == "" || rest[0] == '/' || folder == "/")
	})
}

// covered is [within] for guarded paths. It ignores case, as some file systems
// do: guarding too much is the safe mistake.
func covered(path string, guarded []string) bool {
	return slices.ContainsFunc(guarded, func(g string) bool { return leadsTo(g, path) })
}

// holds reports whether folder is a guarded path, or has one inside it.
func holds(folder string, guarded []string) bool {
	return slices.ContainsFunc(guarded, func(g string) bool { return leadsTo(folder, g) })
}

func leadsTo(folder, path string) bool {
	for name := range strings.SplitSeq(strings.TrimSuffix(folder, "/"), "/") {
		var first string
		first, path, _ = strings.Cut(path, "/")
		if !strings.EqualFold(first, name) {
			return false
		}
	}
	return true
}

// above returns the folders that hold path, nearest first, without the root.
func above(path string) []string {
	var folders []string
	for path = filepath.Dir(path); len(path) > len("/"); path = filepath.Dir(path) {
		folders = append(folders, path)
	}
	return folders
}
