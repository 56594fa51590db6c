package web_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

type heard struct {
	ID, Type, Text, Status string
	Call                   struct{ Name string }
}

// listen reads a run's events after an id, until one is enough or the stream ends.
func (s *site) listen(run, after string, enough func(heard) bool) (events []heard) {
	s.t.Helper()
	response := s.send("GET", "/api/runs/"+run+"/events", "", "Last-Event-ID", after)
	defer response.Body.Close()
	id := ""
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		switch name, value, _ := strings.Cut(lines.Text(), ": "); name {
		case "id":
			id = value
		case "data":
			e := heard{ID: id}
			testkit.Check(s.t, json.Unmarshal([]byte(value), &e))
			if events = append(events, e); enough != nil && enough(e) {
				return events
			}
		}
	}
	return events
}

func isText(e heard) bool { return e.Type == "text" }

func story(events []heard) (lines []string) {
	for _, e := range events {
		lines = append(lines, strings.TrimSpace(e.Type+" "+e.Text+e.Call.Name+e.Status))
	}
	return lines
}

func lastID(events []heard) string { return events[len(events)-1].ID }

func TestAStreamGoesOnAfterAnyEvent(t *testing.T) {
	s := newSite(t)
	look := testkit.Call{Name: "list_directory", Args: `{"path": "."}`}
	run := s.ask("standard", "Look", testkit.Reply{Text: "Looking.", Calls: []testkit.Call{look, look}}, testkit.Say("Empty."))
	all := s.listen(run, "", nil)
	testkit.Equal(t, story(all), []string{
		"start", "text Looking.", "reply Looking.", "tool_call list_directory", "tool_call list_directory",
		"tool_result list_directory", "tool_result list_directory", "text Empty.", "reply Empty.", "done done",
	})
	for i, e := range all[:len(all)-1] {
		testkit.Equal(t, s.listen(run, e.ID, nil), all[i+1:])
	}
	for id, want := range map[string]int{lastID(all): http.StatusNoContent, "7": http.StatusBadRequest, "0-0--1-0-0-0-0-0": http.StatusBadRequest} {
		status, _ := s.fetch("GET", "/api/runs/"+run+"/events", "", "Last-Event-ID", id)
		testkit.Equal(t, status, want)
	}
}

func TestAStreamGoesOnInTheMiddleOfAReply(t *testing.T) {
	c := newSite(t).client()
	pieces := make(chan string, 1)
	c.api.Follow(testkit.Steps(testkit.Reply{Pieces: pieces, Text: "three"}))
	run := c.field("run", 202, "POST /api/runs", `{"prompt": "Count"}`)
	pieces <- "öne,"
	events := c.listen(run, "", isText)
	pieces <- "two,"
	events = append(events, c.listen(run, lastID(events), isText)...)
	close(pieces)
	c.reaches(run, session.Done)
	events = append(events, c.listen(run, lastID(events), nil)...)
	testkit.Equal(t, story(events), []string{"start", "text öne,", "text two,", "text three", "reply öne,two,three", "done done"})
}

func TestAReplyThatANewDaemonBeginsAgainIsRetried(t *testing.T) {
	c := newSite(t).client()
	pieces := make(chan string, 1)
	c.api.Follow(testkit.Steps(testkit.Reply{Pieces: pieces}))
	run := c.field("run", 202, "POST /api/runs", `{"prompt": "Go"}`)
	pieces <- "First"
	events := c.listen(run, "", isText)
	c.stop()
	c.api.Follow(testkit.Steps(testkit.Say("Second try")))
	c.start()
	testkit.Equal(t, story(c.listen(run, lastID(events), nil)), []string{"retry the reply has begun again", "text Second try", "reply Second try", "done done"})
}

func TestAStreamTellsOfARetryAndEndsWhenTheRunWaits(t *testing.T) {
	c := newSite(t).client()
	held, tries := make(chan string), 0
	c.api.Follow(func(r testkit.Request) testkit.Reply {
		if tries++; tries == 1 {
			return testkit.Reply{Status: 500, Text: "overloaded"}
		} else if r.Round == 0 {
			return testkit.Reply{Pieces: held, Calls: writeNote.Calls}
		}
		return testkit.Say("Written.")
	})
	run := c.field("run", 202, "POST /api/runs", `{"prompt": "Go", "autonomy": "conservative"}`)
	events := c.listen(run, "", func(e heard) bool { return e.Type == "retry" })
	testkit.Contains(t, events[1].Text, "overloaded")
	close(held)
	events = c.listen(run, lastID(events), nil)
	testkit.Equal(t, story(events), []string{"reply", "tool_call write_file", "done waiting"})

	c.call(202, "POST /api/inbox/"+c.field("id", 200, "GET /api/inbox", "")+"/approve", "")
	testkit.Equal(t, story(c.listen(run, lastID(events), nil)), []string{"tool_result write_file", "text Written.", "reply Written.", "done done"})
}
