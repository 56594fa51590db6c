package workflow

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// A Start is all that a run of a script depends on. It is logged with the run,
// which therefore goes on as it began, whatever is edited meanwhile.
type Start struct {
	File   string `json:"file"`
	Source string `json:"source"`
	// The variables. Each set overrides those before it.
	BuiltIn  awl.Vars `json:"built_in"`
	Defaults awl.Vars `json:"defaults,omitempty"` // from variables.yaml
	Saved    awl.Vars `json:"saved,omitempty"`    // by a goal's last cycle
	Given    awl.Vars `json:"given,omitempty"`    // by the caller
	// Skip says why the script is not to run at all.
	Skip string `json:"skip,omitempty"`
}

// Vars returns the variables with which the script starts.
func (s Start) Vars() awl.Vars {
	vars := awl.Vars{}
	for _, layer := range []awl.Vars{s.BuiltIn, s.Defaults, s.Saved, s.Given} {
		maps.Copy(vars, layer)
	}
	return vars
}

// Lasting returns those of a cycle's final variables that the next one should get.
func (s Start) Lasting(final awl.Vars) awl.Vars {
	lasting := maps.Clone(final)
	maps.DeleteFunc(lasting, func(name string, value awl.Value) bool {
		_, builtIn := s.BuiltIn[name]
		usual, hasDefault := s.Defaults[name]
		return builtIn || strings.HasPrefix(name, "_goal_") || hasDefault && usual.String() == value.String()
	})
	return lasting
}

// Scratch is the name of the built-in that holds a run's temporary folder.
const Scratch = "tmpdir"

// BuiltIns returns the variables that every script has.
func BuiltIns(now time.Time, homeDir, reportsDir, scratchDir string) awl.Vars {
	vars := awl.BuiltIns(now)
	for name, dir := range map[string]string{
		"config_dir": homeDir, "logs_dir": filepath.Join(homeDir, "logs"), "reports_dir": reportsDir, Scratch: scratchDir,
	} {
		vars[name] = awl.TextValue(dir)
	}
	return vars
}

func builtInNames() []string { return slices.Collect(maps.Keys(BuiltIns(time.Time{}, "", "", ""))) }

// ScratchRoot returns the folder that holds the temporary folders of a home's
// runs. They are not under /tmp, since a run may outlast a reboot.
func ScratchRoot(h *home.Home) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for tmpdir: %w", err)
	}
	sum := sha256.Sum256([]byte(h.Dir))
	return userfile.Resolve(filepath.Join(cache, "steward", "tmp", fmt.Sprintf("%x", sum[:4])))
}

// DefaultsFile holds the variables that every script gets, in the home.
const DefaultsFile = "variables.yaml"

// Defaults reads variables.yaml.
func Defaults(h *home.Home) (awl.Vars, error) {
	table, err := h.ReadTable(DefaultsFile, "")
	if err != nil {
		return nil, err
	}
	vars := awl.Vars{}
	for _, entry := range table.Entries {
		text, err := entry.Text()
		if err == nil {
			text, err = userfile.ExpandHome(text)
		}
		if err != nil {
			return nil, err
		}
		vars[entry.Name] = awl.TextValue(h.Expand(text))
	}
	return vars, nil
}

// ReadVars reads a JSON object of variables.
func ReadVars(name string) (awl.Vars, error) {
	path, err := userfile.ExpandHome(name)
	if err != nil {
		return nil, err
	}
	source, err := userfile.ReadArgument(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the variables: %w", err)
	}
	var raw map[string]json.RawMessage
	if err := userfile.DecodeJSON(path, source, &raw); err != nil {
		return nil, err
	}
	vars := awl.Vars{}
	for name, text := range raw {
		var value awl.Value
		if err := json.Unmarshal(text, &value); err != nil {
			return nil, userfile.Errorf(path, 1, "%s: %w", name, err)
		}
		vars[name] = value
	}
	return vars, nil
}
