package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

// reads fails unless a page is there and holds the texts, in that order.
func (s *site) reads(path string, texts ...string) string {
	s.t.Helper()
	status, body := s.get(path)
	if status != http.StatusOK {
		s.t.Fatalf("%s: status %d: %s", path, status, body)
	}
	_, rest, _ := strings.Cut(html.UnescapeString(body), "<main")
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			s.t.Fatalf("%s lacks %q in:\n%s", path, text, rest)
		}
		rest = after
	}
	return body
}

// submit fails unless a form is accepted, and returns its notice and where it leads.
func (s *site) submit(path string, fields ...string) (result struct{ Notice, Next string }) {
	s.t.Helper()
	status, body := s.post(path, fields...)
	if status != http.StatusOK {
		s.t.Fatalf("%s: status %d: %s", path, status, body)
	}
	testkit.Check(s.t, json.Unmarshal([]byte(body), &result))
	return result
}

// refuses fails unless a form is turned down with a text.
func (s *site) refuses(text, path string, fields ...string) {
	s.t.Helper()
	status, body := s.post(path, fields...)
	if status/100 != 4 || !strings.Contains(body, text) {
		s.t.Errorf("%s %q: got %d %s, want a refusal with %q", path, fields, status, body, text)
	}
}

// waitingItem returns the path of the one item in the inbox.
func (s *site) waitingItem() string {
	s.t.Helper()
	var inbox []session.Exchange
	s.until("one item in the inbox", func() bool {
		inbox = testkit.Must(s.Sessions.Inbox(s.t.Context()))
		return len(inbox) == 1
	})
	return "/inbox/" + inbox[0].ID
}

func (s *site) askToWrite() (run string) {
	return s.ask("conservative", "Write it", testkit.Use("write_file", `{"path": "a.txt", "content": "new\n"}`), testkit.Say("Finished."))
}

func TestTodayHasWhatWaitsRanAndComes(t *testing.T) {
	s := newSite(t)
	s.reads("/", "All clear", "Nothing has run yet")
	s.seed()
	s.reads("/", "Waiting for you</dt><dd>3", "Spent today</dt><dd>$0.0", "replicas: 6", "Latest runs", "Check the status page", "Coming up", "morning-briefing", "Notifications", "Two meetings today")
}

func TestAnItemIsSettled(t *testing.T) {
	for _, c := range []struct {
		verdict, file, told string
		grants              int
	}{{"approve", "new\n", "Updated", 0}, {"always", "new\n", "Updated", 1}, {"deny", "old\n", "not today", 0}} {
		t.Run(c.verdict, func(t *testing.T) {
			s := newSite(t)
			file := testkit.WriteFile(t, filepath.Join(s.ws, "a.txt"), "old\n")
			run, item := s.askToWrite(), s.waitingItem()
			s.reads(item, `t-removed">-old`, `t-added">+new`)
			s.refuses("needs an approval", item, "verdict", "answer", "text", "yes")
			s.refuses("must be approve", item)
			s.submit(item, "verdict", c.verdict, "text", "not today")
			s.reaches(run, session.Done)
			testkit.Equal(t, testkit.ReadFile(t, file), c.file)
			testkit.Contains(t, s.api.Last().Results[0], c.told)
			testkit.Equal(t, len(testkit.Must(s.Policy.Grants(t.Context()))), c.grants)
			s.reads(item, "This one is settled")
			s.refuses("answered or withdrawn", item, "verdict", "approve")
		})
	}
}

func TestAChoiceIsTakenByItsPlaceEvenIfItIsANumber(t *testing.T) {
	s := newSite(t)
	run := s.ask("", "Scale", testkit.Use("ask_user", `{"question": "How many?", "choices": ["8", "1"]}`), testkit.Say("ok"))
	s.refuses("Type an answer", s.waitingItem(), "verdict", "answer", "text", " ")
	s.refuses("that choice", s.waitingItem(), "choice", "2")
	s.submit(s.waitingItem(), "choice", "0")
	s.reaches(run, session.Done)
	testkit.Contains(t, s.api.Last().Results[0], "8")
}

