package websearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// searxng speaks https://docs.searxng.org/dev/search_api.html.
type searxng struct{ base *url.URL }

func (s searxng) search(ctx context.Context, query string) ([]hit, error) {
	var reply struct {
		Results []struct{ Title, URL, Content string }
		Failed  [][]string `json:"unresponsive_engines"` // each a name and a reason
	}
	err := get(ctx, endpoint(s.base, "/search", url.Values{"q": {query}, "format": {"json"}}), http.Header{}, &reply)
	if errors.Is(err, statusError(http.StatusForbidden)) {
		err = fmt.Errorf("%w, as it does when its JSON format is disabled; add json to search.formats in its settings.yml", err)
	}
	if err != nil {
		return nil, fmt.Errorf("SearXNG at %s: %w", s.base.Host, err)
	}
	if len(reply.Results) == 0 && len(reply.Failed) > 0 {
		var reasons []string
		for _, failure := range reply.Failed {
			reasons = append(reasons, strings.Join(failure, ": "))
		}
		return nil, fmt.Errorf("SearXNG found nothing, and some of its engines failed (%s)", plain(strings.Join(reasons, "; "), maxSnippet))
	}
	var hits []hit
	for _, r := range reply.Results {
		hits = append(hits, hit{r.Title, r.URL, r.Content})
	}
	return hits, nil
}

// brave speaks https://api-dashboard.search.brave.com/api-reference/web/search/get.
type brave struct {
	base *url.URL
	key  string
}

func (b brave) search(ctx context.Context, query string) ([]hit, error) {
	var reply struct {
		Web struct {
			Results []struct{ Title, URL, Description string }
		}
	}
	target := endpoint(b.base, "/res/v1/web/search", url.Values{"q": {query}, "count": {strconv.Itoa(maxHits)}})
	err := get(ctx, target, http.Header{"X-Subscription-Token": {b.key}}, &reply)
	switch status, _ := errors.AsType[statusError](err); status {
	case http.StatusUnauthorized, http.StatusForbidden:
		err = fmt.Errorf("%w; check %s", err, braveKey.Name)
	case http.StatusUnprocessableEntity:
		err = fmt.Errorf("%w; keep the query to 400 characters and 50 words, and check %s", err, braveKey.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("the Brave Search API at %s: %w", b.base.Host, err)
	}
	var hits []hit
	for _, r := range reply.Web.Results {
		hits = append(hits, hit{r.Title, r.URL, r.Description})
	}
	return hits, nil
}
