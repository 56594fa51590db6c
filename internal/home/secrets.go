package home

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward/internal/base/lazy"
)

// Masked stands where a secret was.
const Masked = "[secret]"

// minSecret keeps values such as "true" and "none" from being masked
// wherever they occur.
const minSecret = 8

// Secrets are the values that must not be shown, logged or sent to a model.
type Secrets struct {
	mu     sync.RWMutex
	values []string // longest first, so that one inside another leaves no rest
}

// IsSecret says whether a variable, header or parameter of that name holds a secret.
func IsSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	if len(words) == 0 || slices.Contains([]string{"FILE", "PATH", "DIR", "URL", "NAME"}, words[len(words)-1]) {
		return false
	}
	if words[0] == "OTEL" && words[len(words)-1] == "HEADERS" {
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"PASS", "PAT", "AUTHORIZATION", "COOKIE"}, word) ||
			slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"},
				func(suffix string) bool { return strings.HasSuffix(word, suffix) })
	})
}

// Notice adds a variable's value if its name says that it is secret, and the
// password and keys in it if it is a URL.
func (s *Secrets) Notice(name, value string) {
	if IsSecret(name) {
		s.Add(value)
		s.Add(strings.TrimPrefix(value, "Bearer "))
	}
	if !strings.Contains(value, "://") {
		return
	}
	if u, err := url.Parse(value); err == nil {
		password, _ := u.User.Password()
		s.Add(password)
		for name, values := range u.Query() {
			if IsSecret(name) {
				s.Add(values[0])
			}
		}
	}
}

// Add adds a secret, also as it would be written in JSON and in a URL.
func (s *Secrets) Add(value string) {
	if value = strings.TrimSpace(value); len(value) < minSecret {
		return
	}
	quoted, _ := json.Marshal(value) // a string always encodes
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)} {
		if !slices.Contains(s.values, form) {
			s.values = append(s.values, form)
		}
	}
	slices.SortStableFunc(s.values, func(a, b string) int { return len(b) - len(a) })
}

// cutMark matches what tools put where they have left something out.
var cutMark = lazy.Regexp(`\s*(?:…|\[[^\]\n]*(?:[Cc]ut|left out|omitted|continue)[^\]\n]*\])\s*`)

// MaskCut is [Secrets.Mask] for text that may have been cut in the middle of a secret.
func (s *Secrets) MaskCut(text string) string {
	const shortest = 4 // less than this gives nothing away, and matches by chance
	if text = s.Mask(text); !strings.Contains(text, "[") && !strings.Contains(text, "…") {
		return text // which spares most results the slow search for marks
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	pieces, marks := cutMark().Split(text, -1), cutMark().FindAllString(text, -1)
	var out strings.Builder
	for i, piece := range pieces {
		for _, value := range s.values {
			for n := len(value) - 1; n >= shortest; n-- {
				if rest, ok := strings.CutSuffix(piece, value[:n]); ok && i < len(marks) {
					piece = rest + Masked
				}
				if rest, ok := strings.CutPrefix(piece, value[len(value)-n:]); ok && i > 0 {
					piece = Masked + rest
				}
			}
		}
		if out.WriteString(piece); i < len(marks) {
			out.WriteString(marks[i])
		}
	}
	return out.String()
}

// Mask returns text without the secrets.
func (s *Secrets) Mask(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, Masked)
	}
	return text
}

// MaskSoFar is [Secrets.Mask] for text that is still arriving. It holds back
// an end that may turn out to be a secret, to be put before what comes next.
func (s *Secrets) MaskSoFar(text string) (masked, held string) {
	cut := s.undecided(text)
	return s.Mask(text[:cut]), text[cut:]
}

// undecided returns where the end of text begins that more text could make a secret of.
func (s *Secrets) undecided(text string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	cut := len(text)
	for i := len(text) - 1; len(s.values) > 0 && i >= 0 && cut-i < len(s.values[0]); i-- {
		if slices.ContainsFunc(s.values, func(value string) bool { // it may begin here, and would reach past the cut
			return i+len(value) > cut && (strings.HasPrefix(value, text[i:]) || strings.HasPrefix(text[i:], value))
		}) {
			cut = i
		}
	}
	return cut
}
