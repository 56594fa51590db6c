// Package websearch has the tool that searches the web, through SearXNG or Brave.
package websearch

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
)

const timeLimit = 20 * time.Second

var (
	searxngURL = home.Setting[*url.URL]{Name: "STEWARD_SEARXNG_URL", Kind: home.URL, Help: "The SearXNG instance for web_search"}
	braveKey   = home.Setting[string]{Name: "BRAVE_API_KEY", Kind: home.Text, Help: "The Brave Search key for web_search, if there is no SearXNG"}
	braveURL   = home.Setting[*url.URL]{Name: "STEWARD_BRAVE_URL", Kind: home.URL, Default: "https://api.search.brave.com", Help: "Where Brave's API is"}
)

// Settings lists this package's settings.
func Settings() []home.Info { return []home.Info{searxngURL.Info(), braveKey.Info(), braveURL.Info()} }

// An engine finds pages, best match first.
type engine interface {
	search(ctx context.Context, query string) ([]hit, error)
}

func engineOf(h *home.Home) (engine, error) {
	r := &home.Reader{Home: h}
	if base := searxngURL.From(r); base != nil || r.Err != nil {
		return searxng{base}, r.Err
	}
	if key := braveKey.From(r); key != "" {
		base := braveURL.From(r)
		return brave{base, key}, r.Err
	}
	return nil, errors.New("web search is not set up; the user can run `steward config set STEWARD_SEARXNG_URL ADDRESS` " +
		"for a SearXNG instance, or `steward config set BRAVE_API_KEY KEY` with a key for the Brave Search API")
}

type args struct {
	Query string `json:"query"`
}

// Tool returns web_search.
func Tool(h *home.Home) access.Tool {
	prepare := func(in args) (engine, error) {
		if strings.TrimSpace(in.Query) == "" {
			return nil, errors.New("the query is empty")
		}
		return engineOf(h)
	}
	tool := steward.Func("web_search",
		"Search the web: look up current information, news or sites online on the internet. Returns titles, addresses and snippets.",
		func(ctx context.Context, in args) (string, error) {
			e, err := prepare(in)
			if err != nil {
				return "", err
			}
			hits, err := e.search(ctx, in.Query)
			return format(hits), err
		}).ReadOnly()
	tool.OpenWorld, tool.Timeout = true, timeLimit
	// A call that cannot start fails at the gate, so that it does not mark the session.
	return access.Tool{Tool: tool, Outside: true, Need: access.NeedOf(func(in args) (access.Need, error) {
		_, err := prepare(in)
		return access.Need{Effect: steward.EffectRead, Show: func() string { return "Search the web for " + in.Query }}, err
	})}
}
