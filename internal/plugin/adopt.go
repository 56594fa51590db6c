package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// AdoptSkill installs the skill that another program has put in r.Dir, by copying
// it. Nothing is fetched, and nothing counts as confirmed. Updates will come from r's source.
func (in Installer) AdoptSkill(ctx context.Context, r Record) (Outcome, error) {
	return in.adopt(ctx, skillShelf, r, func(d *draft) error {
		s, err := readSkill(d.Record)
		if len(s.AllowedTools) > 0 {
			d.notices = append(d.notices, "its allowed tools are off until you confirm them with steward skill update "+r.Name)
		}
		return err
	})
}

// AdoptPlugin is [Installer.AdoptSkill] for a plugin.
func (in Installer) AdoptPlugin(ctx context.Context, r Record) (Outcome, error) {
	return in.adopt(ctx, pluginShelf, r, func(d *draft) error {
		has, err := d.inspect()
		asks := len(has.servers) > 0
		for _, s := range has.skills {
			asks = asks || len(s.AllowedTools) > 0
		}
		if asks {
			d.notices = append(d.notices, "its servers and allowed tools are off until you confirm them with steward plugin update "+r.Name)
		}
		return err
	})
}

// AdoptMarketplace is [Installer.AdoptSkill] for a marketplace.
func (in Installer) AdoptMarketplace(ctx context.Context, r Record) (Outcome, error) {
	return in.adopt(ctx, marketShelf, r, func(d *draft) error {
		if !exists(catalogPath(d.Dir)) {
			return fmt.Errorf("%s has no %s", r.Dir, catalogFile)
		}
		return readJSON(catalogPath(d.Dir), new(catalog))
	})
}

func (in Installer) adopt(ctx context.Context, s shelf, r Record, inspect func(*draft) error) (Outcome, error) {
	return in.change(ctx, s, func(c *change) (Outcome, error) {
		// A record without a copy still leans on the other program's folder.
		if old := s.lookUp(in.Home, r.Name); old.Name != "" && !sameSource(old, r) {
			return Outcome{}, fmt.Errorf("there is already a %s of that name, from %s", s.noun, old.Source)
		} else if old.Copy != "" {
			return Outcome{Record: old}, nil
		}
		if !isDir(r.Dir) {
			return Outcome{}, fmt.Errorf("its folder %s is gone; install it again from %s", r.Dir, r.Source)
		}
		t, err := openTree(r.Dir, source{kind: Local, location: r.Dir})
		if err != nil {
			return Outcome{}, err
		}
		d, err := c.stage(ctx, t, r.Name)
		if err != nil {
			return Outcome{}, err
		}
		d.Source, d.SourceType, d.Ref = r.Source, r.SourceType, r.Ref
		if err := inspect(d); err != nil {
			return Outcome{}, errors.New(strings.ReplaceAll(err.Error(), d.Dir, r.Dir)) // the copy is about to be swept
		}
		c.notify(d)
		return c.save(ctx, d)
	})
}

func sameSource(a, b Record) bool {
	x, errA := a.source()
	y, errB := b.source()
	return a.Source == b.Source || errA == nil && errB == nil && x.String() == y.String()
}
