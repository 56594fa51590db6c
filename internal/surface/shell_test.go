package surface_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
)

// runnable lists the commands that are run, with all below them. The others
// need a network, a service manager, a person or an earlier run's work, or
// never end, so they are only parsed.
var runnable = []string{
	"actions add", "ask", "awl", "backup", "config list", "config set", "cost", "doctor", "eval-stats", "feedback", "inbox",
	"k8s", "mcp add", "mcp list", "memory add", "memory history", "memory search", "memory synthesize",
	"pa", "playbook", "programmer", "projects", "prompts", "status", "version",
}

// Each page's commands run in order, in a new home that has the page's files.
func TestTheManualsCommandsWork(t *testing.T) {
	examples := testkit.Must(filepath.Abs(repository + "/examples"))
	for _, p := range pages(t) {
		t.Run(p.name(), func(t *testing.T) {
			home := newHome(t)
			testkit.Check(t, os.Symlink(examples, "examples"))
			for _, name := range []string{"tickets.pdf", "src/heron/Makefile", "backups/README", "scans/letter.txt"} {
				testkit.WriteFile(t, name, "Something of the reader's.\n")
			}
			for _, e := range p.examples {
				if strings.HasPrefix(e.file, "skills/") {
					testkit.WriteFile(t, filepath.Join(home, e.file), e.text)
				}
				for _, args := range e.commands(t) {
					// The generated page's examples stand alone, and are no sequence.
					if err := try(t, home, args, p.name() != "commands.md"); err != nil {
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
	api.Follow(func(testkit.Request) testkit.Reply { return testkit.Say("Done.") })
	testkit.Isolate(t, api.Env())
	t.Chdir(os.Getenv("HOME"))
	return os.Getenv("STEWARD_HOME")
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
func try(t *testing.T, home string, args []string, run bool) error {
	if len(args) > 0 && strings.HasPrefix(args[0], "/") {
		return check(append([]string{"ask"}, args...))
	}
	if err := check(args); err != nil || !run || !canRun(args) {
		return err
	}
	_, _, err := steward(t, args...)
	// These name servers and collectors, which no later command may reach for.
	for _, name := range []string{".env", "mcp_servers.yaml"} {
		testkit.Check(t, os.RemoveAll(filepath.Join(home, name)))
	}
	return err
}

func canRun(args []string) bool {
	line := strings.Join(args, " ") + " "
	// These need a file of the reader's, something in a placeholder's stead, or a value that is asked for.
	if regexp.MustCompile(` --from | [A-Z]+ $|^config set \S+ $`).MatchString(line) {
		return false
	}
	return slices.ContainsFunc(runnable, func(command string) bool { return strings.HasPrefix(line, command+" ") })
}

func steward(t *testing.T, args ...string) (stdout, stderr string, err error) {
	var out, notes strings.Builder
	if status := cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &notes}); status != 0 {
		err = fmt.Errorf("exit status %d\n%s%s", status, &out, &notes)
	}
	return out.String(), notes.String(), err
}
