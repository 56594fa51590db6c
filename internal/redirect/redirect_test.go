package redirect_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/redirect"
)

type window struct {
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit,omitempty"`
}

// numbers returns a tool that lists 0 to 4, two at a time. The page at the offset broken fails.
func numbers(broken int) access.Tool {
	return access.Tool{
		Paging: &access.Paging{OffsetParam: "offset", LimitParam: "limit", PageSize: 2, TotalField: "total"},
		Tool: steward.Func("numbers", "", func(_ context.Context, in window) (string, error) {
			if in.Offset == broken {
				return "", errors.New("busy")
			}
			items := []int{0, 1, 2, 3, 4}[in.Offset:min(in.Offset+2, 5)]
			return fmt.Sprintf(`{"total":5,"items":%s}`, testkit.Must(json.Marshal(items))), nil
		}).ReadOnly(),
	}
}

type writing struct{ Path, Name, Format, Content string }

// A clerk lets every call through, and notes what is stored.
type clerk struct {
	access.Desk
	need   access.Need
	stored []writing
}

func (c *clerk) Granted() access.Need { return c.need }

func (c *clerk) writer(name string) (access.Tool, bool) {
	run := func(_ context.Context, args json.RawMessage) (steward.Result, error) {
		c.stored = append(c.stored, writing{})
		return steward.Result{}, json.Unmarshal(args, &c.stored[len(c.stored)-1])
	}
	return access.Tool{Tool: steward.Tool{Name: name, Run: run}, Need: access.Harmless}, name != "append_to_report"
}

func (c *clerk) call(t *testing.T, source access.Tool, args string) (steward.Effect, string) {
	tool := testkit.Must(redirect.Apply(source, []byte(args), c.writer))
	c.need = testkit.Must(tool.Need(t.Context(), []byte(args)))
	return tool.Effect, testkit.Must(tool.Run(access.WithDesk(t.Context(), c), []byte(args))).Text
}

func TestAFilterKeepsAReadARead(t *testing.T) {
	effect, text := new(clerk).call(t, numbers(-1), `{"offset":2,"__jq_filter":".items[1]"}`)
	testkit.Equal(t, effect, steward.EffectRead)
	testkit.Equal(t, text, "3")
}

func TestASavedResultIsNotShown(t *testing.T) {
	c := new(clerk)
	effect, text := c.call(t, numbers(-1), `{"__save_to_file":"out.json","__write_to_report":"all.csv"}`)
	const page = `{"total":5,"items":[0,1]}`
	testkit.Equal(t, c.stored, []writing{{Path: "out.json", Content: page}, {Name: "all.csv", Format: "csv", Content: page}})
	testkit.Equal(t, text, "Saved to out.json: 25 bytes, 1 line.\nSaved to the report all.csv (csv): 25 bytes, 1 line.")
	testkit.Equal(t, effect, steward.EffectOther)
	testkit.Equal(t, []string{c.need.Also[0].Tool, c.need.Also[1].Tool}, []string{"write_file", "write_report"})
}

func TestCollectingSaysWhetherItHasEverything(t *testing.T) {
	changing := numbers(-1)
	changing.Effect = steward.EffectOther
	for _, tc := range []struct {
		source             access.Tool
		target, kept, says string
	}{
		{numbers(-1), "all", "0\n1\n2\n3\n4", "Collected 5 items from 3 pages. The server has 5 in all.\n"},
		{numbers(-1), "all:jsonl:3", "0\n1\n2", "only 3 items were asked for"},
		{numbers(4), "all", "0\n1\n2\n3", "cut short at offset 4, because a page failed: busy"},
		{changing, "all", `{"total":5,"items":[0,1]}`, "only one call's result"},
	} {
		c := new(clerk)
		_, text := c.call(t, tc.source, fmt.Sprintf(`{"__collect_to_report":%q}`, tc.target))
		testkit.Contains(t, text, tc.says)
		testkit.Equal(t, c.stored, []writing{{Name: "all", Format: "jsonl", Content: tc.kept}})
	}
}

func TestAnExtensionInCapitalsNamesTheFormat(t *testing.T) {
	c := new(clerk)
	c.call(t, numbers(-1), `{"__collect_to_report":"ALL.CSV"}`)
	testkit.Equal(t, c.stored[0].Format, "csv")
}

func TestMistakesAreFoundBeforeTheCall(t *testing.T) {
	for args, want := range map[string]string{
		`{"__save_to_file":1}`:                    "__save_to_file must be a string",
		`{"__jq_filter":".["}`:                    "__jq_filter: ",
		`{"__write_to_report":"all:pdf"}`:         "must be md, jsonl, csv or tsv",
		`{"__collect_to_report":"all:jsonl:few"}`: "not a number of items",
		`{"__collect_to_report":"all:jsonl:-1"}`:  "not a number of items",
		`{"__append_to_report":"all"}`:            "this run has no append_to_report",
	} {
		_, err := redirect.Apply(numbers(-1), []byte(args), new(clerk).writer)
		testkit.Fails(t, err, want)
	}
}

func FuzzTheSourceSeesNoParameter(f *testing.F) {
	f.Add(`{"offset": 2, "__jq_filter": ".items[1]", "__save_to_file": "out.json", "__write_to_report": "all.CSV"}`, `{"items": [1, 2]}`)
	f.Add(`{"limit": "3", "__collect_to_report": "a:b:jsonl:3", "__append_to_report": null}`, `{"_links": [], "total": {"value": 4}, "hits": [{}, 2]}`)
	f.Add(`{"\u005f_save_to_file": "out.json"}`, "text")
	f.Add(`{"__collect_to_report": "all", "__jq_filter": "map(.a)"}`, `[{"a": 1}]`)
	f.Fuzz(func(t *testing.T, args, page string) {
		source := numbers(-1)
		source.Run = func(_ context.Context, args json.RawMessage) (steward.Result, error) {
			var fields map[string]json.RawMessage
			testkit.Check(t, json.Unmarshal(args, &fields))
			for name := range fields {
				if parameter().MatchString(name) {
					t.Errorf("the source got %s", args)
				}
			}
			return steward.Result{Text: page}, nil
		}
		// The agent gives a tool its arguments in this form.
		call, c := steward.CallPart("id", "numbers", args).Call, new(clerk)
		tool, err := redirect.Apply(source, call.Args, c.writer)
		if err != nil {
			return
		}
		if tool.Need != nil {
			c.need = testkit.Must(tool.Need(t.Context(), call.Args))
		}
		ctx, cancel := context.WithTimeout(access.WithDesk(t.Context(), c), time.Second) // a filter may loop
		defer cancel()
		_, _ = tool.Run(ctx, call.Args)
	})
}

var parameter = lazy.Regexp(`^__(jq_filter|save_to_file|(write|append|collect)_to_report)$`)
