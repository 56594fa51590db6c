package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward/internal/home"
)

const (
	queryTimeout = 15 * time.Second
	maxReply     = 4 << 20
	maxHits      = 20 // from each registry
)

var (
	clawHubURL = home.Setting[*url.URL]{
		Name: "STEWARD_CLAWHUB_URL", Default: "https://clawhub.ai", Kind: home.URL, Help: "The ClawHub registry of skills",
	}
	skillsShURL = home.Setting[*url.URL]{
		Name: "STEWARD_SKILLS_SH_URL", Default: "https://skills.sh", Kind: home.URL, Help: "The skills.sh index of skills",
	}
)

// Settings describes this package's settings.
func Settings() []home.Info { return []home.Info{clawHubURL.Info(), skillsShURL.Info()} }

// A Hit is a skill in a registry.
type Hit struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Registry    string `json:"registry"`
	Source      string `json:"source"` // for [Installer.InstallSkill]
	Installs    int    `json:"installs,omitempty"`
}

// SearchSkills asks ClawHub and skills.sh side by side. One that fails is a
// problem, and it is an error only if both do.
func SearchSkills(ctx context.Context, h *home.Home, text string) (hits []Hit, problem, err error) {
	query := url.Values{"q": {text}, "limit": {strconv.Itoa(maxHits)}}
	var others []Hit
	var othersErr error
	var wg sync.WaitGroup
	wg.Go(func() { others, othersErr = searchSkillsSh(ctx, h, query) })
	hits, err = searchClawHub(ctx, h, query)
	wg.Wait()
	if err != nil && othersErr != nil {
		return nil, nil, errors.Join(err, othersErr)
	}
	return append(hits, others...), errors.Join(err, othersErr), nil
}

func searchClawHub(ctx context.Context, h *home.Home, query url.Values) (hits []Hit, err error) {
	var reply struct {
		Results []struct{ Slug, Summary string }
	}
	if err := getJSON(ctx, h, clawHubURL, "/api/v1/search?"+query.Encode(), &reply); err != nil {
		return nil, fmt.Errorf("cannot search ClawHub: %w", err)
	}
	for _, r := range reply.Results {
		hits = append(hits, Hit{Name: r.Slug, Description: r.Summary, Registry: "ClawHub", Source: "clawhub:" + r.Slug})
	}
	return hits[:min(len(hits), maxHits)], nil
}

func searchSkillsSh(ctx context.Context, h *home.Home, query url.Values) (hits []Hit, err error) {
	var reply struct {
		Skills []struct {
			Name, Source string
			Installs     int
		}
	}
	if err := getJSON(ctx, h, skillsShURL, "/api/search?"+query.Encode(), &reply); err != nil {
		return nil, fmt.Errorf("cannot search skills.sh: %w", err)
	}
	for _, s := range reply.Skills {
		hits = append(hits, Hit{Name: s.Name, Registry: "skills.sh", Source: s.Source, Installs: s.Installs})
	}
	return hits[:min(len(hits), maxHits)], nil
}

// downloadSkill saves a ClawHub skill as a zip file, and returns what the
// registry's moderators say against it.
func downloadSkill(ctx context.Context, h *home.Home, s source, archive string, left allowance) (notices []string, err error) {
	var about struct {
		Moderation struct{ IsSuspicious, IsMalwareBlocked bool }
	}
	if err := getJSON(ctx, h, clawHubURL, "/api/v1/skills/"+s.location, &about); err != nil {
		return nil, err
	}
	if about.Moderation.IsMalwareBlocked {
		return nil, errors.New("ClawHub has blocked it as malware")
	}
	if about.Moderation.IsSuspicious {
		notices = append(notices, "ClawHub has flagged it as suspicious")
	}
	query := url.Values{"slug": {s.location}}
	if s.ref != "" && s.ref != "latest" {
		query.Set("version", s.ref)
	}
	f, err := os.Create(archive)
	if err != nil {
		return nil, err
	}
	return notices, errors.Join(get(ctx, h, clawHubURL, "/api/v1/download?"+query.Encode(), f, left), f.Close())
}

func getJSON(ctx context.Context, h *home.Home, registry home.Setting[*url.URL], path string, into any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, fmt.Errorf("no answer in %v", queryTimeout))
	defer cancel()
	var body bytes.Buffer
	err := get(ctx, h, registry, path, &body, allowance{bytes: maxReply})
	if errors.Is(err, errTooLarge) {
		return fmt.Errorf("the answer is larger than the limit of %d MB; check %s", maxReply>>20, registry.Name)
	}
	if err == nil && json.Unmarshal(body.Bytes(), into) != nil {
		return fmt.Errorf("the answer is not the JSON that was expected; check %s", registry.Name)
	}
	return err
}

func get(ctx context.Context, h *home.Home, registry home.Setting[*url.URL], path string, w io.Writer, left allowance) error {
	base, err := registry.Get(h)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(base.String(), "/")+path, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return left.copy(w, resp.Body)
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return fmt.Errorf("%s answered %s; try again in %d seconds", req.URL.Host, resp.Status, seconds)
	}
	return fmt.Errorf("%s answered %s", req.URL.Host, resp.Status)
}
