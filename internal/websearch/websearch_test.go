package websearch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func search(t *testing.T, env map[string]string) (string, error) {
	testkit.Isolate(t, nil)
	for _, setting := range Settings() {
		t.Setenv(setting.Name, env[setting.Name])
	}
	result, err := Tool(testkit.Must(home.Open(""))).Run(t.Context(), []byte(`{"query":"a & b"}`))
	return result.Text, err
}

func TestSearXNG(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.URL.String(), "/searx/search?format=json&q=a+%26+b")
		fmt.Fprint(w, `{"results":[{"title":"No page","url":"javascript:x"},
			{"title":"Vec<T> &amp; <b>co</b>","url":"https://a.example/","content":"one<br>two<script>x</script> if a<b"}]}`)
	})
	for _, suffix := range []string{"/searx", "/searx/", "/searx/search"} {
		text := testkit.Must(search(t, map[string]string{"STEWARD_SEARXNG_URL": base + suffix}))
		testkit.Equal(t, text, "1. Vec<T> & co\nhttps://a.example/\none two if a<b")
	}
}

func TestBrave(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.URL.Path+" "+r.Header.Get("X-Subscription-Token"), "/res/v1/web/search key")
		hit := fmt.Sprintf(`{"title":"T","url":"https://a.example/","description":"<strong>It</strong>&#x27;s %s"}`, strings.Repeat("é", 900))
		fmt.Fprintf(w, `{"web":{"results":[%s%s]}}`, strings.Repeat(hit+",", 14), hit)
	})
	text := testkit.Must(search(t, map[string]string{"BRAVE_API_KEY": "key", "STEWARD_BRAVE_URL": base}))
	testkit.Contains(t, text, "10. T\nhttps://a.example/\nIt's é")
	testkit.Equal(t, strings.Count(text, "…"), 10)
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	base := serve(t, http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP)
	_, err := search(t, map[string]string{"BRAVE_API_KEY": "key", "STEWARD_BRAVE_URL": base})
	testkit.Fails(t, err, "redirects to "+elsewhere)
}

func TestFailuresSayWhatToDo(t *testing.T) {
	_, err := search(t, nil)
	testkit.Fails(t, err, "steward config set STEWARD_SEARXNG_URL")
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{403, "", "search.formats"},
		{429, "", "rate limit"},
		{200, "<html>", "check the address"},
		{200, strings.Repeat(" ", 5<<20), "larger than"},
		{200, `{"results":[],"unresponsive_engines":[["bing","timeout"]]}`, "bing: timeout"},
	} {
		base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := search(t, map[string]string{"STEWARD_SEARXNG_URL": base})
		testkit.Fails(t, err, c.want)
	}
}

func FuzzASnippetIsOneShortLine(f *testing.F) {
	f.Add("<b>Vec<T></b> &amp; more<br>a&#10;b<script>x()</script> a < b <a href=")
	f.Fuzz(func(t *testing.T, markup string) {
		const limit = 20
		if line := plain(markup, limit); utf8.RuneCountInString(line) > limit || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("got %q", line)
		}
	})
}
