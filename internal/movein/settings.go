package movein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/workflow"
)

const (
	oldPrefix = "AI_ASSIST_"
	newPrefix = "STEWARD_"

	mlflowServer = "MLFLOW_TRACKING_URI"
)

// The settings that differ only in their prefix.
var (
	modelSettings  = []string{"MODEL", "MODEL_LOW", "MODEL_MEDIUM", "MODEL_HIGH", "SYNTHESIS_MODEL", "COMPACTION_MODEL"}
	switchSettings = []string{"ENABLE_CACHE", "ALLOW_SCRIPT_EXECUTION", "ENABLE_MLFLOW", "JEV_ENABLED"}
	plainSettings  = []string{
		"API_KEY", "EFFORT", "MODEL_MAX_TOKENS", "MODEL_CONTEXT_WINDOW", "QUERY_TIMEOUT", "REPEATABLE_TOOLS", "TOTAL_MESSAGES_PCT", "RESERVE_PCT",
		"LOG_LEVEL", "CONSOLE_LOG_LEVEL", "EMBEDDING_MODEL", "EMBEDDING_THREADS", "MLFLOW_EXPERIMENT", "JEV_API_KEY", "JEV_URL", "JEV_MODEL",
	}
)

// connection is what decides where requests go, and with which key.
var connection = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_VERTEX_PROJECT_ID", "ANTHROPIC_VERTEX_REGION", newPrefix + "API_KEY",
}

var errNoSetting = errors.New("there is no such setting here")

// A setting is one of ai-assist's variables, as it goes into the home's .env.
type setting struct {
	mark
	old, name, value string
}

func (m *move) settings(ctx context.Context) error {
	m.readEnv()
	var settings []setting
	for _, s := range m.translateAll() {
		fresh, err := m.isNew(ctx, s.old, s.mark)
		if err != nil {
			return err
		} else if !fresh {
			continue
		}
		switch own := m.saved(s.name); {
		case own != "" && own != s.value:
			m.leave(s.old, fmt.Errorf("this home has its own %s, which stands", s.name))
		case own == "" && m.hasOwnConnection() && dependsOnConnection(s.name):
			m.leave(s.old, errors.New("this home has its own key or endpoint for Anthropic, and the two must not mix; set it by hand"))
		default:
			m.count(own == "")
			settings = append(settings, s)
		}
	}
	if len(settings) == 0 {
		return nil
	}

	// All at once, so that a key is never there without its endpoint.
	values := map[string]string{}
	for _, s := range settings {
		values[s.name] = s.value
	}
	if err := m.home.Save(ctx, values); err != nil {
		return err
	}
	for _, s := range settings {
		if m.home.Getenv(s.name) != s.value {
			m.note(s.name, "your shell gives it another value, which here beats .env")
		}
		if err := m.db.SetMetadata(ctx, s.key, s.version); err != nil {
			return err
		}
	}
	return nil
}

// readEnv finds the variables as ai-assist would, with its .env over the shell's.
func (m *move) readEnv() {
	var problems []error
	m.env, problems = home.ReadEnv(m.old.Path(home.EnvFile))
	for _, problem := range problems {
		m.leave("", problem)
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if _, set := m.env[name]; !set && strings.HasPrefix(name, oldPrefix) {
			m.env[name] = value
		}
	}
	for name, value := range m.env {
		m.home.Secrets.Notice(name, value)
		if m.env[name] = strings.TrimSpace(value); m.env[name] == "" {
			delete(m.env, name)
		}
	}
}

// saved returns a variable of the home's .env, even if the shell hides it.
func (m *move) saved(name string) string {
	values, _ := home.ReadEnv(m.home.Path(home.EnvFile)) // it was sound when the home was opened
	return strings.TrimSpace(values[name])
}

