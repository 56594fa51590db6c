package steward_test

import (
	"os/exec"
	"regexp"
	"testing"
)

// The linter sees only direct imports. This sees what a program would link.
func TestTheLibraryLinksNoDatabaseTerminalOrApplicationPackage(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps",
		".", "./provider/...", "./mcp", "./toolbox", "./skill", "./config", "./stewardtest", "./examples/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	heavy := regexp.MustCompile(`(?m)^(database/sql$|modernc\.org|charm\.land|github\.com/(charmbracelet|spf13)|golang\.org/x/term|.*/steward/internal/(home|store)).*`)
	equal(t, heavy.FindAllString(string(out), -1), nil)
}
