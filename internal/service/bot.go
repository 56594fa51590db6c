package service

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// For returns a bot's service. A home that is not in the usual place adds a
// hash of its path to the name, since two homes may have bots of the same name.
func For(h *home.Home) (*Service, error) {
	usual, err := userfile.Abs(filepath.Join("~/.config/steward", h.Bot))
	if err != nil {
		return nil, err
	}
	if sameFile(usual, h.Dir) {
		return New("steward-" + h.Bot)
	}
	dir, err := filepath.EvalSymlinks(h.Dir)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(dir))
	return New(fmt.Sprintf("steward-%s-%x", h.Bot, sum[:4]))
}

// ofTheLogin are the variables that the manager sets itself, or that end with a login.
var ofTheLogin = []string{"HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "XDG_RUNTIME_DIR"}

// Environment returns the variables that make a service behave as the bot does
// in this shell: its home, PATH, the locale, and the settings that are only in
// the environment. Those in the home's .env are left for the service to read.
//
// Withheld names the variables that the service will lack until they are saved
// in .env, because they may be secret.
func Environment(h *home.Home, settings []home.Info) (env map[string]string, withheld []string, err error) {
	referenced, err := references(h)
	if err != nil {
		return nil, nil, err
	}
	env = map[string]string{}
	harmless, saved := process.Environ(), h.Saved()
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		isSetting := slices.ContainsFunc(settings, func(s home.Info) bool { return s.Name == name })
		switch {
		case value == "", slices.Contains(ofTheLogin, name), name == "STEWARD_HOME", name == "STEWARD_BOT":
		case slices.Contains(harmless, entry) && !home.IsSecret(name):
			env[name] = value
		case slices.Contains(saved, name):
		case isSetting && !maybeSecret(h, name, value):
			env[name] = value
		case isSetting, referenced[name], strings.HasPrefix(name, "STEWARD_"), IsProxy(name):
			withheld = append(withheld, name)
		}
	}
	env["STEWARD_HOME"], env["STEWARD_BOT"] = h.Dir, h.Bot
	slices.Sort(withheld)
	return env, withheld, nil
}

// IsProxy reports whether a variable names a proxy. Those are read only from
// the environment, and not from .env.
func IsProxy(name string) bool {
	return strings.EqualFold(name, "HTTP_PROXY") || strings.EqualFold(name, "HTTPS_PROXY")
}

// maybeSecret errs towards yes. The address of a webhook or a topic is itself
// the key to it, and any other may have a key in any part but its host.
func maybeSecret(h *home.Home, name, value string) bool {
	onlyHost := regexp.MustCompile(`^\w+://[\w.:\[\]-]+(/v1)?/?$`)
	return home.IsSecret(name) || h.Secrets.Mask(value) != value ||
		strings.Contains(value, "://") && !onlyHost.MatchString(value) ||
		slices.ContainsFunc([]string{"WEBHOOK", "NOTIFY", "SLACK", "TEAMS", "NTFY", "DATABASE", "HEADER"},
			func(word string) bool { return strings.Contains(name, word) })
}

// references finds the variables that the home's files expand. Nothing says
// which of them are secret, so none goes in a unit.
func references(h *home.Home) (map[string]bool, error) {
	reference := regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`)
	names := map[string]bool{}
	for _, file := range []string{".env", "mcp_servers.yaml", "event-schedules.json"} {
		text, err := userfile.Read(h.Path(file))
		if err != nil {
			return nil, err
		}
		for _, match := range reference.FindAllStringSubmatch(text, -1) {
			names[match[1]] = true
		}
	}
	return names, nil
}

// Program returns the path of this program for a [Unit]. It prefers the name on
// PATH, which is often a link that outlasts the version behind it.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if link, err := exec.LookPath(filepath.Base(self)); err == nil && filepath.IsAbs(link) && sameFile(link, self) {
		return link, nil
	}
	if strings.Contains(self, "/go-build") {
		return "", errors.New("this program was started by go run, and Go will delete it; install it with go install, and run that")
	}
	return self, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
