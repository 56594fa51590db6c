package markdown

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/parser"

	"github.com/steward/steward/internal/base/testkit"
)

var (
	limited = goldmark.New(goldmark.WithParser(NewParser(parser.DefaultBlockParsers(), parser.DefaultInlineParsers())))
	usual   = goldmark.New()
)

func html(t *testing.T, engine goldmark.Markdown, source string) string {
	var out strings.Builder
	testkit.Check(t, engine.Convert([]byte(source), &out))
	return out.String()
}

func TestWhatLiesBeyondALimitIsText(t *testing.T) {
	for _, c := range []struct {
		unit, element string
		limit         int
	}{{"> ", "<blockquote>", 64}, {"+ ", "<ul>", 32}, {"*a* ", "<em>", 500}, {"[a](b) ", "<a ", 500}} {
		paragraph := strings.Repeat(c.unit, c.limit+1) + "end"
		page := html(t, limited, paragraph+"\n\n---\n\n"+paragraph)
		testkit.Equal(t, strings.Count(page, c.element), 2*c.limit)
		testkit.Equal(t, strings.Count(page, strings.ReplaceAll(c.unit, ">", "&gt;")+"end"), 2)
	}
}

func TestTooManyDefinitionsAreText(t *testing.T) {
	testkit.Equal(t, html(t, limited, strings.Repeat("[a]: b\n", 1000)), "")
	testkit.Equal(t, strings.Count(html(t, limited, strings.Repeat("[a]: b\n", 1001)), "[a]: b"), 1001)
}

func FuzzLimitsChangeOnlyWhatPassesThem(f *testing.F) {
	f.Add("# a\n> 1. [b](c) *d*\n>    - `e` <f>\n\ng\n===\n[h]: i\n", uint8(0))
	f.Add("- a\n- b\n\n    c\n-\n```", uint8(63))
	f.Fuzz(func(t *testing.T, source string, quotes uint8) {
		indent := strings.Repeat("> ", int(quotes))
		page := html(t, limited, indent+strings.ReplaceAll(source, "\n", "\n"+indent))
		if quotes == 0 && len(source) < maxDepth {
			testkit.Equal(t, page, html(t, usual, source))
		}
	})
}
