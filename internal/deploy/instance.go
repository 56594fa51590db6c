// Package deploy runs a bot in a container, and each of its MCP servers in another.
//
// An [Instance] is a folder on the host. Containers can write only its data/,
// from which the host reads nothing; all else is the host's alone. [Create]
// makes one, [Instance.Start] has compose bring it up, and [Instance.Run] runs
// a command in it. Package inside is the part that runs in the containers.
package deploy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// DirVariable names the folder that holds the instances.
const DirVariable = "STEWARD_INSTANCES_DIR"

// DefaultImage is the tag under which the manual has the Containerfile built.
const DefaultImage = "localhost/steward:latest"

// An instance's files.
const (
	specFile    = "instance.yaml"
	composeFile = "compose.yaml"
	profileFile = "profile.Containerfile"
	dataDir     = "data"
)

// An Instance is a bot in containers.
type Instance struct {
	Name     string   `json:"name" yaml:"-"`
	Dir      string   `json:"dir" yaml:"-"`
	Engine   string   `json:"engine" yaml:"engine"`
	Image    string   `json:"image" yaml:"image"`
	Features []string `json:"features" yaml:"features"`
}

// Options are the choices for a new instance. Each may be empty.
type Options struct {
	Engine   string   // podman or docker
	Image    string   // of the assistant
	Profile  string   // a file of instructions on top of the image
	Features []string // names, "all", or paths of .yaml files
}

// root returns the folder that holds the instances.
func root() (string, error) {
	dir, err := userfile.Abs(cmp.Or(os.Getenv(DirVariable), "~/.steward-instances"))
	if err != nil {
		return "", err
	}
	return userfile.Resolve(dir)
}

// checkName admits what can also name a host, an image and a unit.
func checkName(what, name string) error {
	if len(name) > 32 || !regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`).MatchString(name) {
		return fmt.Errorf("%q cannot name %s; use up to 32 small letters, digits and inner dashes, starting with a letter", name, what)
	}
	return nil
}

func locate(name string) (*Instance, error) {
	if err := checkName("an instance", name); err != nil {
		return nil, err
	}
	dir, err := root()
	return &Instance{Name: name, Dir: filepath.Join(dir, name), Features: []string{}}, err
}

// Create makes an instance's folder, and starts nothing. Note is told what the host lacks.
func Create(ctx context.Context, name string, o Options, note func(string)) (_ *Instance, err error) {
	in, err := locate(name)
	if err != nil {
		return nil, err
	}
	in.Image = cmp.Or(o.Image, DefaultImage)
	if err := checkImage(in.Image); err != nil {
		return nil, err
	}
	if in.Engine, err = chooseEngine(ctx, o.Engine); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(in.Dir), 0o700); err != nil {
		return nil, err
	}
	if err := os.Mkdir(in.Dir, 0o700); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s already exists; choose another name, or run steward sandbox delete %s", in.Dir, name)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(in.Dir))
		}
	}()
	if err := in.adopt(o); err != nil {
		return nil, err
	}
	if _, err := in.generate(note); err != nil {
		return nil, err
	}
	spec, err := yaml.Marshal(in)
	if err != nil {
		return nil, err
	}
	return in, userfile.Write(in.path(specFile), spec)
}

// adopt copies the user's files in, since the originals may lie where an assistant can write.
func (in *Instance) adopt(o Options) error {
	if o.Profile != "" {
		if err := copyText(o.Profile, in.path(profileFile)); err != nil {
			return err
		}
	}
	for _, name := range o.Features {
		switch ext := filepath.Ext(name); {
		case name == "all":
			in.Features = append(in.Features, Features()...)
		case ext == ".yaml", ext == ".yml":
			own := strings.TrimSuffix(filepath.Base(name), ext)
			if err := copyText(name, in.path("features", own+".yaml")); err != nil {
				return err
			}
			in.Features = append(in.Features, own)
		default:
			in.Features = append(in.Features, name)
		}
	}
	slices.Sort(in.Features)
	in.Features = slices.Compact(in.Features)
	return nil
}

func copyText(from, to string) error {
	from, err := userfile.Abs(from)
	if err != nil {
		return err
	}
	text, err := userfile.Read(from)
	if err != nil {
		return err
	}
	if text == "" {
		return fmt.Errorf("%s is missing or empty; check the path", from)
	}
	return write(to, text)
}

func write(file, text string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return userfile.Write(file, []byte(text))
}

// Open returns an existing instance.
func Open(name string) (*Instance, error) {
	in, err := locate(name)
	if err != nil {
		return nil, err
	}
	file := in.path(specFile)
	text, err := userfile.Read(file)
	if err != nil {
		return nil, err
	}
	if text == "" {
		return nil, fmt.Errorf("there is no instance %s in %s; make it with steward sandbox init %[1]s", name, filepath.Dir(in.Dir))
	}
	if err := decode(file, text, in); err != nil {
		return nil, err
	}
	if err := errors.Join(checkEngine(in.Engine), checkImage(in.Image)); err != nil {
		return nil, userfile.Errorf(file, 0, "%v", err)
	}
	return in, nil
}

// Names lists the instances.
func Names() (names []string, err error) {
	dir, err := root()
	if err != nil {
		return nil, err
	}
	specs, err := fs.Glob(os.DirFS(dir), "*/"+specFile)
	for _, spec := range specs {
		names = append(names, filepath.Dir(spec))
	}
	return names, err
}

// ID is the name of the instance's compose project and of its service. It has
// a hash of the folder, since two roots may have instances of the same name.
func (in *Instance) ID() string {
	sum := sha256.Sum256([]byte(in.Dir))
	return fmt.Sprintf("steward-sandbox-%s-%x", in.Name, sum[:3])
}

// EnvFile is where the user puts the instance's secrets.
func (in *Instance) EnvFile() string { return in.path(home.EnvFile) }

func (in *Instance) path(names ...string) string {
	return filepath.Join(in.Dir, filepath.Join(names...))
}

func (in *Instance) container(service string) string { return in.ID() + "-" + service }
