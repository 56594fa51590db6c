package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/trigger"
)

const shortestDebounce = 10 * time.Millisecond

// fileSource watches folders and never files, since a file that an editor
// saves by renaming is a new one each time.
type fileSource FileSettings

func (s fileSource) Listen(ctx context.Context, f *feed) error {
	kernel, err := fsnotify.NewWatcher()
	if err != nil {
		return watchError("files", err)
	}
	// fsnotify reports some errors while it holds the lock that Add needs, so
	// they must be received by a goroutine that never calls it.
	lost := make(chan struct{}, 1)
	var receiver sync.WaitGroup
	defer receiver.Wait()
	defer kernel.Close()
	receiver.Go(func() {
		for err := range kernel.Errors {
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				f.config.Log.Warn("files changed faster than they could be followed, so the folders are read again; "+
					"if this repeats, watch less or raise the sysctl fs.inotify.max_queued_events", "error", err)
			} else {
				f.config.Log.Debug("reading the watched folders again", "error", err)
			}
			select {
			case lost <- struct{}{}:
			default:
			}
		}
	})

	quiet := time.Duration(cmp.Or(s.DebounceSeconds, 1) * float64(time.Second))
	w := &fileWatch{feed: f, kernel: kernel, files: newSettler(max(quiet, shortestDebounce)), watched: map[string]bool{}}
	for replaced := w.follow(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-replaced:
			replaced = w.follow()
		case <-w.retry:
			replaced = w.follow()
		case <-lost:
			w.rescan()
		case e := <-kernel.Events:
			w.notice(e)
		case <-w.files.alarm:
			for _, c := range w.files.settled() {
				if err := w.emit(ctx, c); err != nil {
					return err
				}
			}
		}
	}
}

// A fileWatch serves all file triggers with one watcher.
type fileWatch struct {
	feed    *feed
	kernel  *fsnotify.Watcher
	files   *settler
	targets []*target
	watched map[string]bool
	invalid []error          // of subscriptions that have no target
	retry   <-chan time.Time // nil unless a target has an error
}

// follow catches up with the subscriptions. The files of a new target are no
// events, and a target that stays is left alone.
func (w *fileWatch) follow() (replaced <-chan struct{}) {
	subscriptions, replaced := w.feed.Wanted()
	byPlace := map[place]*target{}
	for _, t := range w.targets {
		byPlace[t.place], t.subscriptions = t, nil
	}
	w.targets, w.invalid, w.retry = nil, nil, nil
	for _, sub := range subscriptions {
		p, err := placeOf(sub)
		if err != nil {
			w.invalid = append(w.invalid, err)
			continue
		}
		t := cmp.Or(byPlace[p], &target{place: p})
		if t.subscriptions == nil {
			byPlace[p], w.targets = t, append(w.targets, t)
		}
		t.subscriptions = append(t.subscriptions, sub)
	}

	for dir := range w.watched {
		if !slices.ContainsFunc(w.targets, func(t *target) bool { return slices.Contains(t.anchors, dir) || t.reaches(dir) }) {
			w.unwatch(dir)
		}
	}
	maps.DeleteFunc(w.files.known, func(file string, _ stamp) bool { return !w.wants(file) })
	for _, t := range w.targets {
		if t.root == "" || t.err != nil {
			w.attach(t, w.files.remember)
		}
	}
	w.report()
	return replaced
}

func (w *fileWatch) wants(file string) bool {
	return slices.ContainsFunc(w.targets, func(t *target) bool { return t.matches(file) })
}

func (w *fileWatch) report() {
	problems := slices.Clone(w.invalid)
	for _, t := range w.targets {
		if t.err == nil {
			continue
		}
		problems = append(problems, t.err)
		if w.retry == nil {
			w.retry = time.After(longestPause)
		}
	}
	if more := len(problems) - 1; more > 0 {
		problems = []error{fmt.Errorf("%w (and %d more paths cannot be watched)", problems[0], more)}
	}
	w.feed.Ready(errors.Join(problems...))
}

// attach watches what there is of a target, and passes its files to found.
func (w *fileWatch) attach(t *target, found func(file string)) {
	// The next folder may be made before the one above it is watched, so this
	// looks again until nothing has moved.
	var anchorErr error
	for t.anchors = nil; ; {
		root, err := userfile.Resolve(t.base)
		if err != nil {
			t.root, t.err = t.base, watchError(t.base, err)
			return
		}
		anchors := []string{nearestFolder(root)}
		if dir, err := filepath.EvalSymlinks(nearestFolder(t.base)); err == nil && dir != anchors[0] {
			anchors = append(anchors, dir)
		}
		if root == t.root && slices.Equal(anchors, t.anchors) {
			break
		}
		t.root, t.anchors, anchorErr = root, anchors, nil
		for _, dir := range anchors {
			anchorErr = cmp.Or(anchorErr, w.watch(dir))
		}
	}

	if info, err := os.Stat(t.root); err == nil && info.IsDir() {
		t.err = nil // a folder can be watched even if the one above it is private
		w.descend(t, t.root, found)
		return
	}
	t.err = anchorErr
	if t.glob == "" {
		found(t.root)
	}
}

