package chart

import (
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// read parses a document strictly, and returns its text and the names of its elements and attributes.
func read(t *testing.T, document string) (text string, names map[string]bool) {
	t.Helper()
	names = map[string]bool{}
	for d := xml.NewDecoder(strings.NewReader(document)); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return text, names
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, document)
		}
		switch token := token.(type) {
		case xml.CharData:
			text += string(token)
		case xml.StartElement:
			names[token.Name.Local] = true
			for _, a := range token.Attr {
				names[a.Name.Local] = true
			}
		}
	}
}

func TestSVGIsWellFormedAndNeedsNoInlineStyle(t *testing.T) {
	for seed := range uint64(30) {
		_, names := read(t, SVG(parse(t, randomBody(rand.New(rand.NewPCG(seed, 2)), 3)), map[int]State{2: Running}))
		for _, name := range []string{"style", "script", "href", "id"} {
			if names[name] {
				t.Errorf("seed %d: the SVG has %s", seed, name)
			}
		}
	}
}

func TestScriptTextIsEscaped(t *testing.T) {
	const markup = `</title><script>"x"&amp;%s</script>`
	s := parse(t, "@task "+markup+"\nGoal: "+markup+"\nContext: "+markup+"\n@end\n@if a == '"+markup+"'\n@fail "+markup+"\n@end")
	s.File = `"><script>` + "\x01\xff\u202e"
	for _, document := range []string{SVG(s, nil), Page(s)} {
		text, names := read(t, document)
		if names["script"] || names["href"] || names["src"] || !strings.Contains(text, "Context: "+markup) || strings.Contains(document, "\u202e") {
			t.Errorf("markup was not kept as text:\n%s", document)
		}
	}
	got := Mermaid(parse(t, "@notify \"]|<b>`%%$$ a_b _c_"))
	if want := `n1>"notify<br>#34;#93;#124;#60;b#62;#96;#37;#37;#36;#36; a_b #95;c#95;"]`; !strings.Contains(got, want) {
		t.Errorf("no %s in\n%s", want, got)
	}
}

func TestPageNamesTheInputs(t *testing.T) {
	got := Page(parse(t, "@set a = 1\n@notify ${a} ${date} ${who}"))
	if want := "<p>Inputs: <code>who</code></p>"; !strings.Contains(got, want) {
		t.Errorf("no %s in\n%s", want, got)
	}
}

func TestProgressMarksStepsByLine(t *testing.T) {
	got := SVG(parse(t, strings.Repeat("@wait 1s\n", 5)), map[int]State{0: Done, 2: Done, 3: Failed, 4: Waiting, 5: Running})
	for _, want := range []string{`done" data-line="2"`, `failed" data-line="3"`, `waiting" data-line="4"`, `running" data-line="5"`, `wait" data-line="6"`, `"step start"`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
}

func TestMermaidEdges(t *testing.T) {
	const task = "@task t\nGoal: go\nExpose: a, b\n@end\n"
	for _, c := range []struct{ name, body, want string }{
		{"empty", "", `n0 --> n1`},
		{"only what is read", task + "@notify ${b}", `n0 --> n1; n1 -->|"b"| n2; n2 --> n3`},
		{"overwritten", task + "@set a = 1\n@return a", `n0 --> n1; n1 --> n2; n2 -->|"a"| n3; n3 -.-> n4`},
		{"if", "@if x\n@wait 1s\n@else\n@wait 2s\n@end", `n0 -->|"x"| n1; n1 -->|"yes"| n2; n1 -->|"no"| n3; n2 --> n4; n3 --> n4`},
		{"empty if", "@if 1\n@end", `n0 --> n1; n1 -->|"yes"| n2; n1 -->|"no"| n2`},
		{
			"collect", "@loop xs as x collect=r(b)\n" + task + "@notify ${x}\n@end\n@return r",
			`n0 -->|"xs"| n1; n1 -->|"each: x"| n2; n1 -->|"done: r"| n4; n2 -->|"b"| n3; n3 --> n1; n4 -.-> n5`,
		},
		{
			"parallel drops variables", "@loop xs as x parallel=2\n" + task + "@end\n@return a",
			`n0 -->|"xs"| n1; n1 -->|"each"| n2; n1 -->|"done"| n3; n2 --> n1; n3 -.-> n4`,
		},
		{"while reads the last pass", "@while a\n" + task + "@end", `n0 --> n1; n1 -->|"yes"| n2; n1 -->|"no"| n3; n2 -->|"a"| n1`},
		{
			"innermost loop", "@while 1\n@while 2\n@break out\n@end\n@continue on\n@end",
			`n0 --> n1; n1 -->|"yes"| n2; n1 -->|"no"| n5; n2 -->|"yes"| n3; n2 -->|"no"| n4; n3 -.-> n4; n4 -.-> n1`,
		},
		{"goal", "@goal g\nSuccess: fine\n@end\n@return _goal_success_met", `n0 --> n1; n1 --> n2; n2 -->|"#95;goal_success_met"| n3; n3 -.-> n4`},
		{"fail", "@fail no\n@wait 1s", `n0 --> n1; n1 -.-> n4; n2 --> n3`},
		{"stray break", "@break no", `n0 --> n1; n1 -.-> n3`},
	} {
		t.Run(c.name, func(t *testing.T) {
			edges := slices.DeleteFunc(strings.Split(Mermaid(parse(t, c.body)), "\n  "), func(line string) bool {
				return !strings.Contains(line, "->")
			})
			if diff := cmp.Diff(c.want, strings.TrimSpace(strings.Join(edges, "; "))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"":                     nil,
		"one two three":        {"one two", "three"},
		"abcdefghijklmnopqrst": {"abcdefghi", "jklmnopq…"},
		"日本語の文章です":             {"日本語の文", "章です"},
	} {
		if got := wrap(text, code, 72, 2); !slices.Equal(got, want) {
			t.Errorf("wrap(%q) = %q, want %q", text, got, want)
		}
	}
}
