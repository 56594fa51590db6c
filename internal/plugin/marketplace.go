package plugin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/steward/steward/internal/home"
)

// Marketplaces lists the marketplaces that have been added.
func Marketplaces(h *home.Home) ([]Record, []error) { return marketShelf.records(h) }

// AddMarketplace adds a marketplace under a nickname, or else under its own name.
func (in Installer) AddMarketplace(ctx context.Context, from, nickname string) (Outcome, error) {
	s, err := parseSource(from)
	if err != nil {
		return Outcome{}, err
	}
	return in.change(ctx, marketShelf, func(c *change) (Outcome, error) {
		d, err := c.stageMarketplace(ctx, s, nickname)
		if err != nil {
			return Outcome{}, err
		}
		old, err := c.replaceable(d)
		if err != nil {
			return Outcome{}, fmt.Errorf("%w; remove it, or put a nickname after the source", err)
		}
		return c.saveMarketplace(ctx, d, old)
	})
}

// UpdateMarketplace fetches a marketplace again. Installed plugins do not change.
func (in Installer) UpdateMarketplace(ctx context.Context, name string) (Outcome, error) {
	return in.change(ctx, marketShelf, func(c *change) (Outcome, error) { return c.updateMarketplace(ctx, name) })
}

func (c *change) updateMarketplace(ctx context.Context, name string) (Outcome, error) {
	old, err := marketShelf.get(c.Home, name)
	if err != nil {
		return Outcome{}, err
	}
	s, err := old.source()
	if err != nil {
		return Outcome{}, notUpdated(old, err)
	}
	d, err := c.stageMarketplace(ctx, s, name)
	if err != nil {
		return Outcome{}, notUpdated(old, err)
	}
	return c.saveMarketplace(ctx, d, old)
}

// RemoveMarketplace forgets a marketplace. Plugins from it stay installed.
func (in Installer) RemoveMarketplace(ctx context.Context, name string) (Outcome, error) {
	return in.uninstall(ctx, marketShelf, name)
}

func (c *change) stageMarketplace(ctx context.Context, s source, name string) (*draft, error) {
	t, err := c.fetch(ctx, s)
	if err != nil {
		return nil, err
	}
	path, err := t.resolve(catalogPath(t.dir))
	if err != nil {
		return nil, fmt.Errorf("%s is not a marketplace: it has no %s", s, catalogFile)
	}
	var list catalog
	if err := readJSON(path, &list); err != nil {
		return nil, err
	}
	return c.stage(ctx, t, cmp.Or(name, list.Name, s.baseName()))
}

func (c *change) saveMarketplace(ctx context.Context, d *draft, old Record) (Outcome, error) {
	if d.upToDate(old) {
		return Outcome{Record: old}, nil
	}
	c.notify(d)
	return c.save(ctx, d)
}
