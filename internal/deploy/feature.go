package deploy

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

//go:embed features
var builtIn embed.FS

// A feature is something that an instance is given.
type feature struct {
	Grant      grant              `yaml:",inline"` // to the assistant
	Commands   []string           `yaml:"commands"`
	CommandEnv []string           `yaml:"command_env"` // which of the assistant's variables its commands see
	Sidecars   map[string]sidecar `yaml:"sidecars"`
}

// A grant is what one container gets from the host.
type grant struct {
	Secrets []string          `yaml:"secrets"` // names in the instance's .env
	Env     map[string]string `yaml:"env"`
	Mounts  []mount           `yaml:"mounts"`
}

// A mount is always read-only, so that no container alters what the host reads or runs.
type mount struct {
	From string `yaml:"from"`
	To   string `yaml:"to"`
}

// A sidecar is an MCP server on stdio, or else a service that listens on a port.
type sidecar struct {
	Grant grant             `yaml:",inline"`
	Image string            `yaml:"image"`
	Build string            `yaml:"build"` // instructions on top of the image
	MCP   []string          `yaml:"mcp"`
	Args  []string          `yaml:"args"`
	Port  uint16            `yaml:"port"`
	Files map[string]string `yaml:"files"` // their text, by path in the container
}

// Features lists the features that are built in.
func Features() []string {
	files, _ := fs.Glob(builtIn, "features/*.yaml") // the pattern is sound
	for i, file := range files {
		files[i] = strings.TrimSuffix(path.Base(file), ".yaml")
	}
	return files
}

// readFeature prefers the instance's own file to the built-in one.
func (in *Instance) readFeature(name string) (f feature, err error) {
	if err := checkName("a feature", name); err != nil {
		return f, err
	}
	file := in.path("features", name+".yaml")
	text, err := userfile.Read(file)
	if err != nil {
		return f, err
	}
	if text == "" {
		data, err := builtIn.ReadFile("features/" + name + ".yaml")
		if err != nil {
			return f, fmt.Errorf("unknown feature %q; choose from %s, or give a .yaml file", name, strings.Join(Features(), ", "))
		}
		text = string(data)
	}
	if err := decode(file, text, &f); err != nil {
		return f, err
	}
	if err := f.check(); err != nil {
		return f, userfile.Errorf(file, 0, "%v", err)
	}
	return f, nil
}

func decode(file, text string, into any) error {
	if err := yaml.UnmarshalWithOptions([]byte(text), into, yaml.Strict()); err != nil {
		return userfile.Errorf(file, 0, "%s", yaml.FormatError(err, false, false))
	}
	return nil
}

func (f feature) check() error {
	problems := []error{f.Grant.check(), checkVariables(f.CommandEnv)}
	for name, s := range f.Sidecars {
		problems = append(problems, checkName("a sidecar", name), checkImage(s.Image), s.Grant.check(), checkProfile(s.Build))
		switch {
		case name == assistant:
			problems = append(problems, fmt.Errorf("a sidecar cannot be named %s; choose another name", name))
		case (len(s.MCP) > 0) == (s.Port != 0), len(s.MCP) > 0 && len(s.Args) > 0:
			problems = append(problems, fmt.Errorf("sidecar %s needs either mcp, or port with any args", name))
		}
	}
	return errors.Join(problems...)
}

func checkVariables(names []string) error {
	variable := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	for _, name := range names {
		if !variable.MatchString(name) {
			return fmt.Errorf("%q cannot name a variable; use letters, digits and _", name)
		}
	}
	return nil
}

func (g grant) check() error {
	for _, m := range g.Mounts {
		if m.From == "" || !path.IsAbs(m.target()) {
			return fmt.Errorf("the mount of %q at %q needs a from, and a to that starts with / or ~/", m.From, m.To)
		}
	}
	return checkVariables(slices.AppendSeq(slices.Clone(g.Secrets), maps.Keys(g.Env)))
}

// combined adds up the instance's features.
func (in *Instance) combined() (feature, error) {
	all := feature{Grant: grant{Env: map[string]string{}}, Sidecars: map[string]sidecar{}}
	for _, name := range in.Features {
		f, err := in.readFeature(name)
		if err != nil {
			return all, err
		}
		all.Commands = append(all.Commands, f.Commands...)
		all.CommandEnv = append(all.CommandEnv, f.CommandEnv...)
		all.Grant.Secrets = append(all.Grant.Secrets, f.Grant.Secrets...)
		all.Grant.Mounts = append(all.Grant.Mounts, f.Grant.Mounts...)
		maps.Copy(all.Grant.Env, f.Grant.Env)
		for name, s := range f.Sidecars {
			if _, taken := all.Sidecars[name]; taken {
				return all, fmt.Errorf("two features have a sidecar named %s; rename one", name)
			}
			all.Sidecars[name] = s
		}
	}
	for name, s := range all.Sidecars {
		for _, secret := range s.Grant.Secrets {
			if slices.Contains(all.Grant.Secrets, secret) || slices.Contains(all.Grant.references(), secret) {
				return all, fmt.Errorf("%s is a secret of sidecar %s, so the assistant cannot have it too; use another variable", secret, name)
			}
		}
	}
	return all, nil
}

// reference matches a variable of .env, in a value of a grant's Env.
var reference = lazy.Regexp(`\$\{(\w+)\}`)

// references lists the variables of .env that reach the container through Env.
func (g grant) references() (names []string) {
	for _, variable := range slices.Sorted(maps.Keys(g.Env)) {
		for _, match := range reference().FindAllStringSubmatch(g.Env[variable], -1) {
			names = append(names, match[1])
		}
	}
	return names
}

func (m mount) target() string {
	if rest, ok := strings.CutPrefix(m.To, "~/"); ok {
		return path.Join(userHome, rest)
	}
	return m.To
}

// source returns the real path on the host, or "" if the host has no such thing.
// It must neither overlap root, where the instances are, nor be reached through
// it, since an assistant could then choose it by making a link.
func (m mount) source(root string) (string, error) {
	unset := false
	from := os.Expand(m.From, func(name string) string {
		unset = unset || os.Getenv(name) == ""
		return os.Getenv(name)
	})
	if unset {
		return "", nil
	}
	from, err := userfile.ExpandHome(from)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(from) {
		return "", fmt.Errorf("cannot mount %s; start it with / or ~/", from)
	}
	visited := userfile.Survey{}
	if from, err = visited.Resolve(from); err != nil {
		return "", fmt.Errorf("cannot mount %s: %w", m.From, err)
	}
	if _, entered := visited[root]; entered || userfile.Within(root, from) {
		return "", fmt.Errorf("cannot mount %s, which overlaps the instances and their secrets in %s, or leads through them; mount another path", m.From, root)
	}
	if visited.Lstat(from) == nil {
		return "", nil
	}
	return from, nil
}
