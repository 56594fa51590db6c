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
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

const (
	oldPrefix = "AI_ASSIST_"
	newPrefix = "STEWARD_"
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

func (m *move) settings(ctx context.Context) error {
	m.readEnv()
	type setting struct {
		mark
		name, value string
	}
	var settings []setting
	for _, old := range slices.Sorted(maps.Keys(m.env)) {
		if old == oldPrefix+"CONFIG_DIR" || old == oldPrefix+"REPORTS_DIR" { // they say where to read
			continue
		}
		name, value, err := m.translate(old)
		if err != nil {
			m.leave(old, err)
			continue
		}
		s := setting{m.markOf(old, m.env[old]), name, value}
		fresh, err := m.isNew(ctx, old, s.mark)
		if err != nil {
			return err
		} else if !fresh {
			continue
		}
		switch own := m.saved(name); {
		case own != "" && own != value:
			m.leave(old, fmt.Errorf("this home has its own %s, which stands", name))
		case own == "" && m.hasOwnConnection() && (slices.Contains(connection, name) || slices.Contains(modelSettings, strings.TrimPrefix(old, oldPrefix))):
			m.leave(old, errors.New("this home has its own key or endpoint for Anthropic, and the two must not mix; set it by hand"))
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
	case m.isReferredTo(old):
		name = old
	default:
		return "", "", errors.New("there is no such setting here")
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

func (m *move) isReferredTo(variable string) bool {
	return slices.ContainsFunc([]string{"mcp_servers.yaml", "variables.yaml", skillEnvFile}, func(name string) bool {
		text, _ := userfile.Read(m.old.Path(name)) // its own step reports a failure
		return strings.Contains(text, variable)
	})
}
