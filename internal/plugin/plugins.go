package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// InstallPlugin installs a plugin from a source, or by its name or
// name@marketplace from the marketplaces that have been added.
func (in Installer) InstallPlugin(ctx context.Context, from string) (Outcome, error) {
	return in.change(ctx, pluginShelf, func(c *change) (Outcome, error) {
		d, err := c.stageTyped(ctx, from)
		if err != nil {
			return Outcome{}, err
		}
		old, err := c.replaceable(d)
		if err != nil {
			return Outcome{}, fmt.Errorf("%w; uninstall it first", err)
		}
		has, err := d.inspect()
		if err != nil {
			return Outcome{}, err
		}
		return c.install(ctx, d, has, old)
	})
}

// UpdatePlugin installs what a plugin's source has now. If it came from a
// marketplace, that is updated first.
func (in Installer) UpdatePlugin(ctx context.Context, name string) (Outcome, error) {
	return in.change(ctx, pluginShelf, func(c *change) (Outcome, error) {
		old, err := pluginShelf.get(in.Home, name)
		if err != nil {
			return Outcome{}, err
		}
		d, err := c.stageNext(ctx, old)
		if err != nil {
			return Outcome{}, notUpdated(old, err)
		}
		has, err := d.inspect()
		if err != nil {
			return Outcome{}, notUpdated(old, err)
		}
		return c.install(ctx, d, has, old)
	})
}

// UninstallPlugin removes a plugin, and the copy that was made of it.
func (in Installer) UninstallPlugin(ctx context.Context, name string) (Outcome, error) {
	return in.uninstall(ctx, pluginShelf, name)
}

// stageTyped prefers a marketplace's plugin to a folder of the same name, so that
// the current folder cannot stand in for a plugin that the user trusts.
func (c *change) stageTyped(ctx context.Context, from string) (*draft, error) {
	if name, market, _ := strings.Cut(from, "@"); safeName(name) && !strings.Contains(market, ":") {
		offer, err := c.findOffer(name, market)
		if err == nil {
			return c.stageOffer(ctx, offer)
		}
		if !errors.Is(err, errNotOffered) || !isDir(from) {
			return nil, err
		}
	}
	s, err := parseSource(from)
	if err != nil {
		return nil, err
	}
	return c.stagePlugin(ctx, s, "")
}

func (c *change) stageNext(ctx context.Context, old Record) (*draft, error) {
	if old.Marketplace == "" {
		s, err := old.source()
		if err != nil {
			return nil, err
		}
		return c.stagePlugin(ctx, s, old.Name)
	}
	_, err := c.changeLocked(marketShelf, func(c *change) (Outcome, error) { return c.updateMarketplace(ctx, old.Marketplace) })
	if err != nil {
		return nil, err
	}
	offer, err := c.findOffer(old.Name, old.Marketplace)
	if err != nil {
		return nil, err
	}
	return c.stageOffer(ctx, offer)
}

// stagePlugin lets the plugin name itself if name is empty.
func (c *change) stagePlugin(ctx context.Context, s source, name string) (*draft, error) {
	if s.kind == ClawHub {
		return nil, fmt.Errorf("ClawHub has skills; try steward skill install %s", s)
	}
	t, err := c.fetch(ctx, s)
	if err != nil {
		return nil, err
	}
	var m manifest
	if path, err := t.resolve(filepath.Join(t.dir, manifestFile)); err == nil {
		if err := readJSON(path, &m); err != nil {
			return nil, err
		}
	} else if name == "" && exists(filepath.Join(t.dir, catalogFile)) {
		return nil, fmt.Errorf("%s is a marketplace; add it with steward plugin marketplace add, and install its plugins by name", s)
	}
	return c.stage(ctx, t, cmp.Or(name, m.Name, s.baseName()))
}

func (c *change) stageOffer(ctx context.Context, o Offer) (*draft, error) {
	t, err := c.fetchOffer(ctx, o)
	if err != nil {
		return nil, fmt.Errorf("%s@%s: %w", o.Name, o.Marketplace, err)
	}
	d, err := c.stage(ctx, t, o.Name)
	if err != nil {
		return nil, err
	}
	d.Marketplace, d.Listing = o.Marketplace, &o.entry.listing
	return d, nil
}

// inspect reads a staged plugin, and notes in d what it has.
func (d *draft) inspect() (contents, error) {
	has, err := readPlugin(d.Record)
	if err != nil {
		return has, err
	}
	for _, problem := range has.problems {
		d.notices = append(d.notices, "skipped: "+problem.Error())
	}
	if len(has.unsupported) > 0 {
		d.notices = append(d.notices, "its "+strings.Join(has.unsupported, " and ")+" are skipped, as Steward does not run them")
	}
	if len(has.skills) == 0 && len(has.servers) == 0 && len(has.agents) == 0 {
		return has, errors.New(strings.Join(append([]string{d.Source + " has no skills, commands, agents or MCP servers"}, d.notices...), "\n"))
	}
	for _, s := range has.skills {
		d.SkillNames = append(d.SkillNames, s.Name)
	}
	d.ServerNames = sortedKeys(has.servers)
	return has, nil
}
