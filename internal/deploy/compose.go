package deploy

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/deploy/inside"
	"github.com/steward/steward/internal/home"
)

// Names and paths in the containers.
const (
	assistant = "assistant"
	dataMount = "/data"
	botHome   = dataMount + "/home"
	userHome  = dataMount + "/user"
	workspace = dataMount + "/workspace"
)

// aliasPrefix starts the name under which compose gets a variable that a feature refers to.
const aliasPrefix = "DOTENV_"

type composeProject struct {
	Podman struct {
		InPod bool `json:"in_pod"` // a pod cannot be combined with keep-id
	} `json:"x-podman"`
	Services map[string]composeService `json:"services"`
}

type composeService struct {
	Image       string   `json:"image"`
	Name        string   `json:"container_name"`
	Hostname    string   `json:"hostname"`
	Entrypoint  []string `json:"entrypoint,omitempty"`
	Command     []string `json:"command,omitempty"`
	User        string   `json:"user"`
	Userns      string   `json:"userns_mode,omitempty"`
	WorkingDir  string   `json:"working_dir,omitempty"`
	Environment []string `json:"environment"`
	Volumes     []string `json:"volumes,omitempty"`
	CapDrop     []string `json:"cap_drop"`
	Security    []string `json:"security_opt"`
}

// A layout is all that follows from an instance's files.
type layout struct {
	project composeProject
	builds  map[string]string // Containerfiles, by tag
	secrets map[string]string // every variable that a container may get; "" if it is not set
	plan    inside.Plan
}

// generate writes compose.yaml, and adds to .env what it lacks. That is done
// at every start, since sockets move from one login to the next.
func (in *Instance) generate(note func(string)) (*layout, error) {
	all, err := in.combined()
	if err != nil {
		return nil, err
	}
	l := &layout{builds: map[string]string{}, plan: inside.Plan{Commands: all.Commands}}
	l.project.Services = map[string]composeService{}
	var tokens []string
	for _, name := range slices.Sorted(maps.Keys(all.Sidecars)) {
		s := all.Sidecars[name]
		tokens = append(tokens, inside.TokenVariable(name))
		if err := in.addSidecar(l, name, s, note); err != nil {
			return nil, err
		}
		if len(s.MCP) > 0 {
			all.Grant.Secrets = append(all.Grant.Secrets, inside.TokenVariable(name))
		}
	}
	all.Grant.Env[process.SharedVariable] = strings.Join(all.CommandEnv, " ")
	if err := in.addAssistant(l, all.Grant, note); err != nil {
		return nil, err
	}
	if l.secrets, err = in.completeEnv(all, tokens); err != nil {
		return nil, err
	}
	// JSON is YAML that every parser reads alike: podman-compose's takes a bare 20:20 for a number.
	text, err := json.MarshalIndent(l.project, "", "  ")
	if err != nil {
		return nil, err
	}
	return l, write(in.path(composeFile), "# Written at every start, from "+specFile+" and the features. Edit those.\n"+string(text)+"\n")
}

func (in *Instance) addAssistant(l *layout, g grant, note func(string)) error {
	g.Env["HOME"], g.Env["STEWARD_HOME"] = userHome, botHome
	s, err := in.service(assistant, in.Image, g, note)
	if err != nil {
		return err
	}
	profile, err := userfile.Read(in.path(profileFile))
	if err != nil {
		return err
	}
	if err := checkProfile(profile); err != nil {
		return err
	}
	if profile != "" {
		s.Image = "localhost/" + s.Name
		l.builds[s.Image] = "FROM " + in.Image + "\n" + profile
	}
	data, err := volume(in.path(dataDir), dataMount, "rw")
	s.Volumes = slices.Insert(s.Volumes, 0, data)
	s.Entrypoint, s.Command, s.WorkingDir = []string{inside.Program}, []string{"sandbox", "inside", "keep"}, workspace
	l.project.Services[assistant] = s
	return errors.Join(err, in.makeData(g.Mounts))
}

// makeData makes the folders that the engine would give to root. It follows no link out of data/.
func (in *Instance) makeData(mounts []mount) error {
	if err := os.MkdirAll(in.path(dataDir), 0o700); err != nil {
		return err
	}
	data, err := os.OpenRoot(in.path(dataDir))
	if err != nil {
		return err
	}
	defer data.Close()
	dirs := []string{botHome, userHome, workspace}
	for _, m := range mounts {
		dirs = append(dirs, path.Dir(m.target()))
	}
	for _, dir := range dirs {
		if below, ok := strings.CutPrefix(dir, dataMount+"/"); ok {
			if err := data.MkdirAll(below, 0o700); err != nil {
				return fmt.Errorf("%s must be a folder; remove what is there: %w", in.path(dataDir, below), err)
			}
		}
	}
	return nil
}