// hasOwnConnection says whether adding ai-assist's could send a key to an endpoint that it is not for.
func (m *move) hasOwnConnection() bool {
	return slices.ContainsFunc(connection, func(name string) bool {
		own := m.saved(name)
		return own != "" && own != m.env[strings.Replace(name, newPrefix, oldPrefix, 1)]
	})
}

func dependsOnConnection(name string) bool {
	short, ours := strings.CutPrefix(name, newPrefix)
	return slices.Contains(connection, name) || ours && slices.Contains(modelSettings, short)
}

// translateAll leaves out the variables that Steward has no use for. One that a
// server, a variable or a skill refers to also keeps its old name: a script may
// read it by that, and under the new one its value may differ, or be the home's own.
func (m *move) translateAll() (settings []setting) {
	referred := m.referred()
	for _, old := range slices.Sorted(maps.Keys(m.env)) {
		if referred[old] {
			settings = append(settings, setting{m.markOf("$"+old, m.env[old]), old, old, m.env[old]})
		}
		switch name, value, err := m.translate(old); {
		case old == oldPrefix+"CONFIG_DIR", old == oldPrefix+"REPORTS_DIR": // they say where to read
		case err == nil:
			settings = append(settings, setting{m.markOf(old, m.env[old]), old, name, value})
		case !referred[old] || !errors.Is(err, errNoSetting):
			m.leave(old, err)
		}
	}
	return settings
}

// translate returns a variable as Steward knows it. Its errors never quote the value.
func (m *move) translate(old string) (name, value string, err error) {
	short, prefixed := strings.CutPrefix(old, oldPrefix)
	name, value = newPrefix+short, m.env[old]
	switch {
	case strings.HasPrefix(old, newPrefix):
		return "", "", errors.New("it had no effect on ai-assist; set it by hand if you mean it")
	case !prefixed:
		name = old
	case slices.Contains(modelSettings, short):
		value = m.provider() + value
	case slices.Contains(switchSettings, short):
		value = strconv.FormatBool(strings.EqualFold(value, "true"))
	case slices.Contains(plainSettings, short):
	default:
		return "", "", errNoSetting
	}
	if name == newPrefix+"ENABLE_MLFLOW" && value == "true" && !m.hasMLflowServer() {
		return "", "", fmt.Errorf("traces go only to an MLflow server here, and not to a file; start one, then set %s to its URL and %s to true", mlflowServer, name)
	}
	for _, s := range assistant.Settings() {
		if s.Name != name {
			continue
		}
		if fault, ok := errors.AsType[*home.SettingError](s.Check(value)); ok {
			return "", "", fmt.Errorf("%s must be %s", name, fault.Want)
		}
	}
	return name, value, nil
}

// provider returns the prefix that keeps a model where ai-assist ran it. Without
// one, "openai/gpt-5" behind a gateway would be sent to OpenAI.
func (m *move) provider() string {
	has := func(name string) bool { return cmp.Or(m.env[name], os.Getenv(name)) != "" }
	switch {
	case has("ANTHROPIC_BASE_URL"), has("ANTHROPIC_API_KEY"):
		return "anthropic/"
	case has("ANTHROPIC_VERTEX_PROJECT_ID"):
		return "vertex/"
	}
	return ""
}

// hasMLflowServer goes by the value that will count, which is the shell's or the home's own before ai-assist's.
func (m *move) hasMLflowServer() bool {
	_, ok := home.URL.Parse(cmp.Or(m.home.Getenv(mlflowServer), m.env[mlflowServer]))
	return ok
}

var oldName = lazy.Regexp(`\b` + oldPrefix + `\w+`)

// referred returns the names of ai-assist's own variables that its other files mention.
func (m *move) referred() map[string]bool {
	names := map[string]bool{}
	for _, file := range []string{servers.File, workflow.DefaultsFile, skillEnvFile} {
		text, _ := userfile.Read(m.old.Path(file)) // its own step reports a failure
		for _, name := range oldName().FindAllString(text, -1) {
			names[name] = true
		}
	}
	return names
}
