package plugin

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

// A SourceType says how a source is fetched.
type SourceType string

// The types of source, as the records spell them.
const (
	Local   SourceType = "local"
	Git     SourceType = "git"
	ClawHub SourceType = "clawhub"
)

// A source is where a skill, a plugin or a marketplace comes from.
type source struct {
	kind     SourceType
	location string // an absolute path, a git URL or a slug
	subdir   string
	ref      string // "" is the default branch, or the latest version
}

const github = "https://github.com/"

// Nothing that these match starts with a dash, so git cannot take it for an option.
var (
	gitURL    = lazy.Regexp(`^((?:https?|ssh|git)://\w[^/\s]*/|file:///|\w[\w.-]*@\w[\w.-]*:)([^-].*)$`)
	shorthand = lazy.Regexp(`^(\w[\w-]*/[\w.-]+?)(?:\.git)?(?:/(.*))?$`)
	refName   = lazy.Regexp(`^[\pL\pN_][\pL\pN_./+@-]*$`)
	slugName  = lazy.Regexp(`^\w[\w.-]*$`)
)

// parseSource reads a source as the user types it. A folder that exists wins
// over a GitHub repository that is spelt the same.
func parseSource(text string) (source, error) {
	if dir, ok := folder(text); ok {
		return source{kind: Local, location: dir}, nil
	}
	before, ref, _ := strings.Cut(text, "@")
	if dir, ok := folder(before); ok {
		s := source{kind: Git, location: (&url.URL{Scheme: "file", Path: filepath.ToSlash(dir)}).String(), ref: ref}
		return s, s.check()
	}
	if filepath.IsAbs(text) || strings.HasPrefix(text, ".") || strings.HasPrefix(text, "~") {
		return source{}, fmt.Errorf("there is no folder %s", text)
	}
	return parseRemote(text)
}

func folder(text string) (dir string, ok bool) {
	dir, err := userfile.Abs(text)
	return dir, text != "" && err == nil && isDir(dir)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// parseRemote is parseSource for text that must not name a folder.
func parseRemote(text string) (source, error) {
	if u, err := url.Parse(text); err == nil {
		if _, has := u.User.Password(); has {
			return source{}, fmt.Errorf("%s holds a password, which would be saved in plain text; give it to a git credential helper", u.Redacted())
		}
	}
	host, rest := "", text
	if parts := gitURL().FindStringSubmatch(text); parts != nil {
		host, rest = parts[1], parts[2]
	}
	rest, ref, _ := strings.Cut(rest, "@")
	s := source{kind: Git, ref: ref}
	switch repo := shorthand().FindStringSubmatch(rest); {
	case host == "" && strings.HasPrefix(rest, "clawhub:"):
		s.kind, s.location = ClawHub, strings.TrimPrefix(rest, "clawhub:")
	case repo != nil && (host == "" || host == github):
		s.location, s.subdir = github+repo[1], strings.Trim(repo[2], "/")
		// The address of a page on GitHub: tree/REF/FOLDER or blob/REF/FOLDER/FILE.
		if page := strings.Split(s.subdir, "/"); host == github && len(page) > 1 && (page[0] == "tree" || page[0] == "blob") {
			s.ref, s.subdir = cmp.Or(ref, page[1]), strings.Join(page[2:], "/")
			if page[0] == "blob" {
				s.subdir = strings.TrimSuffix(strings.TrimSuffix(s.subdir, path.Base(s.subdir)), "/")
			}
		}
	case host != "":
		rest, s.subdir, _ = strings.Cut(rest, "//")
		s.location = host + strings.TrimSuffix(rest, "/")
	default:
		return s, fmt.Errorf("%q is not a folder, owner/repo, a git URL or clawhub:slug", text)
	}
	return s, s.check()
}

func (s source) check() error {
	switch {
	case s.ref != "" && !refName().MatchString(s.ref):
		return fmt.Errorf("%q is not a branch, tag, commit or version", s.ref)
	case s.subdir != "" && !filepath.IsLocal(s.subdir):
		return fmt.Errorf("the folder %q is outside %s", s.subdir, s.location)
	case s.kind == ClawHub && !slugName().MatchString(s.location):
		return fmt.Errorf("%q is not a ClawHub slug", s.location)
	}
	return nil
}

// below returns the source of a folder inside s.
func (s source) below(subdir string) source {
	if s.subdir = path.Join(s.subdir, subdir); s.subdir == "." {
		s.subdir = ""
	}
	return s
}

// String spells the source, without its ref, as parseSource reads it.
func (s source) String() string {
	switch {
	case s.kind == Local:
		return filepath.Join(s.location, s.subdir)
	case s.kind == ClawHub:
		return "clawhub:" + s.location
	case strings.HasPrefix(s.location, github):
		return path.Join(strings.TrimPrefix(s.location, github), s.subdir)
	case s.subdir != "":
		return s.location + "//" + s.subdir
	}
	return s.location
}

// baseName names what does not name itself.
func (s source) baseName() string {
	return nameFrom(strings.TrimSuffix(path.Base(cmp.Or(s.subdir, filepath.ToSlash(s.location))), ".git"))
}

// onThisMachine says whether fetching s reads the user's own files.
func (s source) onThisMachine() bool {
	return s.kind == Local || strings.HasPrefix(s.location, "file:")
}
