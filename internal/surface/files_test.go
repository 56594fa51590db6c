package surface_test

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/workflow"
)

func TestTheManualsFilesLoad(t *testing.T) {
	for _, e := range examplesIn(t, "json", "yaml", "markdown") {
		t.Run(e.where, func(t *testing.T) {
			switch {
			case e.file != "":
				testkit.Check(t, load(t, e.file, e.text))
				if load(t, e.file, "{"+e.text) == nil {
					t.Errorf("a broken %s passes too, so nothing has read it", e.file)
				}
			case e.language == "json":
				testkit.Check(t, json.Unmarshal([]byte(e.text), new(any)))
			case e.language == "yaml":
				testkit.Check(t, yaml.Unmarshal([]byte(e.text), new(any)))
			}
		})
	}
}

// load puts a file in a new home, and returns any complaint of what reads it.
func load(t *testing.T, file, content string) error {
	testkit.WriteFile(t, filepath.Join(newHome(t), file), content)
	switch top, _, _ := strings.Cut(file, "/"); {
	case file == servers.File: // a command would start the servers
		entries, err := servers.Load(testkit.Must(home.Open("")), slog.New(slog.DiscardHandler))
		for _, entry := range entries {
			err = errors.Join(err, entry.Err)
		}
		return err
	case file == workflow.DefaultsFile:
		_, err := workflow.Defaults(testkit.Must(home.Open("")))
		return err
	case file == "event-schedules.json":
		return quietly(t, "actions", "list")
	case file == "identity.yaml":
		return quietly(t, "identity", "show")
	case top == "skills":
		return quietly(t, "skill", "show", filepath.Base(filepath.Dir(file)))
	case top == "agents":
		return quietly(t, "agents", "show", strings.TrimSuffix(filepath.Base(file), ".md"))
	}
	return quietly(t, "pa", "Hello")
}

// quietly runs a command, which must neither fail, warn nor list an error.
func quietly(t *testing.T, args ...string) error {
	stdout, stderr, err := steward(t, append([]string{"--json"}, args...)...)
	if err == nil && (stderr != "" || strings.Contains(stdout, `"line":`)) {
		return errors.New(stdout + stderr)
	}
	return err
}

// goFrame declares what the manual's Go examples take for granted.
const goFrame = `package example
import (
	"context"
	"github.com/steward/steward"
	"github.com/steward/steward/config"
	"github.com/steward/steward/provider/openai"
	"github.com/steward/steward/skill"
)
var (
	ctx          context.Context
	agent        *steward.Agent
	model, small steward.Model
	skills       []skill.Skill
	prompt       string
	add          func(context.Context, struct{ A, B int }) (int, error)
)
func _() error {
`

func TestTheManualsGoCompiles(t *testing.T) {
	files := token.NewFileSet()
	checker := types.Config{
		Importer: compiled(t, files, "./config"),
		Error: func(err error) {
			if !strings.Contains(err.Error(), "and not used") { // an excerpt stops early
				t.Error(err)
			}
		},
	}
	for _, e := range examplesIn(t, "go") {
		file, err := parser.ParseFile(files, "", goFrame+"//line "+e.where+"\n\n"+e.text+"return nil\n}", 0)
		testkit.Check(t, err)
		_, _ = checker.Check("example", files, []*ast.File{file}, nil) // Error has heard of each fault
	}
}
