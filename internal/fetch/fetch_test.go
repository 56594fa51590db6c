package fetch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
)

// A gate stands for both the gate and the DNS, in which every name is loopback.
type gate struct {
	access.Desk
	granted access.Need
	refuse  string
	seen    []string
}

func (g *gate) Granted() access.Need { return g.granted }

func (g *gate) Bookmark(context.Context) (string, error) { return "", nil }

func (g *gate) Permit(_ context.Context, need access.Need) error {
	name, _, _ := strings.Cut(need.Host, ":")
	if g.seen = append(g.seen, fmt.Sprint("permit ", name, " ", need.Private)); name == g.refuse {
		return errors.New("refused")
	}
	return nil
}

func (g *gate) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	g.seen = append(g.seen, "look up "+host)
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

// fetchFrom fetches site.test from a server on loopback.
func fetchFrom(t *testing.T, g *gate, extra string, handler http.HandlerFunc) (steward.Result, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	args := fmt.Appendf(nil, `{"url": %q%s}`, strings.Replace(server.URL, "127.0.0.1", "Site.test.", 1), extra)
	tool := Tool(g)
	g.granted = testkit.Must(tool.Need(t.Context(), args))
	testkit.Equal(t, g.seen, nil)
	return tool.Run(access.WithDesk(t.Context(), g), args)
}

func TestEachHostPassesTheGateBeforeItIsEvenLookedUp(t *testing.T) {
	g := &gate{refuse: "third.test"}
	_, err := fetchFrom(t, g, "", func(w http.ResponseWriter, r *http.Request) {
		_, port, _ := strings.Cut(r.Host, ":")
		next := map[string]string{"/": "/same", "/same": "//second.test:" + port + "/on", "/on": "//third.test:" + port + "/end"}[r.URL.Path]
		http.Redirect(w, r, next, http.StatusFound)
	})
	testkit.Fails(t, err, "refused")
	testkit.Equal(t, g.seen, []string{
		"look up site.test", "permit site.test true", "look up site.test",
		"permit second.test false", "look up second.test", "permit second.test true", "permit third.test false",
	})
}

func TestPages(t *testing.T) {
	serve := func(contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, body)
		}
	}
	redirect := func(to string) http.HandlerFunc { return http.RedirectHandler(to, http.StatusFound).ServeHTTP }
	var picture strings.Builder
	testkit.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	long := strings.Repeat("a", maxReturned-1) + "é the rest"
	for want, handler := range map[string]http.HandlerFunc{
		"# Café\n\n[next](http://site.test:": serve("text/html", `<script>x()</script><h1>Caf&eacute;</h1><a href="/b">next</a>`),
		"café":                               serve("text/plain; charset=iso-8859-1", "caf\xe9"),
		`"late": "é"`:                        serve("application/json", strings.Repeat(" ", 2000)+`{"late": "é"}`),
		"again with offset 44999":            serve("text/plain", long),
		"shown as image/png":                 serve("application/octet-stream", picture.String()),
		"only text and images":               serve("application/zip", "PK\x03\x04\x00"),
		"HTTP 404":                           http.NotFound,
		"redirects more than 10":             redirect("/"),
		"starts with https://":               redirect("file:///etc/hostname"),
		"user name or password":              redirect("http://a:b@site.test/"),
		"download was cut at 3 MB":           endless(""),
		"over 64 MiB":                        endless("%PDF-1.7\n\x00"),
	} {
		result, err := fetchFrom(t, new(gate), "", handler)
		for _, image := range result.Images {
			result.Text += "shown as " + image.MediaType
		}
		testkit.Contains(t, fmt.Sprint(result.Text, err), want)
	}
	testkit.Equal(t, testkit.Must(fetchFrom(t, new(gate), `, "offset": 44999`, serve("text/plain", long))).Text, "é the rest")
}

// endless sends a start, and then words for as long as they are read. Gzip lets one member be sent again and again.
func endless(start string) http.HandlerFunc {
	zipped := func(text string) []byte {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		fmt.Fprint(w, text)
		w.Close()
		return out.Bytes()
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		words := zipped(strings.Repeat("word ", 10_000))
		for _, err := w.Write(zipped(start)); err == nil; {
			_, err = w.Write(words)
		}
	}
}

// This only classifies addresses, and connects to none.
func TestWhichAddressesArePrivate(t *testing.T) {
	for address := range strings.FieldsSeq("127.0.0.2 0.0.0.0 10.1.1.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 " +
		":: ::1 fe80::1%eth0 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: localhost a.localhost") {
		if !plainlyPrivate(address) {
			t.Errorf("%s counts as public", address)
		}
	}
	for address := range strings.FieldsSeq("203.0.113.1 2001:db8::1 64:ff9b::cb00:7101 example.com") {
		if plainlyPrivate(address) {
			t.Errorf("%s counts as private", address)
		}
	}
}
