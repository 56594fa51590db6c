package embedding

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// patience is how long the hub may stay silent.
const patience = time.Minute

var (
	errStalled = errors.New("the hub stopped answering")
	errCorrupt = errors.New("what arrived does not match the hub's hash")
)

// Download fetches the model unless it is here already, and tells progress, which
// may be nil, how many bytes it has. A download that fails or is cancelled
// resumes with the next call. The model appears whole and verified or not at
// all, and of several processes only one fetches it while the others wait.
func (s Source) Download(ctx context.Context, progress func(done, total int64)) error {
	switch {
	case s.Off():
		return errOff
	case s.Ready():
		return nil
	case s.hub.repo == "":
		return s.unusable(fmt.Errorf("the folder has no %s", weightsFile))
	}
	if progress == nil {
		progress = func(_, _ int64) {}
	}
	if err := s.download(ctx, progress); err != nil {
		return fmt.Errorf("cannot download the embedding model %s: %w", s.Name, err)
	}
	return nil
}

func (s Source) download(ctx context.Context, progress func(done, total int64)) error {
	// No model's name begins with a dot, so these cannot be another's folder.
	parent, name := filepath.Split(s.Dir)
	staging := filepath.Join(parent, "."+name+".partial")
	lock := flock.New(filepath.Join(parent, "."+name+".lock"))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if s.Ready() {
		return nil
	}

	files, err := s.hub.list(ctx)
	if err != nil {
		return err
	}
	var done, total int64
	for _, f := range files {
		total += f.size
	}
	for _, f := range files {
		if f.name == weightsFile {
			// They come last, so that a model of the wrong kind costs little.
			if err := checkSmallFiles(staging); err != nil {
				return errors.Join(err, os.RemoveAll(staging))
			}
		}
		report := func(n int64) { progress(done+n, total) }
		if err := s.hub.fetch(ctx, f, filepath.Join(staging, f.name), report); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		done += f.size
	}
	if err := os.RemoveAll(s.Dir); err != nil { // what a cache cleaner may have left
		return err
	}
	return os.Rename(staging, s.Dir)
}

func checkSmallFiles(dir string) error {
	c, err := readConfig(dir)
	if err == nil {
		_, err = newTokenizer(dir, c)
	}
	return err
}

// list describes the files to fetch, all of one commit, with the weights last.
func (h hub) list(ctx context.Context) ([]remoteFile, error) {
	first, err := h.describe(ctx, "main", configFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the hub has no such model; check %s, and begin a folder's name with /, ~ or ./", modelSetting.Name)
	} else if err != nil {
		return nil, err
	}
	files := []remoteFile{first}
	for _, name := range []string{casingFile, sentenceFile, modulesFile, poolingFile, vocabFile, weightsFile} {
		f, err := h.describe(ctx, first.revision, name)
		if errors.Is(err, fs.ErrNotExist) && name == vocabFile {
			f, err = h.describe(ctx, first.revision, tokenizerFile)
		}
		if err == nil {
			files = append(files, f)
		} else if optional(err) != nil || name == vocabFile || name == weightsFile {
			return nil, err
		}
	}
	return files, nil
}

// fetch makes path a verified copy of f, building on what is there.
func (h hub) fetch(ctx context.Context, f remoteFile, path string, report func(have int64)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()

	// A dropped connection deserves another try, and so does a wrong hash: what
	// was there may have been damaged, or of an older commit.
	for range 3 {
		if err = h.complete(ctx, f, out, report); err == nil {
			err = verify(f, out)
		}
		if err == nil {
			return out.Sync()
		}
		if errors.Is(err, errCorrupt) {
			if err := out.Truncate(0); err != nil {
				return err
			}
		} else if !errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
	}
	return err
}

// complete appends to out what it lacks of f.
func (h hub) complete(ctx context.Context, f remoteFile, out *os.File, report func(have int64)) error {
	have, err := out.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if report(min(have, f.size)); have >= f.size {
		return nil
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()
	resp, err := h.request(ctx, http.MethodGet, f.revision, f.name, have)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusPartialContent { // not every mirror can resume
		if have, err = 0, out.Truncate(0); err != nil {
			return err
		}
	}
	for have < f.size {
		n, err := io.CopyN(out, resp.Body, min(f.size-have, 64<<10))
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		have += n
		watchdog.Reset(patience)
		report(have)
	}
	return nil
}

func verify(f remoteFile, file *os.File) error {
	sum := f.newHash()
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != f.digest {
		return errCorrupt
	}
	return nil
}
