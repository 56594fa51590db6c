//go:build integration

package web_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

func (b *browser) say(text string) {
	b.t.Helper()
	b.fill("#message", text)
	b.click("#send")
}

func (b *browser) idle() {
	b.t.Helper()
	b.wait(`document.getElementById("stop").hidden`)
}

// texts joins the texts of all that a selector matches.
func (b *browser) texts(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.trim()).join("|")`, selector))
}

func TestSigningInLeadsToThePageThatWasAskedFor(t *testing.T) {
	s := newSite(t)
	b := s.stranger()
	b.do(chromedp.Navigate(s.URL + "/chat?session=trip"))
	b.fill("#token", "wrong\r")
	b.sees("not this bot’s token")
	b.shoot("signin")
	b.fill("#token", s.Token+"\r")
	b.sees("What can I do for you?")
	testkit.Equal(t, b.eval("location.pathname + location.search + document.cookie"), "/chat?session=trip")

	b.click(`[action="/signout"] button`)
	b.sees("Sign in to Steward")
	b.do(chromedp.Navigate(s.URL + "/inbox"))
	b.sees("Sign in to Steward")

	_, link, _ := s.command("web")
	b.do(chromedp.Navigate(strings.TrimSpace(link)))
	b.wait(`document.getElementById("nav") && location.search === ""`)
}

func TestAChatWithAnApproval(t *testing.T) {
	s := newSite(t, "STEWARD_AUTONOMY=conservative").serveCommands()
	workspace := testkit.Must(s.Workspace(action.Action{}))
	testkit.WriteFile(t, filepath.Join(workspace, "page.txt"), `<img src="x" onerror="document.title = 'run'"><b id="bold">bold</b>`)
	s.ask("standard", "Summarise yesterday's build failures", testkit.Say("None."))
	b := s.browse()
	b.open("/chat")
	b.sees("What can I do for you?")
	b.shoot("chat-empty")

	s.api.Follow(testkit.Steps(
		testkit.Reply{Text: "I will read it first.", Calls: []testkit.Call{{Name: "read_file", Args: `{"path": "page.txt"}`}}},
		testkit.Use("write_file", `{"path": "trip.md", "content": "# Lyon\n\n- Friday: the old town\n- Saturday: the market\n"}`),
		testkit.Say("Saved as `trip.md`.\n\n| Day | Plan |\n|---|---|\n| Friday | The **old town** |\n| Saturday | The market |\n\n```sh\ncat trip.md # to read it\n```")))
	b.say("Plan a weekend in Lyon from page.txt")
	b.sees("Needs approval")
	b.shoot("chat-approval")
	testkit.Equal(t, testkit.ReadFile(t, filepath.Join(workspace, "trip.md")), "")
	b.click(`#pending button[value="approve"]`)
	b.sees("Saved as")
	b.idle()
	testkit.Contains(t, testkit.ReadFile(t, filepath.Join(workspace, "trip.md")), "# Lyon")
	testkit.Equal(t, b.texts(`.tool[data-state="done"] b`), "read_file|write_file")
	b.click(".tool summary")
	b.sees(`<b id="bold">bold</b>`)
	testkit.Equal(t, b.texts("#bold, #log img, .question"), "")
	b.wait(`document.querySelector("#session-list [aria-current]")?.textContent.includes("Plan a weekend")`)
	b.shoot("chat")

	before := b.texts("#log > *")
	b.open(b.eval("location.pathname + location.search"))
	b.sees("Saved as")
	testkit.Equal(t, b.texts("#log > *"), before)
}

func TestAReconnectInMidStreamLosesAndDoublesNothing(t *testing.T) {
	s := newSite(t)
	pieces := make(chan string, 1)
	s.api.Follow(testkit.Steps(
		testkit.Reply{Text: "Looking.", Calls: []testkit.Call{{Name: "list_directory", Args: `{"path": "."}`}}}, testkit.Reply{Pieces: pieces, Text: "five"}))
	line := s.throughLine()
	b := s.browse()
	b.open("/chat")
	b.say("Count")
	pieces <- "one "
	b.sees("one")

	line.cut()
	pieces <- "two "
	pieces <- "three "
	line.mend()
	b.sees("three")
	testkit.Equal(t, b.texts(".said p, .tool b, .reply"), "Count|Looking.|list_directory|one two three")

	line.cut() // this time, the reply ends meanwhile
	pieces <- "four "
	close(pieces)
	s.reaches(testkit.Must(s.Sessions.Runs(t.Context(), session.Filter{}))[0].ID, session.Done)
	testkit.Equal(t, b.texts("#partial .reply"), "one two three")
	line.mend()
	b.idle()
	testkit.Equal(t, b.texts(".said p, .tool b, .reply"), "Count|Looking.|list_directory|one two three four five")
}

