package plugin

import (
	"strings"
	"testing"
)

func FuzzARemoteIsNeverAnOptionOfGit(f *testing.F) {
	for _, seed := range []string{"owner/repo", "owner/repo/dir@v1", "https://example.com/a.git#main", "git@example.com:a/b.git", "--upload-pack=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parseRemote(text); err == nil && strings.HasPrefix(s.String(), "-") {
			t.Errorf("%q is taken as %q", text, s)
		}
	})
}
