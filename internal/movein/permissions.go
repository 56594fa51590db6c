package movein

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/skills"
)

const (
	commandsFile = "allowed_commands.json"
	pathsFile    = "allowed_paths.json"
	skillEnvFile = "skill_env.json"
)

func (m *move) permissions(ctx context.Context) error {
	if err := m.grants(ctx, commandsFile, "command ", checkCommand); err != nil {
		return err
	}
	if m.part().Imported > 0 {
		m.note(commandsFile, "these commands run unasked, and outside the sandbox; review them with steward permissions list")
	}
	if err := m.grants(ctx, pathsFile, "path ", checkPath); err != nil {
		return err
	}
	return m.skillVariables(ctx)
}

// checkCommand refuses what ai-assist ignored, so that moving grants nothing new.
func checkCommand(prefix string) error {
	const builtIns = "alias bg break builtin cd command continue declare echo eval exec exit export false fg getopts hash jobs let local " +
		"popd printf pushd pwd read readonly return set shift shopt source test trap true type typeset ulimit umask unalias unset wait [["
	if len(prefix) < 2 || slices.Contains(strings.Fields(builtIns), prefix) {
		return errors.New("ai-assist ignores single characters and the shell's built-ins, so it granted nothing")
	}
	return nil
}

func checkPath(written string) error {
	path, err := userfile.ExpandHome(written)
	if err != nil {
		return err
	} else if !filepath.IsAbs(path) {
		return errors.New(`a path must start with "/" or "~/"`)
	}
	_, err = userfile.Resolve(path)
	return err
}

func (m *move) grants(ctx context.Context, file, kind string, check func(string) error) error {
	var entries []json.RawMessage
	if err := userfile.ReadJSON(m.old.Path(file), &entries); err != nil {
		m.leave("", err)
		return nil
	}
	for _, raw := range entries {
		var entry string
		if err := decode(raw, &entry); err != nil {
			m.leave(file, err)
			continue
		}
		entry = strings.TrimSpace(entry)
		if err := m.carry(ctx, kind+entry, nil, func() (bool, error) {
			if err := check(entry); err != nil {
				return false, err
			}
			return m.grant(ctx, file, entry)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) grant(ctx context.Context, file, entry string) (added bool, err error) {
	err = m.home.Edit(ctx, file, func(text string) (string, error) {
		var entries []string
		if err := userfile.DecodeJSON(m.home.Path(file), text, &entries); err != nil || slices.Contains(entries, entry) {
			return text, err
		}
		added = true
		data, err := json.MarshalIndent(append(entries, entry), "", "  ")
		return string(data) + "\n", err
	})
	return added, err
}

func (m *move) skillVariables(ctx context.Context) error {
	var bySkill map[string]json.RawMessage
	if err := userfile.ReadJSON(m.old.Path(skillEnvFile), &bySkill); err != nil {
		m.leave("", err)
		return nil
	}
	for _, skill := range slices.Sorted(maps.Keys(bySkill)) {
		var variables []string
		if err := decode(bySkill[skill], &variables); err != nil {
			m.leave("variables of skill "+skill, err)
			continue
		}
		for _, variable := range variables {
			shown, _, _ := strings.Cut(variable, "=") // people write NAME=secret here
			if err := m.carry(ctx, shown+" for skill "+skill, nil, func() (bool, error) {
				return skills.AdoptEnv(ctx, m.home, skill, variable)
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
