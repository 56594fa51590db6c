package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// targets are those of .goreleaser.yaml. Each links a few modules that the others do not.
var targets = []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"}

// notices returns the licences of Go, and of each module that a program links on any of the targets.
func notices(program string) (string, error) {
	modules, err := linkedModules(program)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString("Steward contains the following software, under the terms that are given with each.\n" +
		"The source of a module is at its path, and at https://pkg.go.dev/PATH@VERSION.\n")
	rule := strings.Repeat("=", 78)
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		m := modules[name]
		files, err := m.licences()
		if err != nil {
			return "", err
		}
		if len(files) == 0 {
			return "", fmt.Errorf("%s has no licence in %s, so it cannot be shipped", name, m.root)
		}
		fmt.Fprintf(&text, "\n%s\n%s\n%[1]s\n", rule, name)
		for _, file := range files {
			terms, err := os.ReadFile(filepath.Join(m.root, file))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&text, "\n--- %s ---\n\n%s\n", file, bytes.Trim(terms, "\r\n"))
		}
	}
	return text.String(), nil
}

// A module is the part of one that is linked.
type module struct {
	root    string
	folders map[string]bool // relative to root: its packages', and all above those
}

// linkedModules returns the modules by their paths and versions, and Go as one of them.
func linkedModules(program string) (map[string]module, error) {
	var toolchain struct{ GOROOT, GOVERSION string }
	env, err := goTool(nil, "env", "-json", "GOROOT", "GOVERSION")
	if err == nil {
		err = env.Decode(&toolchain)
	}
	if err != nil {
		return nil, err
	}
	root, err := goLicenceFolder(toolchain.GOROOT)
	if err != nil {
		return nil, err
	}
	modules := map[string]module{"Go " + toolchain.GOVERSION: {root, map[string]bool{".": true}}}
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "_")
		packages, err := goTool([]string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"}, "list", "-deps", "-json=Dir,Module", program)
		if err != nil {
			return nil, err
		}
		for packages.More() {
			var p struct {
				Dir    string
				Module *struct {
					Path, Version, Dir string
					Main               bool
				}
			}
			if err := packages.Decode(&p); err != nil {
				return nil, err
			}
			if p.Module == nil || p.Module.Main {
				continue // Go's, or ours
			}
			name := p.Module.Path + " " + p.Module.Version
			if _, seen := modules[name]; !seen {
				modules[name] = module{p.Module.Dir, map[string]bool{".": true}}
			}
			folder, err := filepath.Rel(p.Module.Dir, p.Dir)
			if err != nil {
				return nil, err
			}
			for ; folder != "."; folder = filepath.Dir(folder) {
				modules[name].folders[folder] = true
			}
		}
	}
	return modules, nil
}

var errNoGoLicence = errors.New("this Go was installed without its LICENSE; use one from go.dev")

func goLicenceFolder(goroot string) (string, error) {
	for _, folder := range []string{goroot, filepath.Dir(goroot)} { // Homebrew moves it up
		if _, err := os.Stat(filepath.Join(folder, "LICENSE")); err == nil {
			return folder, nil
		}
	}
	return "", errNoGoLicence
}

// licences returns the files that state the module's terms, relative to its root.
func (m module) licences() (files []string, _ error) {
	for _, folder := range slices.Sorted(maps.Keys(m.folders)) {
		entries, err := os.ReadDir(filepath.Join(m.root, folder))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && statesTerms(entry.Name()) {
				files = append(files, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return files, nil
}

func statesTerms(file string) bool {
	file = strings.ToLower(file)
	return filepath.Ext(file) != ".go" && slices.ContainsFunc(
		[]string{"license", "licence", "copying", "copyright", "notice", "patents", "edl-v", "epl-v"}, // the last two are Eclipse's
		func(word string) bool { return strings.Contains(file, word) })
}

// goTool runs the go command with more variables, and returns the JSON that it printed.
func goTool(env []string, args ...string) (*json.Decoder, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return json.NewDecoder(bytes.NewReader(out)), nil
}
