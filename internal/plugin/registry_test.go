package plugin

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// serve stands in for both registries, with replies by path and query.
func serve(t *testing.T, replies files) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := replies[r.URL.RequestURI()]
		if !ok {
			w.Header().Set("Retry-After", "34")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		testkit.Must(io.WriteString(w, reply))
	}))
	t.Cleanup(server.Close)
	t.Setenv(clawHubURL.Name, server.URL+"/")
	t.Setenv(skillsShURL.Name, server.URL)
}

// zipped packs files in the order of their names.
func zipped(content files) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range sortedKeys(content) {
		header := &zip.FileHeader{Name: name}
		text, isLink := strings.CutPrefix(content[name], "-> ")
		if isLink {
			header.SetMode(fs.ModeSymlink)
		}
		testkit.Must(io.WriteString(testkit.Must(w.CreateHeader(header)), text))
	}
	w.Close()
	return archive.String()
}

func TestOneRegistryFailingHidesNotTheOther(t *testing.T) {
	b := newBench(t)
	const claw, sh = "/api/v1/search?limit=20&q=a+%26+b", "/api/search?limit=20&q=a+%26+b"
	const clawReply = `{"results": [{"score": 0.1, "slug": "gif", "displayName": "Gif", "summary": "Find GIFs", "version": null}]}`
	const shReply = `{"skills": [{"id": "ada/kit/pdf", "name": "pdf", "installs": 12, "source": "ada/kit"}]}`
	gif := Hit{Name: "gif", Description: "Find GIFs", Registry: "ClawHub", Source: "clawhub:gif"}
	pdf := Hit{Name: "pdf", Registry: "skills.sh", Source: "ada/kit", Installs: 12}
	for _, tt := range []struct {
		replies files
		hits    []Hit
		problem string
	}{
		{files{claw: clawReply, sh: shReply}, []Hit{gif, pdf}, ""},
		{files{sh: shReply}, []Hit{pdf}, "try again in 34 seconds"},
		{files{claw: clawReply, sh: "<html>"}, []Hit{gif}, "check STEWARD_SKILLS_SH_URL"},
	} {
		serve(t, tt.replies)
		hits, problem, err := SearchSkills(t.Context(), b.Home, "a & b")
		testkit.Check(t, err)
		testkit.Equal(t, hits, tt.hits)
		if problem != nil || tt.problem != "" {
			testkit.Fails(t, problem, tt.problem)
		}
	}
	serve(t, nil)
	_, _, err := SearchSkills(t.Context(), b.Home, "x")
	testkit.Fails(t, err, "cannot search skills.sh")
}

func TestClawHub(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	serve(t, files{
		"/api/v1/skills/gif":                      `{"moderation": {"isSuspicious": true}}`,
		"/api/v1/download?slug=gif":               zipped(files{skillFile: skillText("Gif Grep", "latest")}),
		"/api/v1/download?slug=gif&version=1.0.0": zipped(files{skillFile: skillText("gif", "first")}),
		"/api/v1/skills/bad":                      `{"moderation": {"isMalwareBlocked": true}}`,
	})
	b.ok(b.InstallSkill(ctx, "clawhub:gif@1.0.0", ""))
	b.ok(b.UpdateSkill(ctx, "gif"))
	testkit.Equal(t, b.bodies(), files{"gif": "first"})
	b.ok(b.InstallSkill(ctx, "clawhub:gif", ""))
	testkit.Equal(t, b.bodies(), files{"gif": "latest"})
	b.noticed("flagged it as suspicious")
	b.fails("blocked it as malware")(b.InstallSkill(ctx, "clawhub:bad", ""))
}

func TestAnArchiveStaysInItsFolder(t *testing.T) {
	b := newBench(t)
	outside := b.write("outside", files{"keep": ""})
	for _, archive := range []string{
		zipped(files{"../../../../../../outside/x": "x"}),
		zipped(files{outside + "/x": "x"}),
		zipped(files{"link": "-> " + outside, "link/x": "x"}),
		"not a zip file",
	} {
		serve(t, files{"/api/v1/skills/x": "{}", "/api/v1/download?slug=x": archive})
		b.fails("cannot fetch clawhub:x")(b.InstallSkill(t.Context(), "clawhub:x", ""))
	}
	testkit.Equal(t, exists(filepath.Join(outside, "x")), false)
	testkit.Equal(t, b.copies(), 0)
}

func TestARegistryIsHeldToTheLimits(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	serve(t, files{
		"/api/v1/skills/wordy": strings.Repeat(" ", maxReply-1) + "{}",
		"/api/v1/skills/long":  "{}", "/api/v1/download?slug=long": strings.Repeat("x", 1001),
		"/api/v1/skills/dense": "{}", "/api/v1/download?slug=dense": zipped(files{"a": "", "b": "", "c": ""}),
		"/api/v1/skills/bomb": "{}", "/api/v1/download?slug=bomb": bomb(1001),
	})
	b.fails("larger than the limit of 4 MB")(b.InstallSkill(ctx, "clawhub:wordy", ""))
	for _, name := range []string{"long", "dense", "bomb"} {
		b.fails("larger than the limit of 256 MB or 50000 files")(b.change(ctx, skillShelf, func(c *change) (Outcome, error) {
			c.limit = allowance{bytes: 1000, files: 2}
			_, _, err := c.stageSkill(ctx, testkit.Must(parseSource("clawhub:"+name)), "")
			return Outcome{}, err
		}))
	}
	testkit.Equal(t, b.copies(), 0)
}

// bomb is a small archive that unpacks to so many bytes.
func bomb(size int) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	testkit.Must(testkit.Must(w.Create("zeros")).Write(make([]byte, size)))
	w.Close()
	return archive.String()
}