func TestTheComposerCompletesAttachesAndStops(t *testing.T) {
	s := newSite(t).serveCommands()
	b := s.browse()
	b.open("/chat")
	b.fill("#message", "/s")
	b.sees("/search")
	b.shoot("chat-completion")
	b.press("\bauto")
	b.wait(`document.querySelectorAll("#completions li").length === 1`)
	b.press("\t")
	b.sees("Ask before any change")
	b.press("\t\r")
	b.sees("autonomy is conservative")

	b.say("/model")
	b.sees("Which model?")
	b.shoot("chat-command")
	b.fill(".asking input", "openai/gpt-4o-mini\r")
	b.wait(`document.getElementById("standing").textContent.includes("gpt-4o-mini")`)
	b.say("/nosuch")
	b.wait(`document.getElementById("message").value.trim() === "/nosuch"`)
	b.eval(`document.getElementById("message").value = ""`)

	b.eval(`(async () => {
		const given = (...files) => { const data = new DataTransfer(); for (const file of files) data.items.add(file); return data; };
		const canvas = new OffscreenCanvas(160, 90), box = document.getElementById("message");
		canvas.getContext("2d").fillRect(20, 20, 120, 50);
		box.dispatchEvent(new ClipboardEvent("paste", { clipboardData: given(new File([await canvas.convertToBlob()], "pasted.png")) }));
		box.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: given(new File(["Buy milk"], "dropped.txt"), new File(["x"], "unwanted.txt")) }));
		const picker = document.getElementById("picker");
		picker.files = given(new File(["Buy bread"], "picked.txt")).files;
		picker.dispatchEvent(new Event("change"));
	})()`)
	b.sees("picked.txt")
	b.click(`[aria-label="Remove unwanted.txt"]`)
	s.api.Follow(testkit.Steps(testkit.Reply{Hang: true}))
	b.say("Read these")
	b.wait(`document.querySelector(".said img")?.naturalWidth === 160`)
	testkit.Equal(t, b.texts(".said .tag"), "pasted.png|dropped.txt|picked.txt")
	b.sees("Working")
	b.shoot("chat-working")
	b.click("#stop")
	b.sees("Stopped.")

	s.api.Follow(testkit.Steps(testkit.Say("1. Tidy up")))
	b.say("/plan Tidy")
	b.sees("until you approve")
	b.shoot("chat-plan")
	b.click(`#plan .danger`)
	b.sees("The plan is dropped.")
	b.say("/clear")
	b.sees("What can I do for you?")
}

func TestALongSessionFromTheTerminalIsPaged(t *testing.T) {
	s := newSite(t)
	s.api.Follow(func(r testkit.Request) testkit.Reply {
		if r.Round%2 == 0 {
			return testkit.Use("list_directory", `{"path": "."}`)
		}
		return testkit.Say("ok")
	})
	var want []string
	ask := func(i int) {
		want = append(want, fmt.Sprint("message ", i), "list_directory", "ok")
		testkit.Check(t, s.Ask(t.Context(), assistant.Message{Session: "long", Text: fmt.Sprint("message ", i), Options: session.Options{Workspace: s.ws}}, nobody{}).Err)
	}
	for i := range 45 {
		ask(i)
	}
	b := s.browse()
	b.open("/chat/long")
	b.sees("message 44")
	ask(45)
	b.wait(`document.querySelectorAll(".said")[document.querySelectorAll(".said").length - 1].textContent.includes("45") && document.getElementById("stop").hidden`)
	b.click("#earlier")
	b.wait(`document.getElementById("earlier").hidden`)
	testkit.Equal(t, b.texts(`.said p, .tool[data-state="done"] b, .reply`), strings.Join(want, "|"))
}
