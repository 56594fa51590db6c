//go:build integration

package web_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/memory/chart"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/usage"
)

// officeIs waits until the graph's card for the office shows a text.
func (b *browser) officeIs(text string) {
	b.t.Helper()
	b.wait(fmt.Sprintf(`document.querySelector('.kg-card [title="place:office"]').parentNode.innerText.trim().endsWith(%q)`, text))
}

func (b *browser) setClock(name, value string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`(e => (e.value = %q, e.dispatchEvent(new Event("input", {bubbles: true}))))(document.querySelector("#kg-%s [type=datetime-local]"))`, value, name))
}

// travel works both controls, and leaves them on what was wrongly believed in July 2024.
func (b *browser) travel() {
	b.t.Helper()
	const places = `[...document.querySelectorAll(".kg-card div")].map(card => card.getBoundingClientRect()).map(r => [r.x + scrollX, r.y + scrollY])`
	before := b.eval(places)
	b.officeIs("Porto")
	b.fill("#kg-true_at [type=range]", kb.ArrowLeft+kb.ArrowLeft)
	b.officeIs("Lyon")
	b.sees("True at 1 Mar 2024")
	b.press(kb.Home)
	b.officeIs("Nothing at this time")
	b.sees("Facts that hold: 0 of 12. Links: 0.")
	testkit.Equal(b.t, b.eval(places), before)
	b.click("#kg-true_at button")
	b.sees("Facts that hold: 11 of 12. Links: 8.")

	b.setClock("true_at", "2024-07-01T00:00")
	b.officeIs("Porto")
	b.setClock("known_at", "2024-07-01T00:00")
	b.officeIs("Lyon")
	testkit.Equal(b.t, b.eval(places), before)
}

// openViz loads what steward memory viz writes.
func (b *browser) openViz() {
	b.t.Helper()
	page := testkit.Must(chart.Page("Memory", testkit.Must(b.site.Memory.Graph(b.t.Context(), memory.Focus{})), chart.Options{Clean: b.site.Home.Secrets.Mask}))
	b.do(chromedp.Navigate("file://" + testkit.WriteFile(b.t, filepath.Join(b.t.TempDir(), "memory.html"), page)))
	b.sees("Facts that hold")
}

func TestTheTimeControls(t *testing.T) {
	s := newSite(t)
	s.remember("")
	b := s.browse()
	b.openViz()
	b.travel()
	testkit.Equal(t, b.eval(`performance.getEntriesByType("resource").length`), "0")

	b.open("/memory/graph")
	b.travel()
	b.wait(`location.search.includes("known_at=2024-07-01")`)
	testkit.Must(s.Memory.Add(t.Context(), memory.Fact{Type: "note", Key: "news", Text: "Learnt just now", ValidFrom: time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)}))
	b.sees("of 13.")
	b.officeIs("Lyon") // the news has added a stop to each control, and moved neither
	b.open("/memory/graph" + b.eval("location.search"))
	b.officeIs("Lyon")
	b.click("#kg-known_at button")
	b.sees("Learnt just now")
}

func TestAFactIsFoundAndCorrectedInTheBrowser(t *testing.T) {
	s := newSite(t)
	s.remember("")
	b := s.browse()
	b.open("/memory")
	b.fill("[name=q]", "Porto")
	b.wait(`document.querySelectorAll("#found li").length == 1`)
	b.click("#found .cover")
	b.sees("Versions and their sources")
	b.click("#correct summary")
	b.fill("#correct textarea", kb.End+", by the river")
	b.click("#correct button")
	b.wait(`document.querySelector(".statement").innerText == "The office is in Porto, by the river"`)
	b.click("#expire summary")
	b.click("#expire button")
	b.wait(`document.querySelector(".head").innerText.includes("no longer true")`)
}

func TestMarkupInFactsAndReportsStaysText(t *testing.T) {
	const markup = `</p></textarea></script>"><u id=made>x</u><img src=/made>`
	s := newSite(t)
	entity := testkit.Must(s.Memory.Add(t.Context(), memory.Fact{Type: markup, Key: markup, Text: markup, Tags: []string{markup}, Source: memory.Source{Tool: markup, Run: markup}})).Entity()
	testkit.Must(s.Memory.Add(t.Context(), memory.Fact{Type: "note", Key: "plain", Text: "Plain"}))
	testkit.Check(t, s.Memory.Link(t.Context(), "plain", markup, entity, memory.Source{}))
	s.writeReport("a.md", "Text "+markup+"\n\n"+markup+"\n\n![picture](/made)")
	s.writeReport("b.tsv", markup+"\n"+markup)
	s.writeReport("c.jsonl", fmt.Sprintf(`{%q: %[1]q}`, markup))
	s.writeReport("d.jsonl", markup)

	b := s.browse()
	check := func() {
		t.Helper()
		b.sees("<u id=made>")
		testkit.Equal(t, b.eval(`document.querySelectorAll("#made, main img").length`), "0")
	}
	for _, path := range []string{"/reports/a.md", "/reports/b.tsv", "/reports/c.jsonl", "/reports/d.jsonl", "/memory/graph", "/memory/fact?id=plain", "/memory?q=made"} {
		b.open(path)
		check()
	}
	b.click("#found .cover")
	b.sees("Versions and their sources")
	check()
	b.openViz()
	check()
}

func TestMemoryReportsAndUsageFitEveryScreen(t *testing.T) {
	s := newSite(t, "STEWARD_BUDGET_DAY=5")
	b := s.browse()
	for _, path := range []string{"/memory", "/memory/graph", "/reports", "/usage"} {
		b.open(path)
		b.shoot(filepath.Base(path) + "-empty")
	}

	s.remember(s.ask("", "Hello", testkit.Say("Hi")))
	s.writeReport("weekly-review.md", "# Week 23\n\nThree deploys, and **no incidents**.\n\n## Open\n\n- Renew the certificate\n- Raise `max_connections`\n\n| Service | Errors |\n|---|--:|\n| checkout | 12 |\n| search | 3 |\n")
	s.writeReport("tickets.csv", "key,summary,status,age_days\n"+strings.Repeat("WEB-1,The basket forgets its contents after signing in,Open,12\nWEB-2,Search is slow,In review,3\n", 4))
	for i := range 28 * 3 {
		size := int64(20_000 + i*7919%60_000)
		testkit.Must(s.DB.Exec(t.Context(), `INSERT INTO usage_by_day VALUES ($1, $2, $3, 40, $4, $5, $6, $4) ON CONFLICT DO NOTHING`,
			store.Time{Time: usage.Midnight(time.Now().AddDate(0, 0, -i/3))}, []string{"(ask)", "morning-briefing", "ticket-triage"}[i%3],
			[]string{"anthropic/claude-sonnet-4-6", "anthropic/claude-haiku-4-5"}[i%3/2], 2*size, size/2, size*int64(8+i%7)))
	}
	for name, path := range map[string]string{
		"memory": "/memory", "graph": "/memory/graph", "fact": "/memory/fact?id=office",
		"reports": "/reports", "report": "/reports/weekly-review.md", "table": "/reports/tickets.csv", "usage": "/usage",
	} {
		b.open(path)
		b.eval(`document.querySelector("#correct")?.toggleAttribute("open")`)
		b.shoot(name)
	}
	b.openViz()
	b.shoot("viz")
}
