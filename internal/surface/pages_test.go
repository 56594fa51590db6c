package surface_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
)

const repository = "../.."

// A page is one Markdown file of the manual.
type page struct {
	path, source          string
	links, anchors, spans []string
	examples              []example
}

// An example is a fenced block. A second word after its language names the
// file of a bot's home that it shows, as in "yaml models.yaml".
type example struct{ where, language, file, text string }

func pages(t *testing.T) (all []page) {
	t.Helper()
	for _, path := range append(testkit.Must(filepath.Glob(repository+"/docs/*.md")), repository+"/README.md") {
		all = append(all, readPage(t, path))
	}
	return all
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	p := page{path: path, source: testkit.ReadFile(t, path)}
	source := []byte(p.source)
	for _, image := range regexp.MustCompile(`<img src="(.+?)"`).FindAllStringSubmatch(p.source, -1) {
		p.links = append(p.links, image[1])
	}
	testkit.Check(t, ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, anchor(string(n.Lines().Value(source))))
		case *ast.CodeSpan:
			if span, ok := n.FirstChild().(*ast.Text); ok {
				p.spans = append(p.spans, string(span.Value(source)))
			}
		case *ast.FencedCodeBlock:
			if n.Info != nil {
				language, file, _ := strings.Cut(string(n.Info.Value(source)), " ")
				line := 1 + bytes.Count(source[:n.Info.Segment.Start], []byte("\n"))
				p.examples = append(p.examples, example{fmt.Sprint(p.name(), ":", line), language, file, string(n.Lines().Value(source))})
			}
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func (p page) name() string { return filepath.Base(p.path) }

// examplesIn returns the manual's examples in some languages.
func examplesIn(t *testing.T, languages ...string) (found []example) {
	t.Helper()
	for _, p := range pages(t) {
		for _, e := range p.examples {
			if slices.Contains(languages, e.language) {
				found = append(found, e)
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("the manual has no examples in %v", languages)
	}
	return found
}

// anchor returns the name that GitHub gives a heading.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ', r == '-':
			return '-'
		case r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	all := append(pages(t), readPage(t, repository+"/CONTRIBUTING.md"))
	anchors := map[string][]string{}
	for _, p := range all {
		anchors[p.path] = p.anchors
	}
	for _, p := range all {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, fragment, _ := strings.Cut(link, "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %s: no such file", p.name(), link)
			} else if fragment != "" && !slices.Contains(anchors[target], fragment) {
				t.Errorf("%s: %s: no such heading", p.name(), link)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	links := readPage(t, repository+"/README.md").links
	for _, p := range pages(t) {
		if p.name() != "README.md" && !slices.Contains(links, "docs/"+p.name()) {
			t.Errorf("README.md has no link to docs/%s", p.name())
		}
	}
}

func TestEveryVariableThatIsNamedExists(t *testing.T) {
	known := []string{"STEWARD_BOT", "STEWARD_HOME", "STEWARD_INSTANCES_DIR"} // they say where homes are, so no home sets them
	for _, setting := range assistant.Settings() {
		known = append(known, setting.Name)
	}
	variable := regexp.MustCompile(`\bSTEWARD_[A-Z0-9_]*[A-Z0-9]\b`)
	for _, p := range pages(t) {
		for _, name := range variable.FindAllString(p.source, -1) {
			if !slices.Contains(known, name) {
				t.Errorf("%s: %s is not a setting", p.name(), name)
			}
		}
	}
}

// Prose leaves arguments out, so only the command and its flags are checked.
func TestEveryCommandThatIsNamedExists(t *testing.T) {
	root := cli.Tree()
	mention, flag := regexp.MustCompile(`^steward((?: [a-z][a-z0-9-]*)+)`), regexp.MustCompile(` --([a-z-]+)`)
	for _, p := range pages(t) {
		for _, span := range p.spans {
			words := mention.FindStringSubmatch(span)
			if words == nil {
				continue
			}
			cmd, rest, err := root.Find(strings.Fields(words[1]))
			if err == nil && cmd.HasSubCommands() && len(rest) > 0 {
				err = cmd.ValidateArgs(rest)
			}
			if err != nil {
				t.Errorf("%s: %s: %v", p.name(), span, err)
				continue
			}
			if len(rest) > 0 { // what follows may be a request's own text
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, name := range flag.FindAllStringSubmatch(span, -1) {
				if cmd.Flag(name[1]) == nil {
					t.Errorf("%s: %s: unknown flag --%s", p.name(), span, name[1])
				}
			}
		}
	}
}
