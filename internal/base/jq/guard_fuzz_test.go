package jq

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/itchyny/gojq"

	"github.com/steward/steward/internal/base/testkit"
)

func FuzzGuardsChangeNoResult(f *testing.F) {
	for _, seed := range []string{
		`.a[0] * 2, .b * 3, {x: 1} * {y: 2}`, `.a[] *= 2 | .a[3] = 1 | .c //= 4`, `.a |= map(. + 1) | .b += "x" | del(.a[1:])`,
		`def f: (1, 2) * (3, 4); [f] | tojson`, `setpath(["a", 2]; 1) | "\(.a)" | @base64`, "\n é(",
	} {
		f.Add(seed)
	}
	input := []byte(`{"a": [1, 2.5], "b": "x", "c": null}`)
	f.Fuzz(func(t *testing.T, program string) {
		guarded, err := Compile(program)
		if err != nil || strings.Contains(program, "now") || strings.Contains(program, "builtins") {
			return
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Second) // a program may loop
		defer cancel()
		got, err := guarded.Run(brief, input, Options{})
		if err != nil {
			return
		}
		code, err := gojq.Compile(testkit.Must(gojq.Parse(program)))
		if err != nil {
			return // it calls a guard by name
		}
		want, err := (&Query{code, guarded.limits}).Run(t.Context(), input, Options{})
		testkit.Check(t, err)
		testkit.Equal(t, Text(got, false), Text(want, false))
	})
}
