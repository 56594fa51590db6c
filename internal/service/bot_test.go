package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
)

// setEnviron replaces the whole environment.
func setEnviron(t *testing.T, env map[string]string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "")
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
}

func TestEachBotAndHomeHasItsOwnService(t *testing.T) {
	user, other := t.TempDir(), t.TempDir()
	testkit.Check(t, os.Symlink(other, filepath.Join(user, "link")))
	setEnviron(t, map[string]string{"HOME": user})
	name := func(bot, dir string) string {
		t.Setenv("STEWARD_HOME", dir)
		return testkit.Must(For(testkit.Must(home.Open(bot)))).name
	}
	testkit.Equal(t, name("", ""), "steward-default")
	testkit.Equal(t, name("work", ""), "steward-work")
	testkit.Equal(t, name("work", "~/.config/steward/work/"), "steward-work")
	testkit.Equal(t, name("", "~/link"), name("", other))
	if a, b := name("", other), name("", "~/third"); a == b || !strings.HasPrefix(a, "steward-default-") {
		t.Errorf("two homes have the services %s and %s", a, b)
	}
}

func TestEnvironment(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFile(t, filepath.Join(dir, ".env"), "SAVED_API_KEY=saved-and-secret\nSTEWARD_EFFORT=low\n")
	testkit.WriteFile(t, filepath.Join(dir, "mcp_servers.yaml"), "servers: {a: {command: a, args: [$HOME, '${JIRA_LOGIN}']}}")
	setEnviron(t, map[string]string{
		"HOME": dir, "TERM": "xterm", "UNRELATED_TOKEN": "unrelated-secret", "EDITOR": "vi",
		"STEWARD_HOME": dir, "PATH": awkward, "TZ": "Asia/Tokyo", "LC_ALL": "C", "http_proxy": "http://proxy.example:3128",
		"STEWARD_MODEL": "small", "LOCAL_BASE_URL": "http://localhost:11434/v1",
		"SAVED_API_KEY": "another-secret", "STEWARD_EFFORT": "high",

		"ACME_API_KEY": "short", "ACME_BASE_URL": "https://gateway.example/s3cr3t/v1", "HTTPS_PROXY": "http://me:pw@proxy.example",
		"JIRA_LOGIN": "me:pw", "STEWARD_NTFY_TOPIC": "s3cr3t", "STEWARD_SMTP_URL": "smtp://me:pw@mail.example",
		"STEWARD_TITLE": "with unrelated-secret", "STEWARD_UNKNOWN": "s3cr3t",
	})
	var settings []home.Info
	for name := range strings.FieldsSeq(`STEWARD_MODEL LOCAL_BASE_URL SAVED_API_KEY STEWARD_EFFORT
		ACME_API_KEY ACME_BASE_URL STEWARD_NTFY_TOPIC STEWARD_SMTP_URL STEWARD_TITLE`) {
		settings = append(settings, home.Info{Name: name})
	}
	env, withheld, err := Environment(testkit.Must(home.Open("work")), settings)
	testkit.Check(t, err)
	testkit.Equal(t, env, map[string]string{
		"STEWARD_HOME": dir, "STEWARD_BOT": "work", "PATH": awkward, "TZ": "Asia/Tokyo", "LC_ALL": "C", "http_proxy": "http://proxy.example:3128",
		"STEWARD_MODEL": "small", "LOCAL_BASE_URL": "http://localhost:11434/v1",
	})
	testkit.Equal(t, withheld, strings.Fields("ACME_API_KEY ACME_BASE_URL HTTPS_PROXY JIRA_LOGIN STEWARD_NTFY_TOPIC STEWARD_SMTP_URL STEWARD_TITLE STEWARD_UNKNOWN"))
}

func TestProgram(t *testing.T) {
	self, bin := testkit.Must(os.Executable()), t.TempDir()
	t.Setenv("PATH", bin)
	if strings.Contains(self, "/go-build") { // as it is unless the test was built with -c
		_, err := Program()
		testkit.Fails(t, err, "go install")
	}
	link := filepath.Join(bin, filepath.Base(self))
	testkit.Check(t, os.Symlink(self, link))
	testkit.Equal(t, testkit.Must(Program()), link)
}
