//go:build packages && linux

package main_test

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/parser"

	"github.com/steward/steward/internal/base/testkit"
)

const (
	module      = "github.com/steward/steward"
	tag         = "v0.99.0"
	maxStripped = 65_000_000
)

// TestInstalling releases a copy of the checkout, and installs it in each way
// that docs/install.md describes. It needs goreleaser, git, tar and dpkg-deb.
func TestInstalling(t *testing.T) {
	// The same for every build, so that each reuses what the last has compiled.
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOFLAGS", "-trimpath")
	repo := taggedCopy(t)

	t.Run("deb", func(t *testing.T) {
		run(t, repo, "goreleaser", "check")
		// Without the Go tool's stamp, the version can only be the release's.
		t.Setenv("GOFLAGS", "-trimpath -buildvcs=false")
		run(t, repo, "goreleaser", "release", "--config", forThisMachine(t, repo))
		run(t, filepath.Join(repo, "dist"), "sha256sum", "--check", "checksums.txt")

		root := t.TempDir()
		run(t, repo, "dpkg-deb", "--extract", "dist/steward_"+tag[1:]+"_"+runtime.GOARCH+".deb", root)
		for _, file := range []string{
			"man/man1/steward.1.gz", "man/man1/steward-ask.1.gz", "doc/steward/copyright", "doc/steward/docs/install.md",
			"bash-completion/completions/steward", "zsh/vendor-completions/_steward", "fish/vendor_completions.d/steward.fish",
		} {
			if testkit.ReadFile(t, filepath.Join(root, "usr/share", file)) == "" {
				t.Errorf("the package lacks /usr/share/%s", file)
			}
		}
		program := filepath.Join(root, "usr/bin/steward")
		if size := testkit.Must(os.Stat(program)).Size(); size > maxStripped {
			t.Errorf("the binary has %d bytes, and may have %d", size, maxStripped)
		}
		tryOut(t, program)

		notices := testkit.ReadFile(t, filepath.Join(root, "usr/share/doc/steward/THIRD-PARTY-NOTICES"))
		built := testkit.Must(buildinfo.ReadFile(program))
		for _, linked := range append(built.Deps, &debug.Module{Path: "Go", Version: built.GoVersion}) {
			if !strings.Contains(notices, "\n"+linked.Path+" "+linked.Version+"\n") {
				t.Errorf("the notices lack %s %s", linked.Path, linked.Version)
			}
		}
		archive := "steward_" + tag[1:] + "_linux_" + runtime.GOARCH
		if run(t, repo, "tar", "-xzOf", "dist/"+archive+".tar.gz", archive+"/THIRD-PARTY-NOTICES") != strings.TrimSpace(notices) {
			t.Error("the archive's notices are not the package's")
		}
	})

	t.Run("go install from git", func(t *testing.T) {
		// The made-up version must stay out of the real module cache, which serves the dependencies.
		run(t, repo, "go", "mod", "download")
		t.Setenv("GOPROXY", "file://"+filepath.Join(run(t, repo, "go", "env", "GOMODCACHE"), "cache/download"))
		t.Setenv("GOSUMDB", "off")
		t.Setenv("GOMODCACHE", t.TempDir())
		t.Setenv("GOFLAGS", "-trimpath -modcacherw")
		t.Setenv("GOPRIVATE", module)
		t.Setenv("GOBIN", t.TempDir())
		run(t, repo, "git", "config", "--global", "url.file://"+repo+".insteadOf", "https://"+module)
		run(t, t.TempDir(), "go", "install", module+"/cmd/steward@"+tag)
		tryOut(t, filepath.Join(os.Getenv("GOBIN"), "steward"))
	})

	t.Run("go install in a clone", func(t *testing.T) {
		t.Setenv("GOBIN", t.TempDir())
		run(t, repo, "go", "install", "./cmd/steward")
		tryOut(t, filepath.Join(os.Getenv("GOBIN"), "steward"))
	})
}

// tryOut runs an installed program, far from its source and with a new home.
func tryOut(t *testing.T, program string) {
	t.Helper()
	api := testkit.NewAPI(t)
	api.Follow(testkit.Steps(testkit.Say("Installed and well.")))
	testkit.Isolate(t, api.Env())
	testkit.Equal(t, run(t, t.TempDir(), program, "ask", "How are you?"), "Installed and well.")

	var printed struct{ Version string }
	testkit.Check(t, json.Unmarshal([]byte(run(t, t.TempDir(), program, "version", "--json")), &printed))
	testkit.Equal(t, printed.Version, tag)
}

// taggedCopy returns a new repository with the checkout's files as they are now.
func taggedCopy(t *testing.T) string {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", testkit.WriteFile(t, filepath.Join(t.TempDir(), "gitconfig"), "[user]\nname = Test\nemail = test@example.com\n"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	repo, checkout := t.TempDir(), testkit.Must(filepath.Abs("../.."))
	run(t, repo, "git", "init")
	run(t, repo, "git", "--work-tree", checkout, "add", "--all")
	run(t, repo, "git", "commit", "--message", "Release")
	run(t, repo, "git", "checkout", "--", ".")
	run(t, repo, "git", "tag", tag)
	run(t, repo, "git", "remote", "add", "origin", "https://"+module) // GoReleaser wants one
	return repo
}

// forThisMachine returns the path of the release's configuration, with one target in the place of four.
func forThisMachine(t *testing.T, repo string) string {
	t.Helper()
	config := testkit.Must(parser.ParseFile(filepath.Join(repo, ".goreleaser.yaml"), 0))
	targets := testkit.Must(yaml.PathString("$.builds[0].targets"))
	testkit.Check(t, targets.ReplaceWithReader(config, strings.NewReader("[linux_"+runtime.GOARCH+"]")))
	return testkit.WriteFile(t, filepath.Join(t.TempDir(), "goreleaser.yaml"), config.String())
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}
