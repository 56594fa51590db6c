package embedding

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A fakeHub behaves as Hugging Face does: it serves small files after a redirect
// within the site, and sends requests for the weights on to a store elsewhere.
type fakeHub struct {
	files  files
	source Source

	mu     sync.Mutex
	faults []http.HandlerFunc // the store's next answers
	ranges []string           // of each request to the store
}

func newFakeHub(t *testing.T, f files, faults ...http.HandlerFunc) *fakeHub {
	h := &fakeHub{files: f, faults: faults}
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached another host")
		}
		h.nextAnswer(r)(w, r)
	}))
	t.Cleanup(store.Close)

	mux := http.NewServeMux()
	mux.HandleFunc("/acme/tiny/resolve/{revision}/{name...}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		switch content, ok := f[name]; {
		case r.Header.Get("Authorization") != "Bearer open-sesame":
			w.WriteHeader(http.StatusUnauthorized)
		case !ok || r.Method == http.MethodGet && r.PathValue("revision") != "c0ffee":
			http.NotFound(w, r)
		case name == weightsFile:
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
			w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
			http.Redirect(w, r, store.URL, http.StatusFound)
		default:
			http.Redirect(w, r, "/small/"+name, http.StatusTemporaryRedirect)
		}
	})
	mux.HandleFunc("/small/{name...}", func(w http.ResponseWriter, r *http.Request) {
		content := f[r.PathValue("name")]
		w.Header().Set("X-Repo-Commit", "c0ffee")
		w.Header().Set("Etag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))))
		serve(content)(w, r)
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)

	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HF_ENDPOINT", site.URL+"/")
	t.Setenv("HF_TOKEN", "open-sesame")
	h.source = locate(t, "acme/tiny")
	return h
}

func (h *fakeHub) nextAnswer(r *http.Request) (answer http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ranges = append(h.ranges, r.Header.Get("Range"))
	if len(h.faults) == 0 {
		return serve(h.files[weightsFile])
	}
	answer, h.faults = h.faults[0], h.faults[1:]
	return answer
}

func serve(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

func (h *fakeHub) wantComplete(t *testing.T, ranges ...string) {
	t.Helper()
	for name, want := range h.files {
		if got, err := os.ReadFile(filepath.Join(h.source.Dir, name)); err != nil || string(got) != want {
			t.Errorf("%s differs: %v", name, err)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Equal(h.ranges, ranges) {
		t.Errorf("asked the store for %q, want %q", h.ranges, ranges)
	}
}

func TestDownload(t *testing.T) {
	h := newFakeHub(t, newTiny(1).files(t))
	var last, size int64
	must(t, h.source.Download(t.Context(), func(done, total int64) {
		if done < last || done > total {
			t.Errorf("progress went from %d to %d of %d", last, done, total)
		}
		last, size = done, total
	}))
	if last == 0 || last != size {
		t.Errorf("progress ended at %d of %d", last, size)
	}
	must(t, h.source.Download(t.Context(), nil))
	h.wantComplete(t, "")
	embed(t, open(t, h.source), "cat")
}

func TestDownloadRecovers(t *testing.T) {
	f := newTiny(1).files(t)
	weights := f[weightsFile]
	cut := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(weights)))
		fmt.Fprint(w, weights[:1000])
	}
	whole := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, weights) }
	busy := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	corrupt := serve(newTiny(2).files(t)[weightsFile])

	const rest = "bytes=1000-"
	for name, test := range map[string]struct {
		faults  []http.HandlerFunc
		failure string // of the first call
		ranges  []string
	}{
		"dropped connection": {[]http.HandlerFunc{cut}, "", []string{"", rest}},
		"range ignored":      {[]http.HandlerFunc{cut, whole}, "", []string{"", rest}},
		"resumed later":      {[]http.HandlerFunc{cut, busy}, "503", []string{"", rest, rest}},
		"corrupt remainder":  {[]http.HandlerFunc{cut, corrupt}, "", []string{"", rest, ""}},
		"always corrupt":     {[]http.HandlerFunc{corrupt, corrupt, corrupt}, "hub's hash", []string{"", "", "", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newFakeHub(t, f, test.faults...)
			if test.failure != "" {
				wantError(t, h.source.Download(t.Context(), nil), test.failure)
				if h.source.Ready() {
					t.Fatal("ready after a failure")
				}
			}
			must(t, h.source.Download(t.Context(), nil))
			h.wantComplete(t, test.ranges...)
		})
	}
}

func TestDownloadCancelled(t *testing.T) {
	const sent = 64 << 10
	f := newTiny(1).files(t)
	h := newFakeHub(t, f, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, f[weightsFile][:sent])
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := h.source.Download(ctx, func(done, _ int64) {
		if done >= sent {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || h.source.Ready() {
		t.Fatalf("got %v, and Ready is %v", err, h.source.Ready())
	}
	must(t, h.source.Download(t.Context(), nil))
	h.wantComplete(t, "", fmt.Sprintf("bytes=%d-", sent))
}

func TestDownloadsTakeTurns(t *testing.T) {
	h := newFakeHub(t, newTiny(1).files(t))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if err := h.source.Download(t.Context(), nil); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	h.wantComplete(t, "")
}

func TestDownloadRefusals(t *testing.T) {
	f := newTiny(1).files(t)
	f.replace(configFile, "bert", "mpnet")
	h := newFakeHub(t, f)
	wantError(t, h.source.Download(t.Context(), nil), "its type is mpnet")
	if len(h.ranges) > 0 {
		t.Error("fetched the weights of an unsupported model")
	}
	wantError(t, locate(t, "acme/other").Download(t.Context(), nil), "no such model")
	wantError(t, locate(t, t.TempDir()).Download(t.Context(), nil), "the folder has no model.safetensors")
	wantError(t, locate(t, none).Download(t.Context(), nil), "embeddings are off")
	t.Setenv("HF_TOKEN", "")
	wantError(t, locate(t, "acme/tiny").Download(t.Context(), nil), "set HF_TOKEN")
}
