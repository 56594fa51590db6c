package deploy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/deploy"
)

// create makes an instance on a host whose docker agrees to everything.
func create(t *testing.T, o deploy.Options) (*deploy.Instance, error) {
	testkit.Isolate(t, nil)
	docker := filepath.Join(t.TempDir(), "docker")
	testkit.Check(t, os.Symlink("/usr/bin/true", docker))
	t.Setenv("PATH", filepath.Dir(docker))
	return deploy.Create(t.Context(), "work", o, func(string) {})
}

func TestOnlyItsSidecarGetsASecret(t *testing.T) {
	in, err := create(t, deploy.Options{Features: []string{"all"}})
	testkit.Check(t, err)
	_, text, _ := strings.Cut(testkit.ReadFile(t, filepath.Join(in.Dir, "compose.yaml")), "\n")
	var project struct {
		Services map[string]struct{ Environment, Volumes []string }
	}
	testkit.Check(t, json.Unmarshal([]byte(text), &project))
	testkit.Equal(t, len(project.Services), 3)
	for name, s := range project.Services {
		env := strings.Join(s.Environment, " ")
		testkit.Equal(t, strings.Contains(env, "DCI_API_SECRET"), name == "dci")
		testkit.Equal(t, strings.Contains(env, "ANTHROPIC_API_KEY"), name == "litellm")
		for _, v := range s.Volumes {
			testkit.Equal(t, strings.HasSuffix(v, ":ro"), v != in.Dir+"/data:/data:rw")
		}
	}
	testkit.Contains(t, testkit.ReadFile(t, in.EnvFile()), "# DCI_API_SECRET=")
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ feature, profile, want string }{
		{profile: "\ufeffRUN true\r\n  user app\r\n", want: "must not set USER"},
		{profile: "US\\\n# why\nER app\n", want: "must not set USER"},
		{profile: "FROM other\n", want: "has no FROM"},
		{profile: "from other as b\n", want: "has no FROM"},
		{feature: "mounts: [{from: ~/.steward-instances/work/data/later, to: /host}]", want: "overlaps the instances"},
		{feature: "mounts: [{from: ~/, to: /host}]", want: "overlaps the instances"},
		{feature: "mount: []", want: "unknown field"},
		{feature: "sidecars: {a: {image: b}}", want: "either mcp, or port"},
		{feature: "sidecars: {assistant: {image: b, port: 1}}", want: "cannot be named"},
		{feature: `{env: {A: "${KEY}"}, sidecars: {a: {image: b, port: 1, secrets: [KEY]}}}`, want: "the assistant cannot have it"},
	} {
		t.Run(c.want, func(t *testing.T) {
			var o deploy.Options
			if file := testkit.WriteFile(t, filepath.Join(t.TempDir(), "own.yaml"), c.feature+c.profile); c.feature != "" {
				o.Features = []string{file}
			} else {
				o.Profile = file
			}
			_, err := create(t, o)
			testkit.Fails(t, err, c.want)
			testkit.Equal(t, len(testkit.Must(os.ReadDir(filepath.Join(os.Getenv("HOME"), ".steward-instances")))), 0)
		})
	}
}

func TestNoMountLeadsThroughTheData(t *testing.T) {
	in, err := create(t, deploy.Options{})
	testkit.Check(t, err)
	// The user made the first link, and the assistant the second.
	notes, out := filepath.Join(t.TempDir(), "notes"), filepath.Join(in.Dir, "data/workspace/out")
	testkit.Check(t, os.Symlink(out, notes))
	testkit.Check(t, os.Symlink(t.TempDir(), out))
	own := testkit.WriteFile(t, filepath.Join(t.TempDir(), "own.yml"), "mounts: [{from: "+notes+", to: /notes}]")
	_, err = deploy.Create(t.Context(), "other", deploy.Options{Features: []string{own}}, func(string) {})
	testkit.Fails(t, err, "leads through them")
}
