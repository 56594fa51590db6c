package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/steward/steward/internal/store"
)

// pack writes the manifest and its files, which are in dir.
func pack(ctx context.Context, out *os.File, dir string, m manifest) error {
	if err := packAt(ctx, gzip.DefaultCompression, out, dir, m); err != nil {
		return err
	}
	size, err := out.Seek(0, io.SeekCurrent)
	if err != nil || m.check(allowance(size)) == nil {
		return err
	}
	// It has shrunk so well that it would be taken for a bomb.
	if _, err := out.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return errors.Join(out.Truncate(0), packAt(ctx, gzip.HuffmanOnly, out, dir, m))
}

func packAt(ctx context.Context, level int, out io.Writer, dir string, m manifest) error {
	text, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(out)
	zipper, err := gzip.NewWriterLevel(buffer, level)
	if err != nil {
		return err
	}
	w := tar.NewWriter(zipper)
	add := func(e entry, content io.Reader) error {
		if err := w.WriteHeader(&tar.Header{Name: e.Name, Size: e.Size, Mode: int64(e.Mode), ModTime: e.Modified}); err != nil {
			return err
		}
		_, err := io.Copy(w, stoppable{ctx, content})
		return err
	}
	if err := add(entry{Name: manifestName, Size: int64(len(text)), Mode: 0o600, Modified: m.Created}, bytes.NewReader(text)); err != nil {
		return err
	}
	for _, e := range m.Entries {
		f, err := os.Open(filepath.Join(dir, e.Name))
		if err != nil {
			return err
		}
		if err := errors.Join(add(e, f), f.Close()); err != nil {
			return err
		}
	}
	return errors.Join(w.Close(), zipper.Close(), buffer.Flush())
}

// unpack verifies a whole archive, and writes the wanted files to dir.
func unpack(ctx context.Context, file, dir string, wanted func(entry) bool) (m manifest, s Summary, err error) {
	info, err := os.Stat(file)
	if err != nil {
		return m, s, err
	} else if !info.Mode().IsRegular() {
		return m, s, fmt.Errorf("%s is not a regular file; name one that steward backup has written", file)
	}
	f, err := os.Open(file)
	if err != nil {
		return m, s, err
	}
	defer f.Close()
	switch m, err = read(stoppable{ctx, f}, allowance(info.Size()), dir, wanted); {
	case m.Format > format:
		return m, s, newerError(m)
	case ctx.Err() != nil:
		return m, s, context.Cause(ctx)
	case errors.As(err, new(*fs.PathError)): // the fault is a disk's
		return m, s, store.Explain(err)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return m, s, fmt.Errorf("%s is cut short; copy it again, or use another backup", file)
	case err != nil:
		return m, s, fmt.Errorf("%s is damaged, or is no backup of Steward's: %w", file, err)
	}
	return m, m.summary(file, info.Size()), nil
}

func read(in io.Reader, allowed int64, dir string, wanted func(entry) bool) (m manifest, err error) {
	unzipper, err := gzip.NewReader(in)
	if err != nil {
		return m, err
	}
	const headers = maxEntries << 11
	stream := io.LimitReader(unzipper, allowed+maxManifest+headers)
	r := tar.NewReader(stream)
	if header, err := r.Next(); err != nil {
		return m, err
	} else if header.Name != manifestName {
		return m, fmt.Errorf("it does not start with a %s", manifestName)
	} else if header.Size > maxManifest {
		return m, fmt.Errorf("its %s is larger than %d MB", manifestName, maxManifest>>20)
	}
	if err := json.NewDecoder(r).Decode(&m); err != nil || m.Format > format {
		return m, err
	}
	if err := m.check(allowed); err != nil {
		return m, err
	}
	for _, e := range m.Entries {
		if err := readEntry(r, e, dir, wanted(e)); err != nil {
			return m, err
		}
	}
	if header, err := r.Next(); err == nil {
		return m, fmt.Errorf("%q is not in its manifest", header.Name)
	} else if !errors.Is(err, io.EOF) {
		return m, err
	}
	// Only its end has gzip's checksum, which also covers the manifest.
	_, err = io.Copy(io.Discard, stream)
	return m, err
}

func readEntry(r *tar.Reader, e entry, dir string, wanted bool) error {
	header, err := r.Next()
	switch {
	case err != nil:
		return err
	case header.Typeflag != tar.TypeReg:
		return fmt.Errorf("%q is not a regular file", header.Name)
	case header.Name != e.Name || header.Size != e.Size:
		return fmt.Errorf("%q is not as its manifest says", header.Name)
	}
	var sum string
	if wanted {
		_, sum, err = writeFile(filepath.Join(dir, e.Name), r, e.Mode, e.Modified)
	} else {
		_, sum, err = checksum(r)
	}
	if err == nil && sum != e.SHA256 {
		err = fmt.Errorf("%q does not match its checksum", e.Name)
	}
	return err
}

func checksum(r io.Reader) (size int64, sum string, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, r)
	return size, hex.EncodeToString(hash.Sum(nil)), err
}

// writeFile makes a new file, with its folders.
func writeFile(path string, content io.Reader, mode fs.FileMode, modified time.Time) (size int64, sum string, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, "", err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, tame(mode))
	if err != nil {
		return 0, "", err
	}
	size, sum, err = checksum(io.TeeReader(content, f))
	return size, sum, errors.Join(err, f.Close(), os.Chtimes(path, modified, modified))
}

// tame lets a file's owner read and write it, and nobody else write.
func tame(mode fs.FileMode) fs.FileMode { return mode&0o755 | 0o600 }

// A stoppable is a reader that fails once its context has ended.
type stoppable struct {
	ctx context.Context
	r   io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	return s.r.Read(p)
}
