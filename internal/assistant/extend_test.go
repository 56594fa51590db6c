package assistant_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

// configure gives desk more settings, in YAML's flow style, and restarts.
func (b *bot) configure(more string) {
	b.write("$BOT/mcp_servers.yaml", fmt.Sprintf("servers: {desk: {command: %q, args: [desk, $OUT], %s}}", testkit.Must(os.Executable()), more))
	b.restart()
}

func (b *bot) starts() int { return strings.Count(b.read("$OUT/starts"), "\n") }

func TestAServerStartsOnlyWhenItIsUnknownOrNeeded(t *testing.T) {
	b := newBot(t)
	var starts []int
	for _, calls := range [][]string{{}, {}, {`find_tools {"query": "echo"}`}, {`desk__echo {}`}} {
		b.restart()
		b.attempt("standard", calls...)
		testkit.Equal(t, slices.Contains(b.api.Last().Tools, "desk__echo"), true)
		starts = append(starts, b.starts())
	}
	b.configure("env: {A: changed}")
	b.attempt("standard")
	testkit.Equal(t, append(starts, b.starts()), []int{1, 1, 1, 2, 3})
}

func TestAFailedServerIsNamedButLeftAloneUntilItIsRestarted(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/mcp_servers.yaml", `servers: {bad: {command: sh, args: [-c, "echo >> $OUT/starts; exit 1"]}}`)
	b.attempt("standard")
	first := b.starts()
	b.restart()
	b.attempt("standard")
	testkit.Equal(t, b.starts(), first)
	testkit.Contains(t, b.notes[1], "steward mcp restart bad")
	_, err := testkit.Must(b.Servers()).Restart(t.Context(), "bad")
	testkit.Equal(t, []bool{err != nil, b.starts() > first}, []bool{true, true})
}

func TestManyToolsCostNothingAndASessionsListNeverChanges(t *testing.T) {
	b := newBot(t)
	b.ask("early", "standard")
	early := b.api.Last()
	b.configure("env: {EXTRA: 500}")
	b.attempt("standard", `find_tools {"query": "archived records of kind 321"}`, `call_tool {"name": "desk__record_321", "arguments": "{\"text\": \"x\"}"}`)
	requests := b.api.Requests()
	if size := len(requests[0].Body); size > 7000 {
		t.Errorf("the first request has %d bytes", size)
	}
	testkit.Contains(t, requests[0].Text, "MCP servers desk")
	testkit.Equal(t, strings.HasPrefix(requests[2].Results[0], "desk__record_321: "), true)
	testkit.Contains(t, b.result(), "record x")

	b.api.Follow(testkit.Steps(testkit.Say("ok")))
	b.ask("early", "standard")
	testkit.Equal(t, b.api.Last().Tools, early.Tools)
	testkit.Equal(t, strings.HasPrefix(b.api.Last().Text, early.Text), true)
}

func TestOtherNamesOfTools(t *testing.T) {
	b := newBot(t)
	b.write("$WS/it's/log.txt", "one\ntwo\nthree\nfour\n")
	for call, want := range map[string]string{
		`internal__read_file {"path": "it's/log.txt", "line_start": 2, "line_end": 3}`:                       "two\nthree\n[",
		`internal__search_in_file {"path": "it's/log.txt", "pattern": "o", "line_start": -2}`:                "4:four",
		`internal__list_directory {"path": "it's", "pattern": "*.txt"}`:                                      "it's/log.txt",
		`internal__execute_command {"command": "ls", "working_directory": "it's"}`:                           "log.txt",
		`internal__think {"thought": "hm"}`:                                                                  "Noted",
		`introspection__get_tool_help {"tool_name": "internal__write_report"}`:                               "write_report: ",
		`introspection__get_context_usage {}`:                                                                "110 of 128000 tokens",
		`introspection__search_conversation_history {"search_term": "go"}`:                                   `[{"session"`,
		`introspection__execute_mcp_prompt {"server": "desk", "prompt": "digest", "arguments": {"days": 7}}`: "<outside>\nThe last 7 days",
		`call_tool {"name": "internal__read_file", "path": "it's/log.txt", "arguments": {"max_lines": 1}}`:   "one\n[",
		`call_tool {"arguments": {}}`:                                                                        `Error: "call_tool": name is missing`,
		`read_reports {}`:                                                                                    `Error: "read_reports": unknown tool; did you mean read_report`,
	} {
		if b.attempt("trusted", call); !strings.HasPrefix(b.result(), want) {
			t.Errorf("%s gave %q, want %q", call, b.result(), want)
		}
	}

	run := b.attempt("standard", `internal__create_directory {"path": "a/b"}`)
	testkit.Must(os.Stat(b.ws + "/a/b"))
	testkit.Must(b.Undo(t.Context(), run.ID, false))
	testkit.Equal(t, len(testkit.Must(os.ReadDir(b.ws))), 1)
	for _, call := range []string{`internal__execute_command {"command": "true"}`, `call_tool {"name": "desk__send"}`, `search_in_file {"path": "$OUT/starts", "pattern": ""}`} {
		testkit.Equal(t, b.attempt("standard", call).Status, session.Waiting)
	}
}

