package surface_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
)

// runnable lists the commands that are run, with all below them. The others
// need a network, a service manager or a person, or never end, so they are only parsed.
var runnable = append([]string{
	"actions add", "ask", "awl", "backup", "config list", "config set", "cost", "doctor", "eval-stats", "feedback", "inbox",
	"k8s", "mcp add", "mcp list", "memory add", "memory history", "memory search", "memory synthesize",
	"pa", "playbook", "programmer", "projects", "prompts", "status", "undo", "version",
}, standalone...)

// standalone lists those that are run on the generated page too, whose examples are no sequence.
var standalone = []string{"import", "plugin", "restore", "run", "runs", "sessions", "skill"}

// Each page's commands run in order, in a new home that has the page's files.
func TestTheManualsCommandsWork(t *testing.T) {
	examples := testkit.Must(filepath.Abs(repository + "/examples"))
	files := testkit.Must(txtar.ParseFile("testdata/reader.txtar")).Files
	for _, p := range pages(t) {
		t.Run(p.name(), func(t *testing.T) {
			home, wanted := newReader(t, files), runnable
			testkit.Check(t, os.Symlink(examples, "examples"))
			if p.name() == "commands.md" {
				wanted = standalone
				testkit.Check(t, try(t, home, []string{"ask", "--session", "trip", "Find train tickets"}, runnable))
				testkit.Check(t, try(t, home, []string{"backup", "backup.tar.gz"}, runnable))
			}
			for _, e := range p.examples {
				if strings.HasPrefix(e.file, "skills/") {
					testkit.WriteFile(t, filepath.Join(home, e.file), e.text)
				}
				for _, args := range e.commands(t) {
					if err := try(t, home, args, wanted); err != nil {
						t.Errorf("%s: steward %s: %v", e.where, strings.Join(args, " "), err)
					}
				}
			}
		})
	}
}

// newHome returns an empty home with a scripted model, and enters the user's folder.
func newHome(t *testing.T) string {
	api := testkit.NewAPI(t)
	api.Follow(oblige)
	testkit.Isolate(t, api.Env())
	t.Chdir(os.Getenv("HOME"))
	return os.Getenv("STEWARD_HOME")
}

// oblige does as much as the examples need of a model.
func oblige(r testkit.Request) testkit.Reply {
	switch {
	case slices.Contains(r.Tools, "finish_task"):
		return testkit.Use("finish_task", `{"status": "success", "values": {"changes": ["One"], "summary": "One change."}}`)
	case r.Round == 0 && strings.Contains(r.Text, "Fix the typos"):
		return testkit.Use("edit_file", `{"path": "notes.md", "old_string": "Teh", "new_string": "The"}`)
	}
	return testkit.Say("Done.")
}

// newReader is [newHome] with some files, skill registries on loopback, and room for other bots.
func newReader(t *testing.T, files []txtar.File) (home string) {
	newHome(t)
	for _, f := range files {
		testkit.WriteFile(t, f.Name, string(f.Data))
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"results": [{"slug": "pdf"}], "skills": [{"name": "pdf", "source": "ada/skills"}]}`)
	}))
	t.Cleanup(registry.Close)
	t.Setenv("STEWARD_CLAWHUB_URL", registry.URL)
	t.Setenv("STEWARD_SKILLS_SH_URL", registry.URL)
	t.Setenv("AI_ASSIST_CONFIG_DIR", "")
	t.Setenv("STEWARD_HOME", "")
	home = filepath.Join(os.Getenv("HOME"), ".config/steward/default")
	testkit.Check(t, os.MkdirAll(home, 0o700))
	return home
}

// commands returns the arguments of each steward in an example, without the
// brackets of a synopsis.
func (e example) commands(t *testing.T) [][]string {
	t.Helper()
	if e.language != "sh" && e.language != "console" {
		return nil
	}
	script := strings.ReplaceAll(e.text, "go run ./cmd/steward", "steward")
	if e.language == "console" {
		script = regexp.MustCompile(`(?m)^(?:\$ (.*)|.*)$`).ReplaceAllString(script, "$1")
	}
	return stewardCalls(t, regexp.MustCompile(` \[([-A-Z][-\w ]*)\](?:\.\.\.)?`).ReplaceAllString(script, " $1"))
}

// try parses a command line, and runs it too if that is wanted and possible.
func try(t *testing.T, home string, args, wanted []string) error {
	if len(args) > 0 && strings.HasPrefix(args[0], "/") {
		return check(append([]string{"ask"}, args...))
	}
	args = filledIn(args)
	if err := check(args); err != nil || !canRun(args, wanted) {
		return err
	}
	_, _, err := steward(t, args...)
	// These name servers and collectors, which no later command may reach for.
	for _, name := range []string{".env", "mcp_servers.yaml"} {
		testkit.Check(t, os.RemoveAll(filepath.Join(home, name)))
	}
	return err
}

// filledIn replaces the placeholders for which the reader has something by now.
func filledIn(args []string) []string {
	args = slices.Clone(args)
	backups := testkit.Must(filepath.Glob("backups/*.tar.gz"))
	for i, arg := range args {
		switch {
		case arg == "OWNER/REPO":
			args[i] = "ada/plugins"
		case arg == "FILE" && len(backups) > 0:
			args[i] = backups[0]
		}
	}
	return args
}

func canRun(args, wanted []string) bool {
	line := strings.Join(args, " ") + " "
	if !testkit.OnPostgres() { // where the two bots would share a database
		line = strings.TrimPrefix(line, "--bot trial ")
	}
	// These need a file of the reader's, something in a placeholder's stead, or a value that is asked for.
	if regexp.MustCompile(` --from | [A-Z]+ $|^config set \S+ $`).MatchString(line) {
		return false
	}
	return slices.ContainsFunc(wanted, func(command string) bool { return strings.HasPrefix(line, command+" ") })
}

func steward(t *testing.T, args ...string) (stdout, stderr string, err error) {
	var out, notes strings.Builder
	if status := cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &notes}); status != 0 {
		err = fmt.Errorf("exit status %d\n%s%s", status, &out, &notes)
	}
	return out.String(), notes.String(), err
}
