package testkit

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
)

// Isolate gives a test a new user folder and bot home, and removes the
// developer's own keys and settings from its environment.
func Isolate(t *testing.T, env map[string]string) {
	t.Helper()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if prefix, _, _ := strings.Cut(name, "_"); slices.Contains(ownPrefixes, prefix) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("STEWARD_HOME", t.TempDir())
	t.Setenv(DatabaseOf(os.Getenv("STEWARD_HOME")))
	t.Setenv("STEWARD_EMBEDDING_MODEL", "none")
	t.Setenv(NoDesktop(os.Getenv("HOME")))
	for name, value := range env {
		t.Setenv(name, value)
	}
}

// NoDesktop returns the variable that keeps a test's notifications off the
// developer's screen: a session bus in dir, where there is none. It also stops
// macOS from running osascript.
func NoDesktop(dir string) (name, value string) {
	return "DBUS_SESSION_BUS_ADDRESS", "unix:path=" + url.PathEscape(dir+"/no-bus") // its name may hold a comma
}

var ownPrefixes = []string{"STEWARD", "ANTHROPIC", "OPENAI", "OPENROUTER", "GEMINI", "DEEPSEEK", "OLLAMA", "LLAMACPP", "XDG", "OTEL", "MLFLOW"}