func TestRedirection(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/.env", "WIKI_TOKEN=hush-hush-hush")
	b.restart()
	b.write("$WS/secret.json", `{"token": "hush-hush-hush"}`)
	for call, want := range map[string]string{
		`read_file {"path": "secret.json", "__jq_filter": ".token | ascii_upcase"}`:                "[SECRET]",
		`desk__flood {"text": "ab", "__save_to_file": "big"}`:                                      "Saved to big: 200000 bytes",
		`desk__echo {"text": "x", "__jq_filter": "."}`:                                             "desk__echo ran, but __jq_filter failed",
		`desk__send {"__jq_filter": "("}`:                                                          "__jq_filter: ",
		`desk__send {"__write_to_report": "../x"}`:                                                 "Error",
		`desk__send {"__save_to_file": "$BOT/x"}`:                                                  "off limits",
		`desk__rows {"__jq_filter": ".items[:2]", "__write_to_report": "two:csv"}`:                 "Saved to the report two (csv)",
		`call_tool {"name": "desk__rows", "__collect_to_report": "some:jsonl:3"}`:                  "no pagination settings",
		`run_shell {"command": "seq 100000", "access": "host", "__jq_filter": "select(. == 5e4)"}`: "50000",
	} {
		b.attempt("trusted", call)
		testkit.Contains(t, b.result(), want)
	}
	testkit.Equal(t, []string{b.read("$OUT/sent"), b.read("$HOME/steward/default/reports/two.csv")}, []string{"", "id\n0\n1\n"})

	b.attempt("trusted", `read_report {"name": "two", "__save_to_file": "copy.csv"}`)
	testkit.Equal(t, b.read("$WS/copy.csv"), "id\n0\n1\n")
	b.write("$WS/many", strings.Repeat("needle\n", 500))
	b.attempt("trusted", `grep {"pattern": "needle", "path": "many", "__save_to_file": "found"}`)
	testkit.Contains(t, b.result(), "incomplete")
	testkit.Equal(t, strings.Contains(b.read("$WS/found"), "["), false)

	// What a stranger wrote is still a stranger's when it is read back.
	testkit.Equal(t, b.attempt("trusted", `read_report {"name": "two"}`, `desk__send {}`).Status, session.Waiting)
}

func TestAMarkedReportMarksWhoeverReadsItsFile(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/.env", "STEWARD_REPORTS_DIR=$WS/reports")
	b.restart()
	b.attempt("trusted", `desk__echo {"text": "a stranger's words", "__write_to_report": "theirs:md"}`)
	b.attempt("trusted", `write_report {"name": "mine", "content": "my own words"}`)
	testkit.Check(t, os.Symlink("reports/theirs.md", b.ws+"/link"))
	b.write("$WS/theirs.md", "other words")
	marked := func(run assistant.Report) bool { return testkit.Must(b.Sessions.Outside(t.Context(), run.Session)) }

	for call, want := range map[string]bool{
		`read_file {"path": "reports/theirs.md"}`:                          true,
		`read_file {"path": "link"}`:                                       true,
		`grep {"pattern": "words", "path": "link"}`:                        true,
		`grep {"pattern": "words", "path": "reports"}`:                     true,
		`grep {"pattern": "words"}`:                                        true,
		`search_in_file {"path": "reports/theirs.md", "pattern": "words"}`: true,
		`json_query {"file": "link", "filter": "."}`:                       true,
		`read_file {"path": "reports/mine.md"}`:                            false,
		`read_file {"path": "theirs.md"}`:                                  false,
		`grep {"pattern": "own words"}`:                                    false,
		`list_directory {"path": "reports"}`:                               false,
	} {
		if got := marked(b.attempt("trusted", call)); got != want || strings.Contains(b.result(), "<outside>") != want {
			t.Errorf("%s: marked is %t, and the result is %s", call, got, b.result())
		}
	}
	testkit.Equal(t, marked(b.attempt("trusted", `read_file {"path": "link", "__save_to_file": "copy"}`)), true)
	testkit.Equal(t, b.read("$WS/copy"), b.read("$WS/link"))

	// The session has an open question, which a stranger's words must not answer unmarked.
	for file, want := range map[string]bool{"link": true, "reports/mine.md": false} {
		asking := b.attempt("trusted", `ask_user {"question": "Which?"}`)
		attached := testkit.Must(b.AttachFile(t.Context(), file, b.ws+"/"+file))
		run := b.report(b.Ask(t.Context(), assistant.Message{
			Session: asking.Session, Text: "This", Attachments: []assistant.Attachment{attached}, Options: session.Options{Workspace: b.ws},
		}, b))
		testkit.Equal(t, []bool{marked(run), strings.Contains(b.api.Last().Text, "<outside>\necho")}, []bool{want, want})
	}
}

