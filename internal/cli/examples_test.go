package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/testkit"
)

const examplesDir = "../../examples/workflows"

// An exampleTask plays the model in one task. Its values come from the prompt
// and from real tools' results, so a test fails if either is not passed on.
type exampleTask func(testkit.Request) testkit.Reply

type exampleArgs = map[string]any

func exampleCall(tool string, args exampleArgs) testkit.Reply {
	return testkit.Use(tool, string(testkit.Must(json.Marshal(args))))
}

// callThenFinish makes one call, and reports the values that it finds in the result.
func callThenFinish(r testkit.Request, tool string, args exampleArgs, values func(result string) exampleArgs) testkit.Reply {
	if r.Round == 0 {
		return exampleCall(tool, args)
	}
	if r.Round > 1 {
		return testkit.Say("Done.")
	}
	return exampleCall("finish_task", exampleArgs{"status": "success", "values": values(r.Results[0])})
}

// groupsIn returns the first group of each match.
func groupsIn(text, pattern string) []string {
	groups := []string{}
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func groupIn(text, pattern string) string {
	return append(groupsIn(text, pattern), "")[0]
}

type exampleRig struct {
	t                  *testing.T
	api                *testkit.API
	workspace, reports string
}

func newExampleRig(t *testing.T, tasks map[string]exampleTask) exampleRig {
	e := exampleRig{t, testkit.NewAPI(t), t.TempDir(), t.TempDir()}
	testkit.Isolate(t, e.api.Env())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Setenv("STEWARD_REPORTS_DIR", e.reports)
	e.api.Follow(func(r testkit.Request) testkit.Reply {
		if task, ok := tasks[groupIn(r.Text, `Task: (\S+)$`)]; ok {
			return task(r)
		}
		t.Errorf("a request for no expected task:\n%s", r.Text)
		return testkit.Reply{Status: 400, Text: "unexpected"}
	})
	return e
}

func (e exampleRig) write(name, content string) string {
	return testkit.WriteFile(e.t, filepath.Join(e.workspace, name), content)
}

func (e exampleRig) command(program string, args ...string) []byte {
	e.t.Helper()
	var problems strings.Builder
	cmd := exec.CommandContext(e.t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = e.workspace, &problems
	out, err := cmd.Output()
	if err != nil || strings.Contains(problems.String(), "warning") {
		e.t.Fatalf("%s %v: %v\n%s%s", program, args, err, out, &problems)
	}
	return out
}

// run returns an example's value as JSON, and its notifications with DATE for the date.
func (e exampleRig) run(name string, variables ...string) (value string, notifications []string) {
	e.t.Helper()
	var run struct {
		Return        any
		Notifications []string
	}
	script := testkit.Must(filepath.Abs(filepath.Join(examplesDir, name)))
	testkit.Check(e.t, json.Unmarshal(e.command("steward", append([]string{"run", script, "--json"}, variables...)...), &run))
	for _, text := range run.Notifications {
		notifications = append(notifications, regexp.MustCompile(`\d{4}-\d\d-\d\d`).ReplaceAllString(text, "DATE"))
	}
	return string(testkit.Must(json.Marshal(run.Return))), notifications
}

func (e exampleRig) report(pattern string) string {
	e.t.Helper()
	paths := testkit.Must(filepath.Glob(filepath.Join(e.reports, pattern)))
	if len(paths) != 1 {
		e.t.Fatalf("reports that match %s: %v", pattern, paths)
	}
	return testkit.ReadFile(e.t, paths[0])
}

func briefingTasks() map[string]exampleTask {
	return map[string]exampleTask{
		"read_calendar": func(r testkit.Request) testkit.Reply {
			return callThenFinish(r, "read_file", exampleArgs{"path": groupIn(r.Text, `Read (\S+), and list`)}, func(calendar string) exampleArgs {
				meetings := []exampleArgs{}
				for _, title := range groupsIn(calendar, `SUMMARY:(\w+)`) {
					meetings = append(meetings, exampleArgs{"time": "09:00", "title": title})
				}
				return exampleArgs{"meetings": meetings}
			})
		},
		"find_todos": func(r testkit.Request) testkit.Reply {
			return callThenFinish(r, "grep", exampleArgs{"pattern": `- \[ \]`, "path": groupIn(r.Text, `in the folder (\w+)`)}, func(lines string) exampleArgs {
				return exampleArgs{"todos": groupsIn(lines, `- \[ \] (.+)`)}
			})
		},
		"prepare": func(r testkit.Request) testkit.Reply {
			title := groupIn(r.Text, `in mind for "(\w+)" at 09:00`)
			return callThenFinish(r, "grep", exampleArgs{"pattern": title, "path": "notes"}, func(lines string) exampleArgs {
				return exampleArgs{"title": title, "points": groupsIn(lines, title+`: (.+)`)}
			})
		},
		"write_briefing": func(r testkit.Request) testkit.Reply {
			report := exampleArgs{"name": groupIn(r.Text, `(briefing-[\d-]+)`), "content": groupIn(r.Text, `(Preparation: .+)`)}
			return callThenFinish(r, "write_report", report, func(string) exampleArgs { return exampleArgs{"headline": "Two meetings."} })
		},
	}
}

func TestExampleMorningBriefing(t *testing.T) {
	e := newExampleRig(t, briefingTasks())
	e.write("calendar.ics", "BEGIN:VEVENT\nSUMMARY:Budget\nEND:VEVENT\nBEGIN:VEVENT\nSUMMARY:Hiring\nEND:VEVENT\n")
	e.write("notes/work.md", "Budget: travel is over plan\n- [ ] Renew the licence\n- [x] Book a room\n")

	value, notifications := e.run("morning-briefing.awl", "calendar=calendar.ics", "notes=notes")
	testkit.Equal(t, value, `"Two meetings."`)
	testkit.Equal(t, notifications, []string{"Two meetings. See: steward reports show briefing-DATE"})
	testkit.Contains(t, e.report("briefing-*.md"),
		`Preparation: [{"title":"Budget","points":["travel is over plan"]},{"title":"Hiring","points":[]}] To do: ["Renew the licence"]`)
}

func TestExampleMorningBriefingOnAFreeDay(t *testing.T) {
	e := newExampleRig(t, briefingTasks())
	e.write("calendar.ics", "BEGIN:VCALENDAR\nEND:VCALENDAR\n")
	e.write("notes/work.md", "- [x] Book a room\n")

	value, notifications := e.run("morning-briefing.awl", "calendar=calendar.ics", "notes=notes")
	testkit.Equal(t, value, "null")
	testkit.Equal(t, notifications, []string{"No meetings today, and nothing to do."})
}

func triageTasks() map[string]exampleTask {
	return map[string]exampleTask{
		"list_tickets": func(r testkit.Request) testkit.Reply {
			query := exampleArgs{"file": groupIn(r.Text, `json_query on (\S+)`), "filter": `map(select(.status == "open") | {id, subject})`}
			return callThenFinish(r, "json_query", query, func(list string) exampleArgs {
				return exampleArgs{"open_tickets": json.RawMessage(groupIn(list, `(?s)(\[.*\])`))}
			})
		},
		"classify": func(r testkit.Request) testkit.Reply {
			id := groupIn(r.Text, `Read ticket (\d+)`)
			query := exampleArgs{"file": "tickets.json", "filter": fmt.Sprintf(".[] | select(.id == %s) | .subject", id)}
			return callThenFinish(r, "json_query", query, func(result string) exampleArgs {
				subject := groupIn(result, `"(.+)"`)
				priority := map[string]any{"Site is down": "urgent", "Cheap watches": "spam", "Change my address": "normal"}[subject]
				return exampleArgs{"id": json.Number(id), "priority": priority, "summary": subject}
			})
		},
		"draft_reply": func(r testkit.Request) testkit.Reply {
			return callThenFinish(r, "read_file", exampleArgs{"path": "tickets.json"}, func(string) exampleArgs {
				return exampleArgs{"reply": "Since when?"}
			})
		},
		"suggest_answer": func(r testkit.Request) testkit.Reply {
			return callThenFinish(r, "search_knowledge", exampleArgs{"query": groupIn(r.Text, `answer to this: (.+)`)}, func(string) exampleArgs {
				return exampleArgs{"reply": nil}
			})
		},
		"write_table": func(r testkit.Request) testkit.Reply {
			report := exampleArgs{"name": groupIn(r.Text, `(triage-[\d-]+)`), "format": "csv", "content": groupIn(r.Text, `(\[\{"id".*\])`)}
			return callThenFinish(r, "write_report", report, func(string) exampleArgs { return exampleArgs{} })
		},
	}
}

func TestExampleTicketTriage(t *testing.T) {
	e := newExampleRig(t, triageTasks())
	for _, level := range []string{"low", "medium", "high"} {
		t.Setenv("STEWARD_MODEL_"+strings.ToUpper(level), os.Getenv("STEWARD_MODEL")+"-"+level)
	}
	e.write("tickets.json", `[
		{"id": 1, "status": "open", "subject": "Site is down"},
		{"id": 2, "status": "closed", "subject": "Site is down"},
		{"id": 3, "status": "open", "subject": "Cheap watches"},
		{"id": 4, "status": "open", "subject": "Change my address"},
		{"id": 5, "status": "open", "subject": "???"}]`)

	value, notifications := e.run("ticket-triage.awl", "tickets=tickets.json")
	testkit.Equal(t, value, `[{"id":1,"priority":"urgent","reply":"Since when?","summary":"Site is down"},`+
		`{"id":4,"priority":"normal","reply":null,"summary":"Change my address"}]`)
	slices.Sort(notifications) // parallel passes notify in any order
	testkit.Equal(t, notifications, []string{
		"Ticket #5 could not be rated. Please read it yourself.",
		"Tickets triaged: 2. See: steward reports show triage-DATE",
		"Urgent: #1 Site is down",
	})
	testkit.Equal(t, e.report("triage-*.csv"), "id,priority,summary,reply\n1,urgent,Site is down,Since when?\n4,normal,Change my address,\n")

	levels := map[string]string{}
	for _, r := range e.api.Requests() {
		levels[groupIn(r.Text, `Task: (\S+)$`)] = groupIn(r.Model, `-(\w+)$`)
	}
	testkit.Equal(t, levels, map[string]string{
		"list_tickets": "low", "classify": "low", "draft_reply": "high", "suggest_answer": "medium", "write_table": "low",
	})
}

// runBackticked asks for host access, which only the script's backticks can have granted.
func runBackticked(values func(output string) exampleArgs) exampleTask {
	return func(r testkit.Request) testkit.Reply {
		return callThenFinish(r, "run_shell", exampleArgs{"command": groupIn(r.Text, "Run `(.+?)`"), "access": "host"}, values)
	}
}

func TestExampleWeeklyReport(t *testing.T) {
	e := newExampleRig(t, map[string]exampleTask{
		"read_history": runBackticked(func(log string) exampleArgs { return exampleArgs{"changes": groupsIn(log, `^    (.+)`)} }),
		"write_up": func(r testkit.Request) testkit.Reply {
			report := exampleArgs{"name": groupIn(r.Text, `(weekly-[\d-]+)`), "content": groupIn(r.Text, `(\[".*"\])`)}
			return callThenFinish(r, "write_report", report, func(string) exampleArgs { return exampleArgs{"summary": "Search is faster."} })
		},
	})
	e.command("git", "init", "--quiet")
	commit := func(subject string, daysAgo int) {
		t.Setenv("GIT_COMMITTER_DATE", time.Now().AddDate(0, 0, -daysAgo).Format(time.RFC3339))
		e.command("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--allow-empty", "-m", subject)
	}
	commit("Start the project", 30)
	commit("Speed up search", 5)

	value, notifications := e.run("weekly-report.awl", "days=2")
	testkit.Equal(t, value, "null")
	testkit.Equal(t, notifications, []string{"No commits in the last 2 days, so there is no report."})

	value, notifications = e.run("weekly-report.awl", "days=7")
	testkit.Equal(t, value, `"Search is faster."`)
	testkit.Equal(t, notifications, []string{"The report is ready: steward reports show weekly-DATE"})
	testkit.Contains(t, e.report("weekly-*.md"), `["Speed up search"]`)
}

func TestExamplePollUntilDone(t *testing.T) {
	e := newExampleRig(t, map[string]exampleTask{
		"check_run": runBackticked(func(output string) exampleArgs {
			// Any other status would make the test wait for minutes.
			return exampleArgs{"status": "completed", "conclusion": groupIn(output, `"conclusion":"(\w+)"`)}
		}),
	})
	gh := e.write("bin/gh", "#!/bin/sh\n"+`[ "$*" = "run view --json status,conclusion 42" ] && echo '{"conclusion":"success","status":"completed"}'`)
	testkit.Check(t, os.Chmod(gh, 0o755))
	t.Setenv("PATH", filepath.Dir(gh)+string(os.PathListSeparator)+os.Getenv("PATH"))

	value, notifications := e.run("poll-until-done.awl", "run_id=42")
	testkit.Equal(t, value, `"success"`)
	testkit.Equal(t, notifications, []string{"Run 42 has finished: success"})
}

// A pollHost has a CI run finish at a given check, and only adds up the waits.
type pollHost struct {
	awl.Host
	doneAt, checks int
	waited         time.Duration
}

func (h *pollHost) Task(context.Context, awl.Step, awl.Assignment) (awl.Report, error) {
	if h.checks++; h.checks == h.doneAt {
		return awl.Report{Values: awl.Vars{"status": awl.TextValue("completed"), "conclusion": awl.TextValue("failure")}}, nil
	}
	return awl.Report{Values: awl.Vars{"status": awl.TextValue("in_progress")}}, nil
}

func (h *pollHost) Wait(_ context.Context, _ awl.Step, d time.Duration) error {
	h.waited += d
	return nil
}

func (*pollHost) Notify(context.Context, awl.Step, string) error { return nil }
func (*pollHost) Log(awl.Step, awl.Severity, string)             {}

func TestExamplePollsEveryFiveMinutesAndGivesUp(t *testing.T) {
	script := testkit.Must(awl.Parse("poll.awl", testkit.ReadFile(t, filepath.Join(examplesDir, "poll-until-done.awl"))))
	vars := awl.Vars{"run_id": awl.TextValue("42")}

	host := &pollHost{doneAt: 4}
	result := testkit.Must(awl.Run(t.Context(), script, vars, host))
	testkit.Check(t, result.Err())
	testkit.Equal(t, result.Return.String(), "failure")
	testkit.Equal(t, host.waited, 15*time.Minute)

	host = &pollHost{}
	result = testkit.Must(awl.Run(t.Context(), script, vars, host))
	testkit.Fails(t, result.Err(), "Run 42 has not finished after 24 checks.")
	testkit.Equal(t, host.checks, 24)
}

func TestExamplesAndTheReferencesScriptsHaveNoProblems(t *testing.T) {
	sources := map[string]string{}
	for i, block := range groupsIn(testkit.ReadFile(t, "../../docs/awl.md"), "(?s)^```awl\n(.*?)^```") {
		sources[fmt.Sprint("block ", i+1, " of awl.md")] = block
	}
	if len(sources) == 0 {
		t.Error("awl.md has no scripts")
	}
	for _, path := range testkit.Must(filepath.Glob(examplesDir + "/*.awl")) {
		sources[path] = testkit.ReadFile(t, path)
	}
	builtIn := slices.Collect(maps.Keys(awl.BuiltIns(time.Now())))
	for name, source := range sources {
		script, err := awl.Parse(name, source)
		testkit.Check(t, err)
		if problems := awl.Check(script, builtIn).Problems; len(problems) > 0 {
			t.Error(problems)
		}
	}
}
