package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

type member struct{ name, text, linkTo string }

// forge writes an archive whose manifest is true to its members, until edit changes it.
func forge(t *testing.T, edit func(*manifest), members ...member) string {
	m := manifest{Format: format}
	for _, f := range members {
		size, sum, _ := checksum(strings.NewReader(f.text))
		m.Entries = append(m.Entries, entry{Name: f.name, Size: size, SHA256: sum})
	}
	edit(&m)
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	w := tar.NewWriter(zipper)
	for _, f := range append([]member{{name: manifestName, text: string(testkit.Must(json.Marshal(m)))}}, members...) {
		header := &tar.Header{Name: f.name, Size: int64(len(f.text)), Linkname: f.linkTo}
		if f.linkTo != "" {
			header.Typeflag = tar.TypeSymlink
		}
		testkit.Check(t, w.WriteHeader(header))
		testkit.Must(w.Write([]byte(f.text)))
	}
	testkit.Check(t, errors.Join(w.Close(), zipper.Close()))
	return testkit.WriteFile(t, t.TempDir()+"/forged.tar.gz", out.String())
}

func TestABadArchiveChangesNothing(t *testing.T) {
	b := newWorld(t).bot("bot", "")
	b.write("SOUL.md", "mine")
	testkit.Check(t, b.open().DB.SetMetadata(t.Context(), "key", "mine"))
	b.restart()
	sound := testkit.ReadFile(t, b.backup(Options{}).Path)
	db := member{name: databaseName, text: b.read(databaseName)}
	before := filesIn(t, os.Getenv("HOME"))

	refuses := func(file, want string) {
		t.Helper()
		_, err := Check(t.Context(), file)
		testkit.Fails(t, err, want)
		_, err = b.tryRestore(file, RestoreOptions{Force: true})
		testkit.Fails(t, err, want)
	}
	file := func(content string) string { return testkit.WriteFile(t, t.TempDir()+"/bad.tar.gz", content) }
	asIs := func(*manifest) {}

	for _, size := range []int{0, 5, 200, len(sound) / 2, len(sound) - 1} {
		refuses(file(sound[:size]), "is cut short")
	}
	for _, at := range []int{0, 100, len(sound) / 2, len(sound) - 6} {
		refuses(file(sound[:at]+string([]byte{^sound[at]})+sound[at+1:]), "bad.tar.gz is ")
	}
	refuses(file(sound+"and some more bytes"), "is damaged")
	refuses(t.TempDir(), "not a regular file")

	for _, name := range []string{
		"../x", "home/../../x", "reports/../x", t.TempDir() + "/x", "home//x", "other", "home", databaseName,
		"home/state.db", "home/STATE.DB-wal", "home/snapshots/x", "home/.git/config", "home/.backup/in/x",
	} {
		refuses(forge(t, asIs, db, member{name: name}), "may not hold a file named")
	}
	refuses(forge(t, asIs, db, member{name: "home/x", linkTo: t.TempDir()}), "not a regular file")
	refuses(forge(t, asIs, db, member{name: "home/x"}, member{name: "home/x/y"}), "no folder")
	const installed = "home/installed/skills/abc/"
	for _, l := range []link{{"home/x", "y"}, {installed + "x", t.TempDir()}, {installed + "x", "../../../.env"}, {installed + "x", "d/up/.."}} {
		refuses(forge(t, func(m *manifest) { m.Links = []link{l} }, db), "leads to")
	}
	refuses(forge(t, func(m *manifest) { m.Links = []link{{installed + "d/up", ".."}, {installed + "d/UP/out", "../.."}} }, db), "no folder")

	soul := member{name: "home/SOUL.md", text: "theirs"}
	for want, edit := range map[string]func(*manifest){
		"does not match its checksum": func(m *manifest) { m.Entries[1].SHA256 = m.Entries[0].SHA256 },
		"not as its manifest says":    func(m *manifest) { m.Entries[1].Size = 1 },
		"not in its manifest":         func(m *manifest) { m.Entries = m.Entries[:1] },
		"is cut short":                func(m *manifest) { m.Entries = append(m.Entries, entry{Name: "home/more"}) },
		"times its size":              func(m *manifest) { m.Entries[0].Size, m.Entries[1].Size = freeBytes, freeBytes },
		"has no state.db":             func(m *manifest) { m.Entries = m.Entries[1:] },
		"newer Steward":               func(m *manifest) { m.Format++ },
	} {
		refuses(forge(t, edit, db, soul), want)
	}
	const page = 4096
	db.text = db.text[:2*page] + strings.Repeat("\xff", page) + db.text[3*page:]
	refuses(forge(t, asIs, db), "database cannot be used")

	testkit.Equal(t, filesIn(t, os.Getenv("HOME")), before)
	testkit.Equal(t, slices.ContainsFunc(testkit.Must(os.ReadDir(b.Dir)), os.DirEntry.IsDir), false)
}

func TestTheLimitsAreNamed(t *testing.T) {
	testkit.Fails(t, manifest{Format: format, Entries: make([]entry, maxEntries), Links: make([]link, 1)}.check(0), "more than 200000 files")

	const size = 1000
	m := manifest{Format: format, Entries: []entry{{Name: databaseName, Size: 256<<20 + 100*size}}}
	testkit.Check(t, m.check(allowance(size)))
	m.Entries[0].Size++
	testkit.Fails(t, m.check(allowance(size)), "more than 256 MB plus 100 times its size")

	// A header is enough, since the refusal comes before the content is read.
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	testkit.Check(t, errors.Join(tar.NewWriter(zipper).WriteHeader(&tar.Header{Name: manifestName, Size: maxManifest + 1}), zipper.Close()))
	_, err := Check(t.Context(), testkit.WriteFile(t, t.TempDir()+"/big.tar.gz", archive.String()))
	testkit.Fails(t, err, "larger than 64 MB")
}

func FuzzAManifestLeadsNowhereOutside(f *testing.F) {
	const installed = "home/installed/skills/abc/"
	f.Add(`{"format": 1, "files": [{"name": "state.db", "size": 1}, {"name": "home/SOUL.md", "size": 5, "mode": 420}, {"name": "reports/a.md"}]}`)
	f.Add(`{"format": 1, "files": [{"name": "state.db", "size": 1}], "links": [{"name": "` + installed + `bin/x", "target": "../lib/x"}]}`)
	f.Add(`{"format": 1, "files": [{"name": "state.db", "size": 9223372036854775807}, {"name": "home/../x", "size": -1}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var m manifest
		left := int64(1000)
		if json.Unmarshal([]byte(text), &m) != nil || m.check(left) != nil {
			return
		}
		for _, e := range m.Entries {
			if left -= e.Size; e.Size < 0 || left < 0 || !filepath.IsLocal(e.Name) {
				t.Errorf("admitted %+v", e)
			}
		}
		for _, l := range m.Links {
			if !filepath.IsLocal(l.Name) || !strings.HasPrefix(filepath.Join(filepath.Dir(l.Name), l.Target), "home/installed/") {
				t.Errorf("admitted %+v", l)
			}
		}
	})
}
