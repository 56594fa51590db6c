package movein

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/persona"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/workflow"
)

// entries reads a YAML file of the old folder. One that cannot be read is left out.
func (m *move) entries(file, key string) []home.Entry {
	table, err := m.old.ReadTable(file, key)
	if err != nil {
		m.leave("", err)
		return nil
	}
	return table.Entries
}

func (m *move) servers(ctx context.Context) error {
	for _, entry := range m.entries(servers.File, "servers") {
		var config servers.Config
		warning, err := entry.Decode(&config)
		config.NoticeSecrets(m.home)
		if err == nil {
			err = config.Check()
		}
		if err != nil {
			m.leave(entry.Name, err)
			continue
		}
		if err := m.carry(ctx, entry.Name, config, func() (bool, error) {
			added, err := servers.AddIfNew(ctx, m.home, entry.Name, config)
			if added && warning != nil {
				m.note(entry.Name, "a key was dropped: %v", warning)
			}
			if added && m.mentionsOld(fmt.Sprint(config.Command, config.Args, config.Env)) {
				m.note(entry.Name, "it still uses files in ai-assist's folder")
			}
			if unset := config.Unset(m.home); added && len(unset) > 0 {
				m.note(entry.Name, "it needs %s; save that with steward config set", strings.Join(unset, " and "))
			}
			return added, err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) mentionsOld(text string) bool {
	text = m.home.Expand(text) + "/"
	return strings.Contains(text, m.old.Dir+"/") || strings.Contains(text, "/"+usualFolder+"/")
}

func (m *move) identity(ctx context.Context) error {
	switch id, _, err := persona.LoadIdentity(m.old); {
	case err != nil:
		m.leave("", err)
		return nil
	case id == persona.Identity{}:
		return nil
	}
	_, err := m.carryFile(ctx, persona.IdentityFile, m.old.Path(persona.IdentityFile), m.real.Path(persona.IdentityFile))
	return err
}

func (m *move) variables(ctx context.Context) error {
	for _, entry := range m.entries(workflow.DefaultsFile, "") {
		text, err := entry.Text()
		if err != nil {
			m.leave(entry.Name, err)
			continue
		}
		if err := m.carry(ctx, entry.Name, text, func() (bool, error) { return m.addVariable(ctx, entry.Name, text) }); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) addVariable(ctx context.Context, name, text string) (added bool, err error) {
	table, err := m.home.ReadTable(workflow.DefaultsFile, "")
	if err != nil {
		return false, err
	}
	if i := slices.IndexFunc(table.Entries, func(e home.Entry) bool { return e.Name == name }); i >= 0 {
		own, err := table.Entries[i].Text()
		if err != nil || own != text {
			return false, errors.Join(err, errOwn)
		}
		return false, nil
	}
	if m.mentionsOld(text) {
		m.note(name, "it still points into ai-assist's folder")
	}
	return true, m.home.AddEntry(ctx, workflow.DefaultsFile, "", name, text)
}
