package skills

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/provider/openai"
)

const envFile = "skill_env.json"

var variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// Env returns the names of the variables that each skill's scripts may see.
func (sh *Shelf) Env() (map[string][]string, error) {
	var env map[string][]string
	err := userfile.ReadJSON(sh.home.Path(envFile), &env)
	return env, err
}

// AddEnv lets a skill's scripts see a variable.
func (sh *Shelf) AddEnv(ctx context.Context, name, variable string) error {
	if _, err := sh.Find(name); err != nil {
		return err
	}
	if err := sharable(variable); err != nil {
		return err
	}
	return sh.editEnv(ctx, name, func(variables []string) ([]string, error) {
		return slices.Compact(slices.Sorted(slices.Values(append(variables, variable)))), nil
	})
}

// AdoptEnv is [Shelf.AddEnv] for a skill that need not be installed. It says whether the variable is new to it.
func AdoptEnv(ctx context.Context, h *home.Home, name, variable string) (added bool, err error) {
	if err := sharable(variable); err != nil {
		return false, err
	}
	err = (&Shelf{home: h}).editEnv(ctx, name, func(variables []string) ([]string, error) {
		if added = !slices.Contains(variables, variable); added {
			variables = append(variables, variable)
		}
		return variables, nil
	})
	return added, err
}

// RemoveEnv undoes [Shelf.AddEnv], also for a skill that is gone.
func (sh *Shelf) RemoveEnv(ctx context.Context, name, variable string) error {
	return sh.editEnv(ctx, name, func(variables []string) ([]string, error) {
		if !slices.Contains(variables, variable) {
			return nil, fmt.Errorf("%s is not among the variables of %s", variable, name)
		}
		return slices.DeleteFunc(variables, func(v string) bool { return v == variable }), nil
	})
}

func (sh *Shelf) editEnv(ctx context.Context, name string, change func(variables []string) ([]string, error)) error {
	return sh.home.Edit(ctx, envFile, func(text string) (_ string, err error) {
		var env map[string][]string
		if err := userfile.DecodeJSON(sh.home.Path(envFile), text, &env); err != nil {
			return "", err
		}
		if env == nil {
			env = map[string][]string{}
		}
		if env[name], err = change(env[name]); err != nil {
			return "", err
		}
		if len(env[name]) == 0 {
			delete(env, name)
		}
		data, err := json.MarshalIndent(env, "", "  ")
		return string(data) + "\n", err
	})
}

// environ returns the environment of a skill's scripts.
func (sh *Shelf) environ(ctx context.Context, name string) ([]string, error) {
	env, err := sh.Env()
	if err != nil {
		return nil, err
	}
	environ := process.Environ()
	for _, variable := range env[name] {
		if err := sharable(variable); err != nil { // the file may be edited by hand
			sh.log.WarnContext(ctx, "ignoring an entry of "+sh.home.Path(envFile), "error", err)
		} else if value := sh.home.Getenv(variable); value != "" {
			environ = append(environ, variable+"="+value)
		}
	}
	return environ, nil
}

// sharable says why no script may have a variable, if that is so.
func sharable(variable string) error {
	if !variableName().MatchString(variable) {
		// The text is not repeated, since it is often NAME=secret.
		return errors.New("a variable's name has only letters, digits and underscores; save its value with steward config set NAME VALUE")
	}
	keys := []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "STEWARD_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS",
		"AI_ASSIST_API_KEY", // which an import keeps if a server refers to it
	}
	for _, preset := range openai.Presets() {
		keys = append(keys, preset.KeyVariable)
	}
	if slices.Contains(keys, strings.ToUpper(variable)) {
		return fmt.Errorf("%s is a key to a model, which no script is given", variable)
	}
	return nil
}
