package backup

import (
	"encoding/json"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/servers"
)

// Every secret in these has "hush" in it.
var withSecrets = map[string]string{
	".env": "\uFEFF" + strings.ReplaceAll(`# mine
STEWARD_MAX_TURNS=7
# OLD_API_KEY=hush-old
MAIN=hush-main
export GEMINI_API_KEY="${MAIN}"
SHORT_PASSWORD=hush
PROXY=http://me:hush@proxy.example
LIBRARY=hush-library
`, "\n", "\r\n"),
	"mcp_servers.yaml": `# my servers
servers:
  wiki:
    url: https://wiki.example/mcp?api_key=hush1&lang=en
    headers: {Authorization: Bearer hush2, Accept: text/plain}
    oauth:
      client_secret: >-
        hush3
        hush4
  desk:
    command: desk # which is local
    args: [--token, "hush\u0035", --password=hush6, -v, "postgres://me:hush7@db/x", -H, "X-Api-Key: hush8"]
    env:
      COPY: &shared hush9
      TOKEN: *shared
      OTHER_TOKEN: ${LIBRARY}
      # OLD_TOKEN: hush-older
      PIN: 007
`,
	action.BookFile: `{"event_sources": {"mqtt": {"broker": "hub", "password": "hush\"10"}}, "actions": [
	{"name": "deploy", "prompt": "Say \"secret\": \"no\"", "trigger": {"type": "webhook", "secret": "hush-11-of-some-length"}}]}`,
	"logins/server-wiki.json": "hush", "serve.token": "hush", "mcp.token": "hush", ".env.bak": "hush", "mcp_servers.yaml~": "hush", "mcp/server-desk/token": "hush",
}

// configured returns the servers' settings, with their variables expanded.
func (b *bot) configured() string {
	b.restart()
	return b.Expand(string(testkit.Must(json.Marshal(testkit.Must(servers.Load(b.Home, slog.Default()))))))
}

func TestSecretsAreLeftOutUnlessAskedFor(t *testing.T) {
	w := newWorld(t)
	b := w.bot("old", "")
	for name, text := range withSecrets {
		b.write(name, text)
	}
	testkit.Check(t, os.Symlink("serve.token", b.Path("alias")))
	before := b.configured()

	whole := w.bot("whole", "")
	testkit.Equal(t, whole.restore(b.backup(Options{Secrets: true}).Path, RestoreOptions{}).Missing, []Secret{})
	testkit.Equal(t, []string{whole.configured(), whole.read("logins/server-wiki.json")}, []string{before, "hush"})

	s := b.backup(Options{})
	bare := w.bot("bare", "")
	bare.write(".env", "PROXY=mine\n")
	var remedies []string
	for _, secret := range bare.restore(s.Path, RestoreOptions{}).Missing {
		remedies = append(remedies, strings.TrimPrefix(secret.Remedy, "steward config set "))
	}
	testkit.Contains(t, strings.Join(remedies, " "), "WIKI_API_KEY WIKI_AUTHORIZATION WIKI_CLIENT_SECRET DESK_TOKEN DESK_PASSWORD DESK_PASSWORD_2 "+
		"DESK_X_API_KEY DESK_TOKEN_2 MQTT_PASSWORD WEBHOOK_DEPLOY_SECRET MAIN GEMINI_API_KEY SHORT_PASSWORD LIBRARY ")
	testkit.Contains(t, strings.Join(remedies, " "), "steward mcp login wiki")
	for name, text := range filesIn(t, bare.Dir) {
		if strings.Contains(text, "hush") {
			t.Errorf("%s holds a secret:\n%s", name, text)
		}
	}
	testkit.Equal(t, bare.read(".env"), "PROXY=mine\n# mine\nSTEWARD_MAX_TURNS=7\n# OLD_API_KEY=[secret]\n")
	testkit.Contains(t, bare.read("mcp_servers.yaml"), "# which is local")
	testkit.Contains(t, bare.read(action.BookFile), `"Say \"secret\": \"no\""`)

	// The home that it came from has them all, and keeps them.
	testkit.Equal(t, b.restore(s.Path, RestoreOptions{Force: true}).Missing, []Secret{})
	testkit.Equal(t, b.configured(), before)
	testkit.Equal(t, testkit.Must(b.open().WebhookSecret(testkit.Must(b.open().Actions.Get("deploy")))), "hush-11-of-some-length")
}

func TestWhatCannotBeCleanedIsNamed(t *testing.T) {
	b := newWorld(t).bot("bot", "")
	b.write(".env", "MY_TOKEN=hush-hush\n")
	b.write("SOUL.md", "My token is hush-hush")
	b.write("mcp_servers.yaml", "servers: {a: {env: {TOKEN: hush}")
	s := b.backup(Options{})
	testkit.Equal(t, []any{s.Files, s.Missing[0].File}, []any{2, "mcp_servers.yaml"})
	testkit.Contains(t, s.Notes[0], "SOUL.md holds a secret")
}

func TestAnArchiveChoosesNoPlaceForData(t *testing.T) {
	b, elsewhere := newWorld(t).bot("bot", ""), t.TempDir()
	b.open()
	b.restart()
	b.restore(forge(t, func(*manifest) {},
		member{name: "home/.env", text: "STEWARD_DATABASE_URL=postgres:///x?host=" + elsewhere + "\nSTEWARD_REPORTS_DIR=" + elsewhere + "\nA=b\n"},
		member{name: "reports/week.md", text: "week"}, member{name: databaseName, text: b.read(databaseName)}), RestoreOptions{})
	testkit.Equal(t, []string{b.read(".env"), testkit.ReadFile(t, b.report("week.md"))}, []string{"A=b\n", "week"})
	testkit.Equal(t, len(filesIn(t, elsewhere)), 0)
}