// descend watches a folder before it reads it, so that no file falls between.
func (w *fileWatch) descend(t *target, dir string, found func(file string)) {
	if err := w.watch(dir); err != nil {
		t.err = cmp.Or(t.err, err)
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !isGone(err) {
		t.err = cmp.Or(t.err, watchError(dir, err))
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() {
			if t.reaches(path) {
				w.descend(t, path, found)
			}
			continue
		}
		if isPartial(path) {
			w.files.notePartial(path)
		}
		if t.matches(path) {
			found(path)
		}
	}
}

func (w *fileWatch) watch(dir string) error {
	switch err := w.kernel.Add(dir); {
	case err == nil:
		w.watched[dir] = true
	case !isGone(err):
		return watchError(dir, err)
	}
	return nil
}

func (w *fileWatch) unwatch(dir string) {
	_ = w.kernel.Remove(dir) // the watch of a deleted folder is gone already
	delete(w.watched, dir)
}

// notice follows one of the kernel's events.
func (w *fileWatch) notice(e fsnotify.Event) {
	path := filepath.Clean(e.Name)
	if e.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
		w.rearrange(path, e.Op)
	} else if !e.Has(fsnotify.Write) {
		return
	}
	if w.wants(path) {
		w.files.touch(path)
	}
}

// rearrange follows a name that has come or gone.
func (w *fileWatch) rearrange(path string, op fsnotify.Op) {
	if isPartial(path) {
		w.files.notePartial(path)
	}
	if w.watched[path] && op.Has(fsnotify.Remove|fsnotify.Rename) {
		w.unwatch(path)
		if op.Has(fsnotify.Rename) { // what it holds has left without an event
			w.leave(path)
		}
	}
	info, err := os.Lstat(path)
	isDir, moved := err == nil && info.IsDir(), false
	for _, t := range w.targets {
		if t.dependsOn(path) {
			w.attach(t, w.files.compare)
			moved = true
		} else if isDir && t.reaches(path) {
			w.descend(t, path, w.files.compare)
			moved = true
		}
	}
	if moved {
		w.report()
	}
}

// leave forgets what was in a folder.
func (w *fileWatch) leave(dir string) {
	for path := range w.watched {
		if userfile.Within(path, dir) {
			w.unwatch(path)
		}
	}
	maps.DeleteFunc(w.files.known, func(file string, _ stamp) bool { return userfile.Within(file, dir) })
}

// rescan finds the changes whose events were lost.
func (w *fileWatch) rescan() {
	for dir := range w.watched { // any of them may be another folder by now
		w.unwatch(dir)
	}
	for _, t := range w.targets {
		w.attach(t, w.files.compare)
	}
	for file := range w.files.known {
		w.files.compare(file)
	}
	for _, partials := range w.files.partials {
		for _, partial := range slices.Clone(partials) {
			w.files.notePartial(partial)
		}
	}
	w.report()
}

func (w *fileWatch) emit(ctx context.Context, c change) error {
	bySpelling := map[string][]Subscription{}
	for _, t := range w.targets {
		if t.matches(c.path) {
			path := t.spell(c.path)
			bySpelling[path] = append(bySpelling[path], t.subscriptions...)
		}
	}
	if len(bySpelling) == 0 || w.feed.config.Ignore(c.path) {
		return nil
	}
	verb := "modified"
	if c.created {
		verb = "created"
	}
	for path, subscriptions := range bySpelling {
		e := Event{
			Source: trigger.File, Type: "file_" + verb, Payload: "File " + verb + ": " + path, Time: time.Now(),
			Metadata: map[string]string{"path": path, "filename": filepath.Base(path), "size": strconv.FormatInt(c.size, 10)},
		}
		if err := w.feed.Emit(ctx, e, subscriptions); err != nil {
			return err
		}
	}
	return nil
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// watchError explains the kernel's limits, whose own messages mislead.
func watchError(what string, err error) error {
	remedy := "correct the trigger's path"
	switch {
	case errors.Is(err, syscall.ENOSPC):
		remedy = "all inotify watches are in use: watch fewer folders, or run `sudo sysctl fs.inotify.max_user_watches=1048576`"
	case errors.Is(err, syscall.EMFILE) && runtime.GOOS == "linux":
		remedy = "run `sudo sysctl fs.inotify.max_user_instances=1024`, or raise the limit on open files"
	case errors.Is(err, syscall.EMFILE):
		remedy = "each watched file is held open: watch fewer, or raise the limit on open files"
	case errors.Is(err, fs.ErrPermission):
		remedy = "make it readable, or narrow the trigger's path"
	}
	return fmt.Errorf("cannot watch %s: %w; %s", what, err, remedy)
}
