package event

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/trigger"
)

var quick = Settings{File: FileSettings{DebounceSeconds: 0.1}}

func (r *rig) file(name, path string) Subscription {
	return r.subscribe(name, trigger.Trigger{Type: trigger.File, Path: path})
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(names ...string) {
	for _, name := range names {
		testkit.WriteFile(r.t, r.path(name), "text")
	}
}

func (r *rig) rename(from, to string) { testkit.Check(r.t, os.Rename(r.path(from), r.path(to))) }

// watch subscribes "w" to a path, and makes until work.
func (r *rig) watch(path string) { r.set(quick, r.file("w", path), r.file("mark", "mark/")) }

// until returns, sorted, the events of all that has been done so far.
func (r *rig) until() (payloads []string) {
	r.t.Helper()
	for range 2 { // the first mark may overtake what is in a new folder
		r.write("mark/now")
		for e := r.next(); !strings.HasSuffix(e.Payload, "mark/now"); e = r.next() {
			payloads = append(payloads, strings.ReplaceAll(strings.TrimPrefix(e.Payload, "File "), r.dir+"/", ""))
		}
	}
	slices.Sort(payloads)
	return payloads
}

func (r *rig) expectFiles(want ...string) {
	r.t.Helper()
	testkit.Equal(r.t, r.until(), want)
}

func TestWhatAPathSelects(t *testing.T) {
	files := []string{"in/a.pdf", "in/b.txt", "in/c.tmp", "in/x/d.pdf", "in/x/y/e.pdf", "in/.git/f.pdf", "inner/g.pdf"}
	for path, want := range map[string]string{
		"in/a.pdf":           "in/a.pdf",
		"in":                 "in/a.pdf in/b.txt",
		"./inner/../in/":     "in/a.pdf in/b.txt",
		"~/in/*.pdf":         "in/a.pdf",
		"in/*.tmp":           "in/c.tmp",
		"in/c.tmp":           "in/c.tmp",
		"in*/?.pdf":          "in/a.pdf inner/g.pdf",
		"in/*/*.pdf":         "in/x/d.pdf",
		"in/**/*.pdf":        "in/a.pdf in/x/d.pdf in/x/y/e.pdf",
		"in/**/.git/*":       "in/.git/f.pdf",
		"{inner,in/x}/*.pdf": "in/x/d.pdf inner/g.pdf",
	} {
		for _, verb := range []string{"created", "modified"} {
			t.Run(verb+" "+path, func(t *testing.T) {
				r := newRig(t, Config{})
				t.Setenv("HOME", r.dir)
				if verb == "modified" {
					r.write(files...)
				}
				r.watch(path)
				r.write(files...)
				testkit.Equal(t, strings.Join(r.until(), " "), verb+": "+strings.ReplaceAll(want, " ", " "+verb+": "))
			})
		}
	}
}

func TestAFileEventNamesEveryActionOnce(t *testing.T) {
	r := newRig(t, Config{})
	r.write("Photos [2024]/old.jpg")
	r.set(quick, r.file("a", "Photos [2024]"), r.file("b", r.path("Photos [2024]/*.jpg")), r.file("c", "Photos [2024]/*.png"))
	r.write("Photos [2024]/new.jpg")
	e, path := r.next(), r.path("Photos [2024]/new.jpg")
	testkit.Equal(t, e.names, "a,b")
	testkit.Equal(t, e.Event, Event{
		Source: trigger.File, Type: "file_created", Payload: "File created: " + path, Time: e.Time,
		Metadata: map[string]string{"path": path, "filename": "new.jpg", "size": "4"},
	})
}

func TestEachSaveByRenameIsOneEvent(t *testing.T) {
	for _, path := range []string{"in/notes.md", "in"} {
		r := newRig(t, Config{})
		r.write("in/notes.md")
		r.watch(path)
		for range 3 {
			r.write("in/.notes.md.swp", "in/4913", "in/sedAb12")
			r.rename("in/notes.md", "in/notes.md~")
			r.rename("in/sedAb12", "in/notes.md")
			r.expectFiles("modified: in/notes.md")
		}
	}
}

func TestADownloadIsOneEvent(t *testing.T) {
	for _, partial := range []string{"in/a.pdf.part", "in/a.Xy3z.pdf.part", "in/a.pdf.crdownload"} {
		r := newRig(t, Config{})
		r.watch("in")
		testkit.WriteFile(t, r.path("in/a.pdf"), "")
		r.write(partial)
		r.expectFiles()
		r.rename(partial, "in/a.pdf")
		r.expectFiles("created: in/a.pdf")
	}
}

func TestWhatIsNoEvent(t *testing.T) {
	r := newRig(t, Config{Ignore: func(path string) bool { return filepath.Base(path) == "own.log" }})
	r.write("in/read", "in/chmod", "in/deleted", "in/leaves")
	r.watch("in")
	testkit.ReadFile(t, r.path("in/read"))
	testkit.Check(t, os.Chmod(r.path("in/chmod"), 0o600))
	testkit.Check(t, os.Remove(r.path("in/deleted")))
	testkit.Check(t, os.Mkdir(r.path("in/folder"), 0o700))
	r.rename("in/leaves", "left")
	r.write("in/own.log")
	r.expectFiles()
}

func TestFoldersComeAndGo(t *testing.T) {
	r := newRig(t, Config{})
	r.watch("a/b/**")
	for range 2 {
		r.write("a/b/c/1")
		r.expectFiles("created: a/b/c/1")
		testkit.Check(t, os.RemoveAll(r.path("a")))
		r.expectFiles()
	}

	r.write("ready/b/c/2")
	r.rename("ready", "a")
	r.expectFiles("created: a/b/c/2")
	r.rename("a/b/c", "a/b/d")
	r.write("a/b/d/3")
	r.expectFiles("created: a/b/d/2", "created: a/b/d/3")
	r.write("a/b/d/3")
	r.expectFiles("modified: a/b/d/3")

	r.rename("a", "old")
	r.write("old/b/d/4", "a/b/5")
	r.expectFiles("created: a/b/5")
	testkit.Check(t, os.RemoveAll(r.path("a/b")))
	r.write("a/b/6")
	r.expectFiles("created: a/b/6")
	r.write("a/b/7")
	r.expectFiles("created: a/b/7")
	testkit.Equal(t, len(r.troubles), 0)
}

func TestLinksAreFollowedAndKeepTheirSpelling(t *testing.T) {
	r := newRig(t, Config{})
	r.write("real/notes", "other/notes")
	testkit.Check(t, os.Symlink("real/notes", r.path("link")))
	r.watch("link")
	r.write("real/notes")
	r.expectFiles("modified: link")

	testkit.Check(t, os.Symlink("other/notes", r.path("new")))
	r.rename("new", "link")
	r.expectFiles("created: link")
	r.write("real/notes")
	r.expectFiles()
}

func TestSetLeavesOtherPathsAlone(t *testing.T) {
	r := newRig(t, Config{})
	r.write("a/old", "b/old", "c/old")
	r.set(quick, r.file("a", "a"), r.file("b", "b"))
	r.write("a/1")
	r.set(quick, r.file("a", "a"), r.file("c", "c"))
	r.write("b/2", "c/3")
	r.expect("a: File created: a/1", "c: File created: c/3")
}

func TestABadPathIsTroubleButStopsNoOther(t *testing.T) {
	r := newRig(t, Config{})
	testkit.Check(t, os.Symlink("loop", r.path("loop")))
	r.set(quick, r.file("good", "in"), r.file("open", "{a,b"), r.file("loop", "loop"))
	r.expectTrouble(`the path "{a,b" of open is no valid glob`)
	testkit.Contains(t, r.Status()[0].Error, "1 more")
	r.write("in/1")
	r.expect("good: File created: in/1")
	r.set(quick, r.file("good", "in"))
	r.expectTrouble("file: <nil>")

	testkit.Fails(t, watchError("in", syscall.ENOSPC), "sysctl fs.inotify.max_user_watches")
}

func TestChangesSurviveAnOverflowOfTheKernelsQueue(t *testing.T) {
	limit, err := strconv.Atoi(strings.TrimSpace(testkit.ReadFile(t, "/proc/sys/fs/inotify/max_queued_events")))
	if err != nil || limit > 1<<20 {
		t.Skip("there is no inotify queue that can be filled quickly")
	}
	stuck, freed := make(chan struct{}, 10), make(chan struct{})
	r := newRig(t, Config{Store: func(context.Context, Event, []string) error {
		stuck <- struct{}{}
		<-freed
		return nil
	}})
	r.write("in/same", "in/changes")
	r.watch("in/**")
	r.write("in/first")
	receive(t, stuck)

	noise := []*os.File{testkit.Must(os.Create(r.path("in/a.swp"))), testkit.Must(os.Create(r.path("in/b.swp")))}
	defer noise[0].Close()
	defer noise[1].Close()
	for i := range 2 * limit { // the kernel merges an event with an equal one before it
		testkit.Must(noise[i%2].WriteString("x"))
	}
	r.write("in/changes", "in/new/file")
	close(freed)
	r.expectFiles("created: in/first", "created: in/new/file", "modified: in/changes")
}

// BenchmarkIdleFiles reports the processor time that 1,000 file triggers use
// in a second in which nothing happens.
func BenchmarkIdleFiles(b *testing.B) {
	r := newRig(b, Config{})
	var subscriptions []Subscription
	for i := range 1000 {
		r.write(fmt.Sprint(i, "/a.pdf"))
		subscriptions = append(subscriptions, r.file(strconv.Itoa(i), fmt.Sprint(i, "/*.pdf")))
	}
	start := time.Now()
	r.set(Settings{}, subscriptions...)
	setting := time.Since(start)

	used := func() int64 {
		var usage syscall.Rusage
		testkit.Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := used()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(float64(used()-before)/1e6/float64(b.N), "cpu-ms/s")
	b.ReportMetric(float64(setting.Milliseconds()), "set-ms")
}