func (in *Instance) addSidecar(l *layout, name string, car sidecar, note func(string)) error {
	g := car.Grant
	g.Env = map[string]string{"HOME": "/tmp"}
	maps.Copy(g.Env, car.Grant.Env)
	g.Secrets = append(slices.Clone(g.Secrets), inside.TokenVariable(name))
	s, err := in.service(name, car.Image, g, note)
	if err != nil {
		return err
	}
	for i, target := range slices.Sorted(maps.Keys(car.Files)) {
		file := in.path("files", fmt.Sprintf("%s.%d", name, i))
		v, err := volume(file, target, "ro")
		if err = errors.Join(err, write(file, car.Files[target])); err != nil {
			return err
		}
		s.Volumes = append(s.Volumes, v)
	}
	build, command := car.Build, car.Args
	if len(car.MCP) > 0 {
		build += fmt.Sprintf("\nCOPY --from=%s %s %[2]s\n", in.Image, inside.Program)
		s.Entrypoint, command = []string{inside.Program}, append([]string{"sandbox", "inside", "bridge", name, "--"}, car.MCP...)
	}
	for _, word := range command {
		s.Command = append(s.Command, literal(word))
	}
	if build != "" {
		s.Image = "localhost/" + s.Name
		l.builds[s.Image] = "FROM " + car.Image + "\n" + build
	}
	l.project.Services[name] = s
	l.plan.Sidecars = append(l.plan.Sidecars, inside.Sidecar{Name: name, Port: car.Port})
	return nil
}

// service returns what all containers have in common.
func (in *Instance) service(name, image string, g grant, note func(string)) (composeService, error) {
	s := composeService{
		Image: image, Name: in.container(name), Hostname: name, User: fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()),
		// A bare name takes its value from compose's environment, and so stays off command lines.
		Environment: slices.Clone(g.Secrets),
		CapDrop:     []string{"ALL"},
		// Under SELinux the alternative is to relabel the user's own files and sockets.
		Security: []string{"no-new-privileges", "label=disable"},
	}
	if in.keepsID() {
		s.Userns = "keep-id"
	}
	for _, variable := range slices.Sorted(maps.Keys(g.Env)) {
		s.Environment = append(s.Environment, variable+"="+aliased(g.Env[variable]))
	}
	for _, m := range g.Mounts {
		source, err := m.source(path.Dir(in.Dir))
		if err != nil {
			return s, err
		}
		if source == "" {
			note(fmt.Sprintf("warning: %s goes without %s, which this host lacks", name, m.From))
			continue
		}
		v, err := volume(source, m.target(), "ro")
		if err != nil {
			return s, err
		}
		s.Volumes = append(s.Volumes, v)
	}
	return s, nil
}

// keepsID says whether the user must be mapped to itself. Root and docker need no mapping.
func (in *Instance) keepsID() bool { return in.Engine == podman && os.Getuid() != 0 }

func volume(source, target, mode string) (string, error) {
	if strings.ContainsAny(source+target, ":,") {
		return "", fmt.Errorf("cannot mount %s at %s; use paths with no colon or comma", source, target)
	}
	return literal(source + ":" + target + ":" + mode), nil
}

// literal keeps compose from expanding text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// aliased has compose expand the references in text, and nothing else. They get
// other names, or compose would read .env by its own rules, and fall back on the shell.
func aliased(text string) string {
	// Once literal, a reference starts with two dollars.
	return regexp.MustCompile(`\$`+reference().String()).ReplaceAllString(literal(text), "$${"+aliasPrefix+"${1}}")
}

// completeEnv adds a blank for each secret that .env does not mention, and a
// value for each token. It returns the values of both.
func (in *Instance) completeEnv(all feature, tokens []string) (map[string]string, error) {
	before, err := userfile.Read(in.EnvFile())
	if err != nil {
		return nil, err
	}
	values, problems := home.ReadEnv(in.EnvFile())
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	text, secrets := before, map[string]string{}
	if text == "" {
		text = "# Each container gets only the variables that its feature names. None sees this file.\n"
	}
	add := func(line string) { text = strings.TrimSuffix(text, "\n") + "\n" + line + "\n" }
	for _, name := range tokens {
		if values[name] == "" {
			values[name] = "sk-" + rand.Text() // the prefix is one that LiteLLM insists on
			add(name + "=" + values[name])
		}
		secrets[name] = values[name]
	}
	grants := map[string]grant{assistant: all.Grant}
	for name, s := range all.Sidecars {
		grants[name] = s.Grant
	}
	for _, owner := range slices.Sorted(maps.Keys(grants)) {
		g := grants[owner]
		for _, name := range g.Secrets {
			secrets[name] = values[name]
		}
		for _, name := range g.references() {
			secrets[aliasPrefix+name] = values[name]
		}
		heading := "\n# For " + owner + ":\n"
		for _, name := range slices.Concat(g.Secrets, g.references()) {
			if !regexp.MustCompile(`\b` + name + `\s*=`).MatchString(text) {
				add(heading + "# " + name + "=")
				heading = ""
			}
		}
	}
	if text == before {
		return secrets, nil
	}
	return secrets, write(in.EnvFile(), text)
}
