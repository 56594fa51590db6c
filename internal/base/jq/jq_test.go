package jq_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/itchyny/gojq"

	"github.com/steward/steward/internal/base/jq"
	"github.com/steward/steward/internal/base/testkit"
)

func run(ctx context.Context, program, input string, o jq.Options) (string, error) {
	query, err := jq.Compile(program)
	if err != nil {
		return "", err
	}
	values, err := query.Run(ctx, []byte(input), o)
	return jq.Text(values, false), err
}

func TestResults(t *testing.T) {
	t.Setenv("SECRET", "x")
	for _, c := range []struct {
		program, input, want string
		slurp                bool
	}{
		{".a", "\uFEFF{\"a\":1}\r\n{\"a\":\"<b>\"}", "1\n\"<b>\"", false},
		{"add", "1 2 3", "6", true},
		{".", "", "[]", true},
		{".id, .id + 1", `{"id":12345678901234567890123}`, "12345678901234567890123\n12345678901234567890124", false},
		{"env, $ENV", "0", "{}\n{}", false},
		{"1, halt, 2", "0 0", "1", false},
	} {
		testkit.Equal(t, testkit.Must(run(t.Context(), c.program, c.input, jq.Options{Slurp: c.slurp})), c.want)
	}
}

func TestRawText(t *testing.T) {
	values := []json.RawMessage{[]byte(`"a\tb"`), []byte(`null`), []byte(`["c"]`)}
	testkit.Equal(t, jq.Text(values, true), "a\tb\nnull\n[\"c\"]")
}

func TestMistakes(t *testing.T) {
	for _, c := range [][3]string{
		{".a |\n  ]", "0", "line 2, column 3"},
		{" ", "0", "empty"},
		{"lenght", "0", "lenght/0"},
		{`import "a" as a; .`, "0", "cannot load module"},
		{".", "1\n\n{oops}\n", "line 3"},
		{".a", "[]", "expected an object"},
	} {
		_, err := run(t.Context(), c[0], c[1], jq.Options{})
		testkit.Fails(t, err, c[2])
	}
}

func TestGuardsChangeNoResult(t *testing.T) {
	const input = `{"a":[1,2,3,4],"b":{"c":2},"s":"xy"}`
	for _, program := range []string{
		`(1,2) * (3,4)`, `.s * 2`, `.b * {d:1}`, `.a[] *= (2,3)`, `.a[1:3] = ["x"]`, `.a[1:] |= map(.+1)`, `.a[-1] += 1`,
		`(.a[] | select(. > 2)) |= empty`, `.x.y[2] = .s`, `.n //= 5`, `(.. | numbers) -= 1`, `def f: 3; f * f`,
		`.a | join("-"), add, add(.[] * 2), @csv, @base64`, `[.a, [.a]] | flatten, flatten(1)`, `"\(.b) \(.b.c * 2)"`,
		`setpath(["q", 1]; 0)`, `def add: 7; add`, `.b as {c: $c} | $c * $c`, `with_entries(.value |= tojson)`,
		`reduce .a[] as $n ({}; .["k\($n % 2)"] += [$n])`, `.b |= (.c |= . * 5)`, `@uri "q=\(.b)"`,
	} {
		var value any
		testkit.Check(t, json.Unmarshal([]byte(input), &value))
		var want []string
		outputs := testkit.Must(gojq.Parse(program)).Run(value)
		for output, ok := outputs.Next(); ok; output, ok = outputs.Next() {
			want = append(want, string(testkit.Must(gojq.Marshal(output))))
		}
		got, err := run(t.Context(), program, input, jq.Options{})
		if err != nil || got != strings.Join(want, "\n") {
			t.Errorf("%s gives %q, %v; want %q", program, got, err, want)
		}
	}
}

func TestHugeStepsAreRefused(t *testing.T) {
	const shared = `reduce range(40) as $i ("x" * 1000; [., .])`
	for program, want := range map[string]string{
		`"x" * 1e9`:                         "larger",
		`. = "x" | . *= 1e9`:                "larger",
		`.[5e8] = 1`:                        "larger",
		`setpath([5e8]; 1)`:                 "larger",
		`[range(1e4)] | join("x" * 1e6)`:    "larger",
		`reduce range(40) as $i (3; . * .)`: "bits",
		`reduce range(1e5) as $i (0; [.])`:  "nested",
		shared:                              "larger",
		shared + ` | "\(.)"`:                "larger",
		shared + ` | @base64`:               "larger",
		shared + ` | flatten`:               "larger",
		shared + ` | error`:                 "larger",
	} {
		t.Run(program, func(t *testing.T) {
			_, err := run(t.Context(), program, "null", jq.Options{})
			testkit.Fails(t, err, want)
		})
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := run(ctx, "def f: f; f", "0", jq.Options{})
	testkit.Fails(t, err, "canceled")
}
