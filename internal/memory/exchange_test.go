package memory_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/memory"
)

func TestAnExportComesBackTheSame(t *testing.T) {
	from, ctx := setUp(t), t.Context()
	from.add("office", "Lyon", year(2020))
	testkit.Must(from.Add(ctx, memory.Fact{
		Type: "jira_ticket", Key: "OPS:1", Text: "Disk <full>", Tags: []string{"ops"}, Confidence: 0.5, Data: `{"n":12345678901234567890}`,
		Source: memory.Source{Kind: memory.FromTool, Session: "s", Run: "r", Tool: "save_knowledge", Outside: true},
	}))
	earlier := from.export()
	from.add("office", "Porto", year(2024))
	testkit.Check(t, from.Link(ctx, "OPS:1", "caused_by", "office", user))
	testkit.Check(t, from.AddTurns(ctx, memory.Turn{ID: "2", Conversation: "a", Text: "First"}, memory.Turn{ID: "1", Conversation: "a", Text: "Second"}))
	dump := from.export()

	to := setUp(t)
	testkit.Must(to.load(earlier))
	testkit.Equal(t, testkit.Must(to.load(dump)), memory.Imported{Facts: 3, Links: 1, Turns: 2, Skipped: 1})
	testkit.Equal(t, testkit.Must(to.load(dump)), memory.Imported{Skipped: 7})
	testkit.Equal(t, testkit.Must(to.load(earlier)), memory.Imported{Skipped: 2})
	testkit.Equal(t, to.export(), dump)
}

func TestAnImportThatClashesIsNews(t *testing.T) {
	from, to := setUp(t), setUp(t)
	from.add("office", "Lyon", year(2020))
	from.add("office", "Porto", year(2024))
	own := to.add("office", "Ghent", year(2010))
	for range 2 {
		testkit.Must(to.load(from.export()))
		testkit.Equal(t, to.current(), "Porto")
		testkit.Equal(t, texts(testkit.Must(to.List(t.Context(), memory.Filter{KnownAt: own.TxFrom}))), "Ghent")
	}
}

func TestUndatedLinesAreTakenOnce(t *testing.T) {
	f := setUp(t)
	const a, b = `{"type":"note","key":"k","text":"A"}` + "\r\n", `{"type":"note","key":"k","text":"B"}` + "\r\n\r\n"
	testkit.Equal(t, testkit.Must(f.load("\uFEFF"+a+b+a)), memory.Imported{Facts: 3})
	testkit.Equal(t, testkit.Must(f.load(a+b+a)), memory.Imported{Skipped: 3})
	testkit.Equal(t, f.current(), "A")
}

func TestAFaultImportsNothing(t *testing.T) {
	f := setUp(t)
	const fact = `{"type":"note","key":"k","text":"A"`
	for line, want := range map[string]string{
		fact:                               "unexpected end",
		`[]`:                               "expected one JSON object a line",
		`{"text":"A"}`:                     "a turn needs an id",
		`{"kind":"poem"}`:                  `the kind is "poem"`,
		`{"type":"note","text":"A"}`:       "the key is missing",
		fact + `,"tags":"x"}`:              "tags cannot be a JSON string",
		fact + `,"valid_from":7}`:          `"7" is not a time`,
		fact + `,"confidence":2}`:          "confidence must be",
		fact + `,"tx_to":"2020-01-01"}`:    "tx_to needs a tx_from",
		fact + `,"tx_from":"9000-01-01"}`:  "tx_from and tx_to cannot be in the future",
		fact + `,"valid_to":"2020-01-01"}`: "a period must end after it starts",
	} {
		_, err := f.load(fact + "}\n" + line)
		testkit.Fails(t, err, "in.jsonl:2: "+want)
	}
	testkit.Equal(t, f.export(), "")
}

func BenchmarkImport(b *testing.B) {
	for kind, format := range map[string]string{
		"facts": `{"type":"note","key":"k%d","text":"Parcel %d left the depot on time"}`,
		"turns": `{"id":"%d","conversation":"c","speaker":"Ana","text":"Parcel %d left the depot on time"}`,
	} {
		var lines strings.Builder
		for i := range 100_000 {
			fmt.Fprintf(&lines, format+"\n", i, i)
		}
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				b.Setenv("STEWARD_HOME", b.TempDir())
				testkit.Must(open(b).load(lines.String()))
			}
		})
	}
}

func TestImportingAsEditorsSave(t *testing.T) {
	const lines = `{"type":"note","key":"a","text":"café"}` + "\n" + `{"type":"note","key":"b","text":"tea"}`
	wide := []byte{0xFF, 0xFE}
	for _, r := range strings.ReplaceAll(lines, "\n", "\r\n") {
		wide = append(wide, byte(r), 0)
	}
	for _, text := range []string{"\uFEFF" + lines, strings.ReplaceAll(lines, "\n", "\r"), string(wide)} {
		f := setUp(t)
		testkit.Equal(t, testkit.Must(f.load(text)).Facts, 2)
		testkit.Contains(t, f.export(), "café")
	}
	f := setUp(t)
	for text, want := range map[string]string{
		strings.ReplaceAll(lines, "é", "\xe9"): "in.jsonl:1: this is not UTF-8",
		"[\n" + lines + "]":                    "in.jsonl:1: expected one JSON object a line",
	} {
		_, err := f.load(text)
		testkit.Fails(t, err, want)
	}
}

func TestAnImportedLineHasLimits(t *testing.T) {
	f := setUp(t)
	_, err := f.load("\n" + strings.Repeat(" ", 64<<20+1))
	testkit.Fails(t, err, "in.jsonl:2: the line is longer than 64 MB")
	_, err = f.load(`{"data":` + strings.Repeat("[", 10_000))
	testkit.Fails(t, err, "exceeded max depth")
}

func FuzzImportingTwiceAddsNothing(f *testing.F) {
	f.Add(`{"kind": "fact", "type": "pet", "key": "rex", "text": "A dog", "valid_from": "2020-01-01"}` + "\r" + `{"id": "1", "conversation": "c", "text": "Hi"}`)
	f.Add(`{"type": "pet", "key": "a", "text": "A", "tags": ["x"], "data": {"n": 1}, "tx_from": "2020-01-01", "tx_to": "2021-01-01"}` + "\n" +
		`{"type": "pet", "key": "b", "text": "B"}` + "\n" + `{"from": "pet:a", "relation": "likes", "to": "pet:b"}`)
	f.Add("\uFEFF[1]\n\xff")
	// The inputs share a database, since making one takes far longer than an import.
	f.Setenv("STEWARD_HOME", f.TempDir())
	m := open(f)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := m.Import(t.Context(), "file", strings.NewReader(text)); err != nil {
			if !errors.As(err, new(*userfile.Error)) {
				t.Errorf("this names no line: %v", err)
			}
			return
		}
		if again := testkit.Must(m.Import(t.Context(), "file", strings.NewReader(text))); again.Facts+again.Links+again.Turns > 0 {
			t.Errorf("the second time added %+v", again)
		}
	})
}
