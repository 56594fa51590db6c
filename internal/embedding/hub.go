package embedding

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// A hub is a model's repository on Hugging Face, or on a mirror of it.
type hub struct{ endpoint, token, repo string }

// A remoteFile is what the hub says about one file.
type remoteFile struct {
	name, revision string
	size           int64
	digest         string // in hex: SHA-256 for a large file, Git's object id for others
}

func (f remoteFile) newHash() hash.Hash {
	if len(f.digest) == 2*sha256.Size {
		return sha256.New()
	}
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", f.size)
	return h
}

// describe asks about a file. The error is [fs.ErrNotExist] if there is none.
func (h hub) describe(ctx context.Context, revision, name string) (remoteFile, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errStalled)
	defer cancel()
	resp, err := h.request(ctx, http.MethodHead, revision, name, 0)
	if err != nil {
		return remoteFile{}, err
	}
	defer resp.Body.Close()

	header := resp.Header
	tag := cmp.Or(header.Get("X-Linked-Etag"), header.Get("Etag"))
	f := remoteFile{
		name:     name,
		revision: cmp.Or(header.Get("X-Repo-Commit"), revision),
		digest:   strings.ToLower(strings.Trim(strings.TrimPrefix(tag, "W/"), `"`)),
	}
	if digest, err := hex.DecodeString(f.digest); err != nil || len(digest) != sha1.Size && len(digest) != sha256.Size {
		return remoteFile{}, fmt.Errorf("the hub gave no hash to check %s against", name)
	}
	f.size, err = strconv.ParseInt(cmp.Or(header.Get("X-Linked-Size"), header.Get("Content-Length")), 10, 64)
	if err != nil || f.size < 0 {
		return remoteFile{}, fmt.Errorf("the hub gave no size for %s", name)
	}
	return f, nil
}

// request asks for a file from an offset on, and turns a refusal into an error.
func (h hub) request(ctx context.Context, method, revision, name string, offset int64) (*http.Response, error) {
	address := strings.Join([]string{h.endpoint, h.repo, "resolve", url.PathEscape(revision), name}, "/")
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "identity") // sizes and offsets are of the file itself
	if h.token != "" {
		req.Header.Set("Authorization", "Bearer "+h.token)
	}
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := (&http.Client{CheckRedirect: checkRedirect}).Do(req)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusNotFound:
		return nil, fmt.Errorf("%s: %w on the hub", name, fs.ErrNotExist)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("the hub answered %s; check the model's name, and set %s if it is private", resp.Status, tokenSetting.Name)
	}
	return nil, fmt.Errorf("%s: the hub answered %s", name, resp.Status)
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	// net/http would pass the token on to a subdomain, or to another port.
	if origin := via[0].URL; req.URL.Scheme != origin.Scheme || req.URL.Host != origin.Host {
		req.Header.Del("Authorization")
	}
	// A large file's hash comes with the redirect; the store behind it has its own tags.
	if header := req.Response.Header; req.Method == http.MethodHead && header.Get("X-Linked-Etag") != "" && header.Get("X-Linked-Size") != "" {
		return http.ErrUseLastResponse
	}
	return nil
}
