package web

import (
	"flag"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
)

// Properties get the same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func rendererOnly() *Server {
	return &Server{assistant: &assistant.Assistant{Home: &home.Home{Secrets: new(home.Secrets)}}}
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"<b>hi</b> <!-- there -->":                   "&lt;b&gt;hi&lt;/b&gt; &lt;!-- there --&gt;",
		"[x](javascript:alert(1))":                   `<span title="javascript:alert(1)">x</span>`,
		"[x](/signout)":                              `<span title="/signout">x</span>`,
		"![cat](https://a.example/c.png)":            `rel="noopener noreferrer">Image: cat</a>`,
		"write to a@b.example":                       `href="mailto:a@b.example"`,
		"```go\nreturn \"<\"\n```":                   `<span class="t-keyword">return</span> <span class="t-string">&#34;&lt;&#34;</span>`,
		"| a |\n|--:|\n| 1 |":                        `<td align="right">1</td>`,
		"a\u202Eb":                                   "a\uFFFDb",
		"a&#x202E;b":                                 "a\uFFFDb",
		"[![a](http://a.example)](http://b.example)": `<span title="http://a.example">Image: a</span></a>`,
	} {
		testkit.Contains(t, string(rendererOnly().markdown(source)), want)
	}
}

func TestASecretWithEscapedUnderscoresIsMasked(t *testing.T) {
	s := rendererOnly()
	s.assistant.Home.Secrets.Add("hush_hush_0451")
	testkit.Equal(t, string(s.markdown(`hush\_hush\_0451`)), "<p>[secret]</p>\n")
}

// harmful returns the first element of a page that is more than harmless, or "".
func harmful(page string) string {
	const allowed = " p em strong del code pre span a ul ol li blockquote h1 h2 h3 h4 h5 h6 hr br table thead tbody tr th td input " +
		"href title target rel class align start type checked disabled "
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type != html.TextToken && !strings.Contains(allowed, " "+token.Data+" ") {
			return token.String()
		}
		for _, a := range token.Attr {
			value := strings.ToLower(a.Val)
			if !strings.Contains(allowed, " "+a.Key+" ") || a.Key == "href" && !strings.HasPrefix(value, "http") && !strings.HasPrefix(value, "mailto:") {
				return token.String()
			}
		}
	}
	return ""
}

func TestMarkdownMakesOnlyHarmlessElements(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"<script>", "<img src=x>", "<", ">", "[", "]", "(", ")", "![", "](", `"`, "'", "`", "```", "\n", "\n\n", " ", "*", "|", "-|-", "# ", "> ", "- [ ] ", "]: ",
		"javascript:", "java&#115;cript:", "data:", "//", "http://a.example", "www.a.example", "a@b.example", "onclick=", "\\", "x",
	})
	rapid.Check(t, func(t *rapid.T) {
		out := string(rendererOnly().markdown(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")))
		if element := harmful(out); element != "" {
			t.Fatalf("%s in %s", element, out)
		}
	})
}

func FuzzMarkdownMakesOnlyHarmlessElements(f *testing.F) {
	f.Add("# *a* <b>\n[![c](http://a.example \"d\")](javascript:e) <f@a.example> www.a.example\n\n[g]: //h\n")
	f.Add("> 3. [x] ~~a~~ `b`\n\n| a |\n|--:|\n| &#34; |\n\n```go\nreturn \"<\"\n```")
	s := rendererOnly()
	f.Fuzz(func(t *testing.T, source string) { testkit.Equal(t, harmful(string(s.markdown(source))), "") })
}

func TestACommandIsNotColouredAsADiff(t *testing.T) {
	body := rendererOnly().questionBody(access.Question{Text: "Run:\nrm \\\n-rf <dir>"})
	testkit.Equal(t, string(body.Detail), "<span class=\"line\">rm \\\n</span><span class=\"line\">-rf &lt;dir&gt;</span>")
}