func TestTheNotificationOfAnApprovalLinksToIt(t *testing.T) {
	for _, public := range []string{"", "https://steward.example"} {
		t.Run(public, func(t *testing.T) {
			s := newSite(t, "STEWARD_PUBLIC_URL="+public, "STEWARD_AUTONOMY=conservative", "STEWARD_ALERT_CHANNELS=console")
			s.api.Follow(testkit.Steps(testkit.Use("write_file", `{"path": "a.txt", "content": "x"}`)))
			s.addAction(`{"name": "note", "prompt": "Write", "trigger": {"type": "webhook"}}`)
			s.submit("/actions/note/run")
			item := s.waitingItem()
			s.until("a notification", func() bool { return testkit.Must(s.Outbox.Latest(t.Context())) > 0 })
			if public == "" {
				public = s.URL
			}
			testkit.Equal(t, testkit.Must(s.Outbox.After(t.Context(), 0, 1))[0].Link, public+item)
		})
	}
}

func TestRunsArePagedAndFiltered(t *testing.T) {
	s := newSite(t)
	for i := range 52 {
		s.ask("", fmt.Sprintf("Job %02d", i), testkit.Say("ok"))
	}
	s.ask("", "Raise it by 5%", testkit.Reply{Status: 400, Text: "no"})
	rows := func(path string) int { return strings.Count(s.reads(path), `<tr id="run-`) }
	older := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(s.reads("/runs?status=done", "Job 51", "Job 02"))[1]
	s.reads(html.UnescapeString(older), "Job 01", "Job 00", "Newest")
	for path, want := range map[string]int{
		html.UnescapeString(older): 2, "/runs": 50, "/runs?status=failed": 1, "/runs?q=%25": 1, "/runs?q=07+JOB": 1, "/runs?kind=workflow": 0,
	} {
		if got := rows(path); got != want {
			t.Errorf("%s has %d rows, want %d", path, got, want)
		}
	}
}

func TestARunShowsItsCallsDecisionsAndChildren(t *testing.T) {
	s := newSite(t)
	runs := s.seed()
	s.reads("/runs/"+runs.done, "<strong>renew the certificate</strong>", "<b>Prompt</b>", "<b>openai/gpt-4o</b>", "$0.0066",
		"<b>read_file</b>", "Book the room", "<b>Allowed</b>", "<b>write_file</b>", "Changed files", "todo.md")
	s.reads("/runs/"+runs.approval, "Needs approval", "<b>write_file</b>", `data-status="waiting"`, "<b>Asked</b>")
	body := s.reads("/runs/"+runs.workflow, "Which team", "<b>list_tickets</b>", "<b>assign #1</b>", "<b>assign #2</b>", `task done" data-line="2"`, `task waiting" data-line="10"`)
	children := regexp.MustCompile(`class="truncate" href="(/runs/\w+)"`).FindAllStringSubmatch(body, -1)
	testkit.Equal(t, len(children), 3)
	s.reads(children[2][1], "The run that started this one", "Which team", "<b>ask_user</b>")
}

func TestARunShowsArgumentsAsTheyWereWritten(t *testing.T) {
	s := newSite(t)
	run := s.ask("", "Look", testkit.Use("grep", `{"pattern": "a < b && c"}`), testkit.Say("Nothing."))
	if body := s.reads("/runs/"+run, "<b>grep</b>"); strings.Contains(body, `\u003c`) {
		t.Errorf("the arguments are escaped:\n%s", body)
	}
}

func TestSubagentsAreListedUnderTheirCall(t *testing.T) {
	s := newSite(t)
	s.api.Follow(func(r testkit.Request) testkit.Reply {
		if r.Round == 0 && !strings.Contains(r.Text, "You are a subagent") {
			return testkit.Use("delegate", `{"tasks": ["Look north", "Look south"]}`)
		}
		return testkit.Say("Nothing there.")
	})
	run := s.Ask(t.Context(), assistant.Message{Text: "Search", Options: session.Options{Workspace: s.ws}}, nobody{}).Run
	s.reads("/runs/"+run, "4 requests", "<b>delegate</b>", "Look north</a>", "Look south</a>", "<b>openai/gpt-4o</b>")
}

func TestTheFlowchartMarksAFailureAndAWait(t *testing.T) {
	s := newSite(t)
	s.api.Follow(testkit.Steps(testkit.Use("finish_task", `{"status": "failed", "reason": "no network"}`)))
	script := testkit.WriteFile(t, filepath.Join(s.ws, "a.awl"), "@start\n@task probe @continue-on-failure\nGoal: Probe\n@end\n@wait 2h\n@end\n")
	s.submit("/new-action", "name", "flow", "type", "webhook", "prompt", script)
	page := s.submit("/actions/flow/run").Next
	s.reaches(strings.TrimPrefix(page, "/runs/"), session.Sleeping)
	s.reads(page, "wakes", "in 2 h", "no network", "<b>Wait</b>", `failed" data-line="2"`, `waiting" data-line="5"`)
}

