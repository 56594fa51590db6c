package pdf

import (
	"reflect"
	"testing"
)

// Whole files are tested through package document.

func TestValues(t *testing.T) {
	for source, want := range map[string]any{
		"% a comment\r-.5":     -0.5,
		"1.2.3":                keyword("1.2.3"),
		"/A#20B/C":             name("A B"),
		`(a(b)\)\n\0531)`:      "a(b))\n+1",
		"(unclosed":            "unclosed",
		"<4 1 4>":              "A@",
		"[1 7 0 R/N]":          array{1.0, ref(7), name("N")},
		"<</A<</B 1>>/Odd>> 2": dict{"A": dict{"B": 1.0}},
	} {
		p := parser{&File{ctx: t.Context()}, []byte(source)}
		if got := p.value(0); !reflect.DeepEqual(got, want) || p.f.err != nil {
			t.Errorf("%q: got %#v, %v; want %#v", source, got, p.f.err, want)
		}
	}
}