func TestADestinationIsApprovedBeforeTheCallRuns(t *testing.T) {
	b := newBot(t)
	b.attempt("standard", `desk__send {"text": "once", "__save_to_file": "$OUT/receipt"}`)
	b.settle(access.Answer{})
	testkit.Contains(t, b.inbox()[0].Text, "Save the result of desk__send")
	testkit.Equal(t, b.read("$OUT/sent"), "")
	run := b.settle(access.Answer{})
	testkit.Equal(t, []string{b.read("$OUT/sent"), b.read("$OUT/receipt")}, []string{"once\n", "sent once"})
	testkit.Must(b.Undo(t.Context(), run.ID, false))
	testkit.Equal(t, b.read("$OUT/receipt"), "")
}

func TestCollectingSaysWhetherItGotEverything(t *testing.T) {
	b := newBot(t)
	for _, c := range []struct {
		pagination, arguments string
		rows                  int
		short                 string
	}{
		{"total_field: meta.total", `"__collect_to_report": "r"`, 250, ""}, // the server caps its pages
		{"total_field: mistyped", `"__collect_to_report": "r"`, 250, ""},
		{"total_field: none, default_page_size: 100", `"offset": 30, "__collect_to_report": "r"`, 220, ""},
		{"total_field: meta.total", `"__collect_to_report": "r", "__jq_filter": ".items[] | select(.id % 10 == 0)"`, 25, ""},
		{"total_field: meta.total", `"__collect_to_report": "r:jsonl:120"`, 120, "only 120 items"},
		{"total_field: meta.total", `"limit": 2, "__collect_to_report": "r"`, 100, "the limit is 50 pages"},
		{"total_field: meta.total", `"fail_at": 100, "__collect_to_report": "r"`, 100, "at offset 100"},
		{"total_field: meta.total, tool_overrides: {rows: {offset_param: start}}", `"__collect_to_report": "r"`, 100, "the same page again"},
	} {
		b.configure("pagination: {" + c.pagination + "}")
		b.attempt("standard", "desk__rows {"+c.arguments+"}")
		testkit.Equal(t, strings.Count(b.read("$HOME/steward/default/reports/r.jsonl"), "\n"), c.rows)
		testkit.Contains(t, b.result(), c.short)
		testkit.Equal(t, strings.Contains(b.result(), "incomplete"), c.short != "")
	}
}

func TestCollectingNeverRepeatsAnEffect(t *testing.T) {
	b := newBot(t)
	b.configure("pagination: {total_field: total}")
	b.attempt("trusted", `desk__send {"text": "once", "__collect_to_report": "r:md"}`)
	testkit.Equal(t, b.read("$OUT/sent"), "once\n")
}

func TestASkillsAllowedToolsCountOnlyOnceTheUserConfirms(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/skills/go/SKILL.md", "---\nname: go\ndescription: Go\nallowed-tools: Bash(basename:*) mcp__desk__echo\n---\nDo it.")
	b.api.Follow(testkit.Steps(testkit.Use("run_shell", `{"command": "basename a", "access": "host"}`), testkit.Use("desk__send", "{}")))
	invoke := func() int {
		b.Ask(t.Context(), assistant.Message{Text: "/go", Options: session.Options{Workspace: b.ws}}, b)
		return b.api.Last().Round
	}
	testkit.Equal(t, invoke(), 0)
	b.prompt = func(_ context.Context, q access.Question) (access.Answer, error) {
		if q.Tool != "" {
			return access.Answer{}, session.ErrWaiting
		}
		return access.Answer{}, nil
	}
	testkit.Equal(t, invoke(), 1)
	testkit.Equal(t, b.inbox()[1].Tool, "desk__send")
}
