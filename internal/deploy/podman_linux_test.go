//go:build integration

package deploy_test

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/deploy"
)

const testImage = "localhost/steward-test"

const sidecars = `
commands: [standin greet]
command_env: [GREETING]
env:
  GREETING: "5$x ${WORDS}${IN_THE_SHELL}"
  STEWARD_MODEL: openai/gpt-4o
  STEWARD_EMBEDDING_MODEL: none
  OPENAI_BASE_URL: http://model:4000/v1
  OPENAI_API_KEY: ${SIDECAR_MODEL_TOKEN}
sidecars:
  vault: {image: localhost/steward-test, mcp: [/bin/standin, vault], secrets: [VAULT_SECRET]}
  model: {image: localhost/steward-test, args: [/bin/standin, model], port: 4000, secrets: [OPENAI_API_KEY]}
`

func try(command ...string) (string, error) {
	out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	return string(out), err
}

func must(t *testing.T, command ...string) string {
	t.Helper()
	out, err := try(command...)
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return out
}

// privatePodman gives podman a store of its own, with one image, and returns the steward that is in it.
func privatePodman(t *testing.T) (steward string) {
	dir := testkit.Must(os.MkdirTemp("", "pod")) //nolint:usetesting // podman refuses a long runroot
	t.Cleanup(func() { testkit.Check(t, os.RemoveAll(dir)) })
	image := t.TempDir()
	t.Setenv("CGO_ENABLED", "0")
	// With -trimpath, this shares what it compiles with the static builds of .ci/run.
	must(t, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", image, "../../cmd/steward", "./testdata/standin")
	must(t, "cp", testkit.Must(exec.LookPath("busybox")), image)

	testkit.Isolate(t, nil)
	t.Setenv(deploy.DirVariable, t.TempDir())
	for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} { // podman hands them to containers
		t.Setenv(name, "")
	}
	// Under hybrid cgroups only runc works, and it cannot raise the limits to podman's defaults.
	t.Setenv("CONTAINERS_CONF", testkit.WriteFile(t, filepath.Join(dir, "containers.conf"), fmt.Sprintf(`
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
log_driver = "k8s-file"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
tmp_dir = "%[1]s/tmp"
[network]
network_backend = "netavark"
network_config_dir = "%[1]s/networks"
`, dir)))
	t.Setenv("CONTAINERS_STORAGE_CONF", testkit.WriteFile(t, filepath.Join(dir, "storage.conf"),
		fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = \"%[1]s/graph\"\nrootless_storage_path = \"%[1]s/graph\"\nrunroot = \"%[1]s/run\"\n", dir)))
	t.Cleanup(func() {
		must(t, "podman", "rm", "--all", "--force", "--time", "0")
		must(t, "podman", "rmi", "--all", "--force")
	})
	testkit.WriteFile(t, filepath.Join(image, "Containerfile"), "FROM scratch\nCOPY busybox standin /bin/\nCOPY busybox /bin/sh\nCOPY steward /usr/local/bin/\n")
	must(t, "podman", "build", "--layers=false", "--tag", testImage, image)
	return filepath.Join(image, "steward")
}

func TestARealInstance(t *testing.T) {
	steward := privatePodman(t)
	files := t.TempDir()
	must(t, steward, "sandbox", "init", "work", "--engine", "podman", "--image", testImage,
		"--features", testkit.WriteFile(t, filepath.Join(files, "own.yaml"), sidecars),
		"--profile", testkit.WriteFile(t, filepath.Join(files, "profile"), "ENV FROM_PROFILE=yes\n"))
	in := testkit.Must(deploy.Open("work"))
	secret, modelKey := rand.Text(), rand.Text()
	testkit.WriteFile(t, in.EnvFile(), fmt.Sprintf("VAULT_SECRET=%s\nOPENAI_API_KEY=%s\nWORDS='a \"${b}\"'\n", secret, modelKey))
	t.Setenv("IN_THE_SHELL", "leaked")
	shell := func(container, script string) string {
		return must(t, "podman", "exec", in.ID()+"-"+container, "/bin/busybox", "sh", "-c", script)
	}

	testkit.Contains(t, must(t, steward, "sandbox", "run", "work", "ask", "Prove it"), fmt.Sprintf("%x", sha256.Sum256([]byte(secret))))
	testkit.Contains(t, must(t, steward, "sandbox", "list", "--json"), `"state": "running"`)

	// The feature's command runs unasked, with its variable and no key, once the model is back.
	must(t, "podman", "stop", in.ID()+"-model")
	testkit.Contains(t, must(t, steward, "sandbox", "run", "work", "ask", "Greet me"), `<5$x a "${b}"><>`)

	// A daemon keeps its end of the bridge open while the container is searched.
	daemon := exec.Command(steward, "sandbox", "run", "--stop", "work", "serve")
	testkit.Check(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Process.Kill() }) // it has ended, unless the test failed
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(shell("assistant", "busybox ps"), "connect vault"); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the daemon did not connect to the vault")
		}
	}
	const search = `busybox cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
		busybox find / \( -path /proc -o -path /sys -o -path /dev \) -prune -o -type f -exec busybox grep -ahoE '[A-Z2-7]{26}' {} +; true`
	found := map[string]string{"assistant": shell("assistant", search)}
	for _, name := range []string{"vault", "model"} {
		found[name] = shell(name, "busybox cat /proc/1/environ")
	}
	testkit.Contains(t, found["assistant"], "FROM_PROFILE=yes")
	for name, text := range found {
		testkit.Equal(t, [2]bool{strings.Contains(text, secret), strings.Contains(text, modelKey)}, [2]bool{name == "vault", name == "model"})
	}
	mounts := must(t, "podman", "inspect", "--format", "{{.Pod}}{{range .Mounts}}{{.Source}} {{end}}", in.ID()+"-assistant")
	testkit.Equal(t, strings.TrimSpace(mounts), filepath.Join(in.Dir, "data"))

	_, err := try(steward, "sandbox", "run", "work", "ask", "--no-such-flag")
	testkit.Equal(t, exitCode(err), 2)

	testkit.Check(t, daemon.Process.Signal(os.Interrupt))
	testkit.Equal(t, exitCode(daemon.Wait()), 130)
	testkit.Contains(t, must(t, steward, "sandbox", "list", "--json"), `"state": "stopped"`)

	testkit.WriteFile(t, filepath.Join(in.Dir, "features/own.yaml"), "sidecars: {vault: {image: "+testImage+", mcp: [/bin/absent]}}")
	out, _ := try(steward, "sandbox", "run", "work", "version")
	testkit.Contains(t, out, "the sidecar's image lacks its server")

	must(t, steward, "sandbox", "delete", "work", "--yes")
	testkit.Equal(t, len(testkit.Must(deploy.Names())), 0)
	left := must(t, "podman", "ps", "--all") + must(t, "podman", "network", "ls") + must(t, "podman", "images")
	if strings.Contains(left, in.ID()) {
		t.Errorf("the instance left something behind:\n%s", left)
	}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}
