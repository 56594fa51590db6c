package tui

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/terminal"
)

const (
	historyFile  = "history.jsonl"
	mostEntries  = 1000
	longestEntry = 16 << 10
)

// A history is what the user has sent, oldest first.
type history struct {
	home    *home.Home
	entries []string
	back    int    // how many entries back the editor is
	draft   string // what it held before it went back
}

func loadHistory(h *home.Home) (*history, error) {
	text, err := userfile.Read(h.Path(historyFile))
	if err != nil {
		return nil, fmt.Errorf("reading the chat's history: %w", err)
	}
	return &history{home: h, entries: parseHistory(text)}, nil
}

// parseHistory skips a line that an edit has broken, which is no reason to refuse to chat.
func parseHistory(text string) (entries []string) {
	for line := range strings.Lines(text) {
		var entry string
		if json.Unmarshal([]byte(line), &entry) == nil && entry != "" {
			entries = append(entries, terminal.Safe(entry))
		}
	}
	return entries
}

func withEntry(entries []string, entry string) []string {
	entries = append(slices.DeleteFunc(entries, func(old string) bool { return old == entry }), entry)
	return entries[max(0, len(entries)-mostEntries):]
}

// add takes what was sent, and says whether to save it too. As in a shell, a
// leading space keeps it out of the file.
func (h *history) add(entry string) (save bool) {
	h.entries, h.back = withEntry(h.entries, entry), 0
	return len(entry) <= longestEntry && !strings.HasPrefix(entry, " ")
}

// save adds an entry to the file, which other chats add to as well. It masks
// the older entries again, since one may hold what is only now known as a secret.
func (h *history) save(ctx context.Context, entry string) error {
	return h.home.Edit(ctx, historyFile, func(text string) (string, error) {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		for _, entry := range withEntry(parseHistory(text), withoutSecrets(entry)) {
			if err := encoder.Encode(h.home.Secrets.Mask(entry)); err != nil {
				return "", err
			}
		}
		return out.String(), nil
	})
}

// withoutSecrets masks those that the home cannot know yet, as in "/config set
// OPENAI_API_KEY sk-…", "TOKEN=…" or a URL with a password.
func withoutSecrets(text string) string {
	var found home.Secrets
	var previous string
	for word := range strings.FieldsSeq(text) {
		word = strings.Trim(word, `"'`)
		name, value, assigns := strings.Cut(word, "=")
		if !assigns || strings.Contains(name, "://") {
			name, value = previous, word
		}
		found.Notice(name, strings.Trim(value, `"'`))
		if previous = ""; word == strings.ToUpper(word) || strings.HasPrefix(word, "--") { // so, not prose
			previous = word
		}
	}
	return found.Mask(text)
}

// step moves the editor to an older entry, or to a newer one if by is negative.
func (h *history) step(by int, e *editor) {
	to := h.back + by
	if to < 0 || to > len(h.entries) {
		return
	}
	if h.back == 0 {
		h.draft = e.text
	}
	if h.back = to; to == 0 {
		e.set(h.draft)
	} else {
		e.set(h.entries[len(h.entries)-to])
	}
}

// matching returns the entries that hold query in any letter case, newest first.
func (h *history) matching(query string) (found []string) {
	query = strings.ToLower(query)
	for _, entry := range slices.Backward(h.entries) {
		if strings.Contains(strings.ToLower(entry), query) {
			found = append(found, entry)
		}
	}
	return found
}

// A search is a look through the history.
type search struct {
	query    editor
	found    []string
	selected int
}
