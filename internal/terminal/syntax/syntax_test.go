package syntax

import (
	"fmt"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestTokens(t *testing.T) {
	for _, c := range []struct{ language, source, want string }{
		{"Go", `func f(n int) { return "a\"b" } // if`, `keyword‹func› name‹f›(n type‹int›) { keyword‹return› string‹"a\"b"› } comment‹// if›`},
		{"go", "x := `a\nif` + 1.5", "x := string‹`a\n›string‹if`› + constant‹1.5›"},
		{"py", "'unclosed\nif x2.is", "string‹'unclosed\n›keyword‹if› x2.is"},
		{"rust", `&'a str = 'b'`, `&'a type‹str› = string‹'b'›`},
		{"sh", `echo $HOME a#b --set # c`, `keyword‹echo› name‹$HOME› a#b --set comment‹# c›`},
		{"json", `{"a": "b", "c": null}`, `{name‹"a"›: string‹"b"›, name‹"c"›: constant‹null›}`},
		{"yaml", `the-url: http://it's`, `name‹the-url›: http://it's`},
		{"sql", `Select 'x' -- y`, `keyword‹Select› string‹'x'› comment‹-- y›`},
		{"html", `<a href="b">c</a>`, `<name‹a› href=string‹"b"›>c</name‹a›>`},
		{"diff", "-a\n+b\n c", "removed‹-a\n›added‹+b\n› c"},
		{"", `if "x"`, `if "x"`},
	} {
		var got strings.Builder
		for _, token := range Tokens(c.language, c.source) {
			if token.Kind == Plain {
				got.WriteString(token.Text)
			} else {
				fmt.Fprintf(&got, "%s‹%s›", token.Kind, token.Text)
			}
		}
		testkit.Equal(t, got.String(), c.want)
	}
}

func FuzzTokensAreTheSource(f *testing.F) {
	for _, seed := range []string{"a /* b\n\n*/ 'c\\", "'", "$", "\"\"\"\\\n\xff٣", "<!--"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, g := range languages {
			var joined strings.Builder
			for _, token := range Tokens(strings.Fields(g.names)[0], source) {
				joined.WriteString(token.Text)
			}
			testkit.Equal(t, joined.String(), source)
		}
	})
}