func TestARunIsResumedCancelledAndUndone(t *testing.T) {
	s := newSite(t)
	run := s.ask("", "Write", testkit.Reply{Status: 400, Text: "not now"})
	s.reads("/runs/"+run, "/resume", "not now")
	s.api.Follow(testkit.Steps(testkit.Use("write_file", `{"path": "b.txt", "content": "x"}`), testkit.Say("ok")))
	s.submit("/runs/" + run + "/resume")
	s.reaches(run, session.Done)
	s.refuses("already ended", "/runs/"+run+"/cancel")

	s.reads("/runs/"+run, "/undo")
	file := testkit.WriteFile(t, filepath.Join(s.ws, "b.txt"), "edited since")
	s.refuses("left as they are", "/runs/"+run+"/undo")
	testkit.WriteFile(t, file, "x")
	testkit.Contains(t, s.submit("/runs/"+run+"/undo").Notice, "1 change to files")
	if _, err := os.Stat(file); err == nil {
		t.Error("the file is still there")
	}

	run = s.askToWrite()
	s.submit("/runs/" + run + "/cancel")
	s.reaches(run, session.Cancelled)
	s.reads("/inbox", "Nothing waits")
}

func TestMistakenAddressesGetAPage(t *testing.T) {
	s := newSite(t)
	for path, want := range map[string]int{
		"/nowhere": 404, "/runs/none": 404, "/runs?before=none": 404, "/runs?status=odd": 400, "/actions/none": 404, "/actions/none/edit": 404,
	} {
		if status, body := s.get(path); status != want || !strings.Contains(body, "Go to Today") {
			t.Errorf("%s: got %d, want %d and a page: %s", path, status, want, body)
		}
	}
}

func TestAFormWorksWithoutScript(t *testing.T) {
	s := newSite(t)
	s.addAction(`{"name": "a", "prompt": "Go", "trigger": {"type": "webhook"}}`)
	for from, want := range map[string]string{s.URL + "/actions?x=1": "/actions?x=1", s.URL + "//elsewhere.example": "/elsewhere.example", "": "/"} {
		response := s.send(http.MethodPost, "/actions/a/enable", "enabled=false", "Referer", from)
		testkit.Check(t, response.Body.Close())
		testkit.Equal(t, response.StatusCode, http.StatusSeeOther)
		testkit.Equal(t, response.Header.Get("Location"), want)
		cookie := response.Cookies()[0]
		_, body := s.fetch(http.MethodGet, "/actions", "", "Cookie", cookie.Name+"="+cookie.Value)
		testkit.Contains(t, body, "Disabled a.")
	}
}

func TestAPageIsSentAgainWhenItChanges(t *testing.T) {
	s := newSite(t)
	response := s.send(http.MethodGet, "/inbox", "", "Accept", "text/event-stream")
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	testkit.Contains(t, testkit.Must(stream.ReadString('\n')), "Nothing waits")
	s.askToWrite()
	testkit.Equal(t, testkit.Must(stream.ReadString('\n')), "\n")
	testkit.Contains(t, testkit.Must(stream.ReadString('\n')), "(1) Inbox")
}

func TestNoPageShowsASecret(t *testing.T) {
	const secret = "s3cr3t+&<value>-0451" // escaping would keep a search of the HTML from finding it
	s := newSite(t)
	run := s.ask("", "Use "+secret, testkit.Use("ask_user", `{"question": "Is **`+secret+`** right?", "choices": ["`+secret+`"]}`))
	s.addAction(`{"name": "hook", "prompt": "Send ` + secret + `", "trigger": {"type": "webhook", "secret": "hush-0451"}}`)
	s.Home.Secrets.Add(secret) // only now, so that it is in the log
	for _, path := range []string{"/", "/inbox", "/runs", "/runs/" + run, "/actions/hook", "/actions/hook/edit"} {
		if body := s.reads(path, "[secret]"); strings.Contains(body, "-0451") {
			t.Errorf("%s shows a secret:\n%s", path, body)
		}
	}
}
