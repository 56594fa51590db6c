package movein

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/plugin"
)

func (m *move) skills(ctx context.Context) error {
	return m.installed(ctx, "installed-skills.json", "skills", plugin.Installer.AdoptSkill)
}

func (m *move) plugins(ctx context.Context) error {
	return m.installed(ctx, "installed-plugins.json", "plugins", plugin.Installer.AdoptPlugin)
}

func (m *move) marketplaces(ctx context.Context) error {
	return m.installed(ctx, "plugin-marketplaces.json", "marketplaces", plugin.Installer.AdoptMarketplace)
}

type adopter func(plugin.Installer, context.Context, plugin.Record) (plugin.Outcome, error)

func (m *move) installed(ctx context.Context, name, key string, adopt adopter) error {
	var file map[string]json.RawMessage
	var entries []json.RawMessage
	if err := userfile.ReadJSON(m.old.Path(name), &file); err != nil {
		m.leave("", err)
	} else if list, ok := file[key]; ok && json.Unmarshal(list, &entries) != nil {
		m.leave(name, errors.New(key+" must be a list"))
	}
	for _, entry := range entries {
		var r plugin.Record
		err := decode(entry, &r)
		if err == nil && (r.Name == "" || r.Dir == "") {
			err = errors.New("an entry lacks its name or its cache_path")
		}
		if err != nil {
			m.leave(strings.TrimSpace(name+" "+r.Name), err)
			continue
		}
		m.home.Secrets.Notice("url", r.Source)
		r.Dir, _ = m.locate(r.Dir)
		m.used = append(m.used, r.Dir)
		installer := plugin.Installer{Home: m.home, Notify: func(notice string) { m.note(r.Name, "%s", strings.TrimPrefix(notice, r.Name+": ")) }}
		if err := m.carry(ctx, r.Name, nil, func() (bool, error) {
			outcome, err := adopt(installer, ctx, r)
			return outcome.Changed, err
		}); err != nil {
			return err
		}
	}
	return nil
}
