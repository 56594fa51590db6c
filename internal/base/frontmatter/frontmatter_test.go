package frontmatter_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/frontmatter"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
)

func TestSpacingAndQuotingChangeNothing(t *testing.T) {
	for _, text := range []string{
		"---\ntools: Read, Bash(git log)\n---\nBody",
		"\n\n--- \ntools :   [Read, 'Bash(git log)']  \n\n---\t\n\nBody\n\n",
		"---\ntools:\n    - Read\n    - Bash(git log)\n---\nBody",
		"---\ntools: >\n  Read\n  Bash(git log)\n---\nBody",
	} {
		d := testkit.Must(frontmatter.Parse("f", text))
		testkit.Equal(t, d.Fields[0].Key, "tools")
		testkit.Equal(t, d.Fields[0].List(), []string{"Read", "Bash(git log)"})
		testkit.Equal(t, d.Body, "Body")
	}
}

func TestAFaultHasItsLineAndCause(t *testing.T) {
	for front, want := range map[string]string{
		"tools: a\nTools: b":             `f:3: the key "Tools" is there twice`,
		"name: a\n...\ntools: b":         "f:4: the front matter is not YAML: a second document",
		"name: a\ntools:\u00A0b":         "no-break",
		strings.Repeat("[", 10_000):      "too many parts",
		"a: " + strings.Repeat("b", 1e5): "larger than 32 KB",
	} {
		_, err := frontmatter.Parse("f", "---\n"+front+"\n---\n")
		testkit.Fails(t, err, want)
	}
}

func FuzzFrontMatterLeavesTheBodyOrHasALine(f *testing.F) {
	for _, seed := range []string{"description: a: b\ntools: [Read, Bash(x)]", "? a\n: &b !!str c\nname: *b", "a: |\n  b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, front string) {
		d, err := frontmatter.Parse("f", "---\n"+front+"\n---\nBody")
		if err != nil {
			if !errors.As(err, new(*userfile.Error)) {
				t.Fatalf("got %v", err)
			}
			return
		}
		if !strings.HasSuffix(d.Body, "Body") {
			t.Errorf("the body is %q", d.Body)
		}
		for _, field := range d.Fields {
			if len(field.List()) > 0 && field.Text() == "" {
				t.Errorf("%s has words but no text", field.Key)
			}
		}
	})
}
