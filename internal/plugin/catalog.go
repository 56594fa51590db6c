package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/home"
)

const catalogFile = ".claude-plugin/marketplace.json"

func catalogPath(dir string) string { return filepath.Join(dir, catalogFile) }

// A catalog is a marketplace's list of plugins.
type catalog struct {
	Name       string `json:"name"`
	PluginRoot string `json:"pluginRoot"`
	Metadata   struct {
		PluginRoot string `json:"pluginRoot"`
	} `json:"metadata"`
	Plugins []json.RawMessage `json:"plugins"` // decoded one by one, so that a bad one hides no other
}

type catalogEntry struct {
	listing
	Source json.RawMessage `json:"source"` // a path in the marketplace, or a remoteSource
}

type remoteSource struct {
	Kind   string `json:"source"`
	Repo   string `json:"repo"`
	URL    string `json:"url"`
	Path   string `json:"path"`
	Ref    string `json:"ref"`
	Branch string `json:"branch"`
	SHA    string `json:"sha"`
}

// An Offer is a plugin that a marketplace lists.
type Offer struct {
	Name        string `json:"name"`
	Marketplace string `json:"marketplace"`
	Description string `json:"description"`

	market     Record
	pluginRoot string
	entry      catalogEntry
}

// SearchPlugins lists the offers whose name or description holds all the words.
// It reads the marketplaces as they were last fetched.
func SearchPlugins(h *home.Home, words []string) (offers []Offer, problems []error) {
	markets, problems := Marketplaces(h)
	for _, market := range markets {
		listed, faults := readOffers(market)
		offers, problems = append(offers, listed...), append(problems, faults...)
	}
	return slices.DeleteFunc(offers, func(o Offer) bool {
		text := strings.ToLower(o.Name + "@" + o.Marketplace + " " + o.Description)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
	}), problems
}

func readOffers(market Record) (offers []Offer, problems []error) {
	file := catalogPath(market.Dir)
	if !exists(file) {
		return nil, []error{fmt.Errorf("%s is missing; run steward plugin marketplace update %s", file, market.Name)}
	}
	var list catalog
	if err := readJSON(file, &list); err != nil {
		return nil, []error{err}
	}
	for i, raw := range list.Plugins {
		o := Offer{Marketplace: market.Name, market: market, pluginRoot: cmp.Or(list.PluginRoot, list.Metadata.PluginRoot)}
		err := json.Unmarshal(raw, &o.entry)
		if err == nil && !safeName(o.entry.Name) {
			err = fmt.Errorf("%q cannot be a plugin's name", o.entry.Name)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: plugin %d: %w", file, i+1, err))
			continue
		}
		o.Name, o.Description = o.entry.Name, o.entry.Description
		offers = append(offers, o)
	}
	return offers, problems
}

var errNotOffered = errors.New("no marketplace has a plugin")

// findOffer looks in every marketplace if market is empty.
func (c *change) findOffer(name, market string) (Offer, error) {
	if market != "" {
		if _, err := marketShelf.get(c.Home, market); err != nil {
			return Offer{}, err
		}
	}
	offers, problems := SearchPlugins(c.Home, nil)
	for _, problem := range problems {
		c.Notify(problem.Error())
	}
	found := map[string]Offer{}
	for _, o := range slices.Backward(offers) { // so that a marketplace's first entry of a name wins
		if o.Name == name && (market == "" || o.Marketplace == market) {
			found[name+"@"+o.Marketplace] = o
		}
	}
	switch candidates := sortedKeys(found); {
	case len(candidates) == 1:
		return found[candidates[0]], nil
	case len(candidates) > 1:
		return Offer{}, fmt.Errorf("several marketplaces have %q; name one of %s", name, strings.Join(candidates, ", "))
	case market != "":
		return Offer{}, fmt.Errorf("the marketplace %s has no plugin %q; see steward plugin search", market, name)
	}
	return Offer{}, fmt.Errorf("%w %q; see steward plugin search, or steward plugin marketplace add", errNotOffered, name)
}

func (c *change) fetchOffer(ctx context.Context, o Offer) (tree, error) {
	var subdir string
	if json.Unmarshal(o.entry.Source, &subdir) == nil {
		return o.bundled(subdir)
	}
	var remote remoteSource
	if json.Unmarshal(o.entry.Source, &remote) != nil {
		return tree{}, errors.New("its source must be a path or an object")
	}
	s, err := remote.source()
	if err != nil {
		return tree{}, err
	}
	if from, err := o.market.source(); s.onThisMachine() && (err != nil || !from.onThisMachine()) {
		return tree{}, fmt.Errorf("a marketplace from elsewhere cannot install %s from this machine", s)
	}
	t, err := c.fetch(ctx, s)
	if err == nil && remote.SHA != "" && !strings.EqualFold(t.commit, remote.SHA) {
		err = fmt.Errorf("it is pinned to commit %s, but %s gave %s", remote.SHA, s, t.commit)
	}
	return t, err
}

// bundled returns a plugin that lies in the marketplace's own files.
func (o Offer) bundled(subdir string) (tree, error) {
	if path.IsAbs(subdir) {
		return tree{}, fmt.Errorf("the folder %q is outside the marketplace", subdir)
	}
	// Marketplaces that set a root disagree on whether "./x" starts from it.
	if rooted := path.Join(o.pluginRoot, subdir); isDir(filepath.Join(o.market.Dir, rooted)) {
		subdir = rooted
	}
	t, err := openTree(o.market.Dir, source{kind: Local, location: o.market.Source})
	if err != nil {
		return tree{}, err
	}
	if from, err := o.market.source(); err == nil { // the copy serves even if the folder it came from is gone
		t.source = from
	}
	t.commit = o.market.Commit
	return t.below(subdir)
}

func (r remoteSource) source() (source, error) {
	if !slices.Contains([]string{"github", "git", "git-subdir", "url"}, r.Kind) {
		return source{}, fmt.Errorf("a source of the kind %q is not supported, only git repositories and folders", r.Kind)
	}
	s, err := parseRemote(cmp.Or(r.Repo, r.URL))
	if err != nil {
		return s, err
	}
	if s.kind != Git {
		return s, fmt.Errorf("%s is not a git repository", s)
	}
	s = s.below(r.Path)
	s.ref = cmp.Or(r.SHA, r.Ref, r.Branch, s.ref)
	return s, s.check()
}
