//go:build integration

package web_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

// unlabelled lists the controls that a screen reader could not name.
const unlabelled = `[...document.querySelectorAll("a, button, select, textarea, input:not([type=hidden])")]
	.filter(e => !(e.labels?.length || e.ariaLabel || e.matches("a, button") && e.textContent.trim())).map(e => e.outerHTML)`

func TestThePagesFitEveryScreen(t *testing.T) {
	s := newSite(t)
	b := s.browse()
	look := func(name, path string) {
		b.open(path)
		b.shoot(name)
		testkit.Equal(t, b.eval(unlabelled), "")
	}
	for name, path := range map[string]string{"today": "/", "inbox": "/inbox", "runs": "/runs", "actions": "/actions"} {
		look(name+"-empty", path)
	}
	runs := s.seed()
	for name, path := range map[string]string{
		"today": "/", "inbox": "/inbox", "runs": "/runs", "actions": "/actions", "action": "/actions/morning-briefing", "action-new": "/new-action",
		"run": "/runs/" + runs.done, "run-failed": "/runs/" + runs.failed, "run-workflow": "/runs/" + runs.workflow,
	} {
		look(name, path)
	}
}

// tabTo presses Tab until the focus is on what a selector matches.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	for range 60 {
		if b.press("\t"); b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

func TestMarkupFromToolsAndModelsStaysText(t *testing.T) {
	s := newSite(t)
	const markup = "<img src=//other.example/a.png onerror=hit=1><script>hit=1</script><style>*{display:none}</style>"
	testkit.WriteFile(t, filepath.Join(s.ws, "page.txt"), markup)
	b := s.browse()
	b.open("/") // so that it arrives by the stream too
	run := s.ask("conservative", markup,
		testkit.Reply{Text: markup + " ![](http://other.example/b.png) [x](javascript:hit=1)", Calls: []testkit.Call{{Name: "read_file", Args: `{"path": "page.txt"}`}}},
		testkit.Use("write_file", `{"path": "copy.html", "content": "`+markup+`"}`))
	for _, path := range []string{"", "/inbox", "/runs", "/runs/" + run} {
		if path != "" {
			b.open(path)
		}
		b.sees(markup)
		b.eval(`document.querySelectorAll("details").forEach(d => d.open = true)`)
		testkit.Equal(t, b.eval(`[window.hit, document.querySelectorAll("main :is(img, script, style, [href^=javascript])").length]`), ",0")
	}
	testkit.Contains(t, b.eval(`document.querySelector(".by-tool .output").innerText`), markup)
}

func TestAnApprovalIsDeniedByKeyboardWhileThePageChanges(t *testing.T) {
	s := newSite(t)
	first, second := s.askToWrite(), s.askToWrite()
	b := s.browse()
	b.open("/")
	b.tabTo(`#nav [href="/inbox"]`)
	b.press("\r")
	b.wait(`document.title.startsWith("(2) Inbox") && "connected" in document.documentElement.dataset`)
	b.tabTo("#inbox section:nth-of-type(2) input")
	b.press("not ")

	testkit.Check(t, s.Cancel(t.Context(), first)) // the item above goes, and another comes
	s.askToWrite()
	b.wait(fmt.Sprintf(`document.querySelectorAll(".question").length == 2 && !document.querySelector('[href="/runs/%s"]')`, first))
	b.press("today\r")
	b.sees("Denied.")
	s.reaches(second, session.Done)
	testkit.Contains(t, s.api.Last().Results[0], "not today")

	b.wait(`document.title.startsWith("(1)")`)
	b.tabTo(`[value="approve"]`)
	b.press(" ")
	b.sees("Nothing waits for you")
}

func TestARunsPageFollowsItThroughARestart(t *testing.T) {
	s := newSite(t)
	run := s.askToWrite()
	b := s.browse()
	b.open("/runs/" + run)
	b.click(".by-tool summary")
	s.stop()
	b.sees("The daemon does not answer")
	s.start()
	b.wait(`document.getElementById("offline").hidden`)
	b.click(`[value="approve"]`)
	b.sees("Finished.")
	testkit.Equal(t, b.eval(`[...document.querySelectorAll("details")].map(d => d.open)`), "false,false,true,false")
	b.wait(`document.getElementById("undo")`)
	b.click("#undo button")
	b.sees("Took back 1 change")
}

func TestRunsAreFilteredAsYouType(t *testing.T) {
	s := newSite(t)
	s.ask("", "Water the plants", testkit.Say("ok"))
	s.ask("", "Feed the cat", testkit.Say("ok"))
	b := s.browse()
	b.open("/runs")
	b.fill(`[name="q"]`, "plants")
	b.wait(`location.search == "?q=plants" && document.querySelectorAll("tbody tr").length == 1`)
	b.sees("Water the plants")
}

func TestTheFormPreviewsTheFiringsAsYouType(t *testing.T) {
	s := newSite(t)
	b := s.browse()
	b.open("/new-action")
	b.fill(`[name="name"]`, "leap")
	b.fill(`[name="prompt"]`, "Celebrate")
	b.tabTo(`[name="type"]`)
	b.press("On a c")
	b.tabTo(`[name="expr"]`)
	b.press("15 9 29")
	b.wait(`document.querySelector("#preview .banner")?.innerText.includes("15 9 29")`)
	b.press(" 2 *")
	b.wait(`[...document.querySelectorAll(".firings li")].filter(e => /29 February.*09:15/s.test(e.innerText)).length == 5`)
	b.press("\r")
	b.sees("Added leap.")
	b.sees("It has not fired yet")
}
