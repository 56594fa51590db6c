// Package home finds a bot's folder, and reads its settings.
package home

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/base/userfile"
)

// A Home is the folder in which one bot keeps everything.
type Home struct {
	Bot     string
	Dir     string
	Secrets *Secrets

	loading sync.Mutex // so that an older .env never replaces a newer one
	mu      sync.RWMutex
	file    map[string]string // from .env; replaced, and never changed
}

func isBotName(name string) bool {
	stray := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("._-", r)
	}
	return name != "" && name[0] != '.' && name[0] != '-' && !strings.ContainsFunc(name, stray)
}

// Open reads the settings of a bot's home, and makes the folder if it is new.
// An empty bot means $STEWARD_BOT, or else "default".
func Open(bot string) (*Home, error) { return open(bot, makePrivate) }

// Peek is [Open] for a command that must change nothing. The folder may not exist.
func Peek(bot string) (*Home, error) { return open(bot, func(string) error { return nil }) }

func open(bot string, prepare func(dir string) error) (*Home, error) {
	h := &Home{Bot: cmp.Or(bot, os.Getenv("STEWARD_BOT"), "default"), Secrets: new(Secrets)}
	if !isBotName(h.Bot) {
		return nil, &SettingError{Name: "the bot's name", Value: h.Bot, Want: "letters, digits, dots, dashes and underscores"}
	}
	dir := cmp.Or(os.Getenv("STEWARD_HOME"), filepath.Join(homes(), h.Bot))
	var err error
	if h.Dir, err = userfile.Abs(dir); err == nil {
		err = prepare(h.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the bot's home: %w; set STEWARD_HOME to a folder of your own", err)
	}
	h.noticeTokens()
	return h, h.load()
}

func homes() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "steward")
}

// Private lists what no tool may touch: this home, the other bots' homes, and
// this one's settings files, which may be links to somewhere else.
func (h *Home) Private() []string {
	paths := []string{h.Dir}
	if others, err := userfile.Abs(homes()); err == nil { // there are none without a user's folder
		paths = append(paths, others)
	}
	entries, _ := os.ReadDir(h.Dir) // if it cannot be read, nothing in it was
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 && filepath.Ext(entry.Name()) != "" {
			paths = append(paths, h.Path(entry.Name()))
		}
	}
	return paths
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	if err := os.Chmod(dir, info.Mode()&^0o077); err != nil && !os.IsPermission(err) {
		return err // a container's volume may belong to another user, which is no fault
	}
	return nil
}

// Path returns the path of a file in the home.
func (h *Home) Path(name ...string) string {
	return filepath.Join(append([]string{h.Dir}, name...)...)
}

// EditLock is the file in the home that [Home.Edit] locks.
const EditLock = ".edit.lock"

// Edit replaces the text of a file in the home with what change makes of it.
// Edits take turns, also across processes, so none is lost.
func (h *Home) Edit(ctx context.Context, name string, change func(text string) (string, error)) error {
	lock := flock.New(h.Path(EditLock))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", h.Path(name), err)
	}
	defer lock.Close()
	text, err := userfile.Read(h.Path(name))
	if err != nil {
		return err
	}
	if text, err = change(text); err != nil {
		return err
	}
	return userfile.Write(h.Path(name), []byte(text))
}
