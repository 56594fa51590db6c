// Package embedding turns text into vectors, inside the process and without cgo.
//
// [Locate] finds the model that the settings name, [Source.Download] fetches it
// if need be, and [Source.Open] maps it into memory for [Model.Embed]. To search
// many vectors, keep them as [Quantize] returns them and scan with [Scores].
//
// It runs BERT encoders in the layout of sentence-transformers, and stores no
// vectors itself.
package embedding

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

const none = "none"

var (
	modelSetting = home.Setting[string]{
		Name: "STEWARD_EMBEDDING_MODEL", Default: "sentence-transformers/all-MiniLM-L6-v2", Kind: home.Text,
		Help: "The model that recalls by meaning: a Hugging Face name, a folder, or none",
	}
	threadsSetting = home.Setting[int]{
		Name: "STEWARD_EMBEDDING_THREADS", Default: "0", Kind: home.Count,
		Help: "How many texts are embedded at once; 0 for one on each core",
	}
	endpointSetting = home.Setting[string]{
		Name: "HF_ENDPOINT", Default: "https://huggingface.co", Kind: home.Text,
		Help: "The hub from which the embedding model is downloaded",
	}
	tokenSetting = home.Setting[string]{
		Name: "HF_TOKEN", Kind: home.Text,
		Help: "The hub's access token, for a private embedding model",
	}
)

// Settings lists this package's settings.
func Settings() []home.Info {
	return []home.Info{modelSetting.Info(), threadsSetting.Info(), endpointSetting.Info(), tokenSetting.Info()}
}

// A Source says where a model is, or will be once it is downloaded.
type Source struct {
	Name string // as the setting has it
	Dir  string // the model's folder; empty if the source is off

	hub     hub // zero for a folder of the user's
	threads int
}

// Locate returns the source that the settings name. It does not use the network.
func Locate(h *home.Home) (Source, error) {
	r := home.Reader{Home: h}
	s := Source{Name: modelSetting.From(&r), threads: threadsSetting.From(&r)}
	remote := hub{endpoint: strings.TrimRight(endpointSetting.From(&r), "/"), token: tokenSetting.From(&r)}
	if r.Err != nil {
		return Source{}, r.Err
	}
	if strings.EqualFold(s.Name, none) {
		return Source{Name: none}, nil
	}

	// A name is never taken for a relative path: the folder that Steward happens
	// to start in must not be able to supply the model.
	if !isHubName(s.Name) {
		dir, err := userfile.Abs(s.Name)
		if !filepath.IsAbs(s.Name) && !strings.HasPrefix(s.Name, "~") {
			dir = h.Path(s.Name)
		}
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
			return Source{}, &home.SettingError{Name: modelSetting.Name, Value: s.Name, Want: "a Hugging Face name, a folder that exists, or none"}
		}
		s.Dir = dir
		return s, nil
	}

	cache, err := cacheDir()
	if err != nil {
		return Source{}, fmt.Errorf("no place for the embedding model: %w; set XDG_CACHE_HOME", err)
	}
	remote.repo = s.Name
	if !strings.Contains(s.Name, "/") {
		remote.repo = "sentence-transformers/" + s.Name // as that library reads a bare name
	}
	s.hub = remote
	s.Dir = filepath.Join(cache, "steward", "models", strings.ReplaceAll(remote.repo, "/", "--"))
	return s, nil
}

func isHubName(name string) bool {
	parts := strings.Split(name, "/")
	for _, part := range parts {
		if part == "" || part[0] == '.' || strings.Contains(part, "--") || strings.ContainsFunc(part, notInHubName) {
			return false
		}
	}
	return len(parts) <= 2
}

func notInHubName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.", r)
}

// cacheDir is [os.UserCacheDir], but heeds XDG_CACHE_HOME on macOS too.
func cacheDir() (string, error) {
	if dir := os.Getenv("XDG_CACHE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	return os.UserCacheDir()
}

var errOff = errors.New("embeddings are off; set STEWARD_EMBEDDING_MODEL to turn them on")

// Off reports whether the user wants no embeddings.
func (s Source) Off() bool { return s.Dir == "" }

// Ready reports whether the model is on this machine.
func (s Source) Ready() bool {
	if s.Off() {
		return false
	}
	_, err := os.Stat(filepath.Join(s.Dir, weightsFile))
	return err == nil
}
