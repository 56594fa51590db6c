package action_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// fileOf puts the first entry on line 2, and each on a line of its own.
func fileOf(entries ...string) string {
	return "{\"actions\": [\n" + strings.Join(entries, ",\n") + "\n]}\n"
}

func newBook(t *testing.T, entries ...string) *action.Book {
	testkit.Isolate(t, nil)
	b := &action.Book{Home: testkit.Must(home.Open(""))}
	if len(entries) > 0 {
		testkit.WriteFile(t, b.Path(), fileOf(entries...))
	}
	return b
}

// keys lists the valid actions, of which the built-in one comes last unless the file has it.
func keys(b *action.Book) string {
	var keys []string
	for _, a := range testkit.Must(b.Load()).Actions {
		keys = append(keys, a.Key())
	}
	return strings.Join(keys, " ")
}

func TestLoadSkipsInvalidActionsHoweverTheFileWasSaved(t *testing.T) {
	text := fileOf(job("é"), job("odd", `"trigger": {"type": "moon"}`), job("é"), `7`)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, content := range map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": string(wide),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBook(t)
			testkit.WriteFile(t, b.Path(), content)
			testkit.Equal(t, keys(b), "é kg-synthesis")
			problems := testkit.Must(b.Load()).Problems
			testkit.Equal(t, len(problems), 3)
			testkit.Contains(t, problems[0].String(), b.Path()+`:3: action "odd" is skipped`)
			testkit.Contains(t, problems[1].String(), `:4: action "é" is skipped: the action on line 2 is already called`)
			testkit.Contains(t, problems[2].String(), ":5: an action is skipped")
			testkit.Equal(t, testkit.Must(b.SetEnabled(t.Context(), "é", false)).Enabled, false)
		})
	}
}

func TestABrokenFileIsNamedAndNeverOverwritten(t *testing.T) {
	for text, want := range map[string]string{
		"": ":1: the file is empty", "[]": ":1: expected an object", "{\n\"actions\": [,": ":2:", "{\n\n\"actions\": {}}": `:3: "actions" must be a list`,
		"{\"actions\": [],\n\"actions\": []}":                                `:2: the key "actions" is there twice`,
		fileOf(job("a"), `{"name": "b", "enabled": false, "enabled": true}`): `:3: the key "enabled" is there twice`,
	} {
		b := newBook(t)
		testkit.WriteFile(t, b.Path(), text)
		_, err := b.Load()
		testkit.Fails(t, err, want)
		testkit.Equal(t, errors.As(err, new(*userfile.Error)), true)
		_, _, err = b.Add(t.Context(), parse(job("a")))
		testkit.Fails(t, err, want)
		testkit.Equal(t, testkit.ReadFile(t, b.Path()), text)
	}
}

func TestAChangeCannotRepeatAKey(t *testing.T) {
	b := newBook(t, job("a"))
	_, err := b.Update(t.Context(), "a", json.RawMessage(`{"trigger": {"type": "interval", "every": "1h", "every": "2h"}}`))
	testkit.Fails(t, err, `the key "every" is there twice`)
	testkit.Equal(t, keys(b), "a kg-synthesis")
}

func TestSavingKeepsWhatItDoesNotUnderstand(t *testing.T) {
	b := newBook(t)
	file := func(added string) string {
		return `{"zeta":1.50,"actions":[{"mine":12345678901234567890123,"prompt":"a > b & \u00e9","name":"a",` +
			`"trigger":{"every":"1H","type":"Interval","x":[]}` + added + `},{"name":"odd"},7],"alpha":{"b":1e999,"a":null}}`
	}
	testkit.WriteFile(t, b.Path(), file(""))
	testkit.Must(b.SetEnabled(t.Context(), "a", false))
	squeeze := strings.NewReplacer(" ", "", "\n", "").Replace
	testkit.Equal(t, squeeze(testkit.ReadFile(t, b.Path())), squeeze(file(`,"enabled":false`)))
}

func TestTheBuiltInActionIsDisabledAndNotDeleted(t *testing.T) {
	b := newBook(t)
	testkit.Fails(t, b.Delete(t.Context(), "kg-synthesis"), "disable it instead")
	testkit.Must(b.SetEnabled(t.Context(), "kg-synthesis", false))
	testkit.Equal(t, testkit.Must(b.Get("kg-synthesis")).Enabled, false)
	testkit.Fails(t, b.Delete(t.Context(), "kg-synthesis"), "disable it instead")

	testkit.Equal(t, keys(newBook(t, job("mine", `"prompt": "__builtin__:kg_synthesis"`))), "mine")
	// A reminder is set without asking, so it must not be a way to turn the built-in off.
	b = newBook(t, job("kg-synthesis", once("2027-01-05T14:00:00"), `"reminder": true, "prompt": "__builtin__:kg_synthesis"`))
	testkit.Equal(t, keys(b), "kg-synthesis@2027-01-05T14:00:00 kg-synthesis")
}

func TestAddingTheSameJobTwiceYieldsOne(t *testing.T) {
	b := newBook(t)
	const door = `"prompt": "p", "trigger": {"type": "mqtt", "topic": "door", "payload_contains": `
	for _, step := range []struct{ raw, saved string }{
		{job("a", `"prompt_arguments": {"x": {"m": 1, "n": 2}}`), "a"},
		{job("b", `"prompt": "Do a", "prompt_arguments": {"x": {"n": 2, "m": 1}}, "trigger": {"type": "interval", "every": "60m"}`), "a"},
		{job("c", `"prompt": "Do a"`), "c"},
		{job("open", door+`"open"}`), "open"},
		{job("shut", door+`"shut"}`), "shut"},
		{job("hook", `"prompt": "p", "trigger": {"type": "webhook"}`), "hook"},
		{job("other", `"prompt": "p", "trigger": {"type": "webhook"}`), "other"},
	} {
		saved, added, err := b.Add(t.Context(), parse(step.raw))
		testkit.Check(t, err)
		testkit.Equal(t, saved.Name, step.saved)
		testkit.Equal(t, added, step.saved == parse(step.raw).Name)
	}
	_, _, err := b.Add(t.Context(), parse(job("a", `"prompt": "Something else"`)))
	testkit.Fails(t, err, `a different action is already called "a"`)
}

func TestOneTimeActionsMayShareAName(t *testing.T) {
	b := newBook(t, job("tea", once("2027-01-05T14:00:00")), job("tea", once("2027-01-05T15:00:00")))
	testkit.Fails(t, b.Delete(t.Context(), "tea"), `name one of "tea@2027-01-05T14:00:00", "tea@2027-01-05T15:00:00"`)
	_, err := b.Update(t.Context(), "tea@2027-01-05T14:00:00", json.RawMessage("{"+once("2027-01-05T15:00:00")+"}"))
	testkit.Fails(t, err, "already called")
	testkit.Check(t, b.Delete(t.Context(), "tea@2027-01-05T14:00:00"))
	testkit.Check(t, b.Delete(t.Context(), "tea"))
	testkit.Equal(t, errors.Is(b.Delete(t.Context(), "tea"), action.ErrNotFound), true)
}

func TestUpdateMendsButNeverBreaks(t *testing.T) {
	b := newBook(t, job("a", `"max_turns": -1`))
	_, err := b.Get("a")
	testkit.Fails(t, err, ":2:")
	testkit.Must(b.Update(t.Context(), "a", json.RawMessage(`{"max_turns": null}`)))
	_, err = b.Update(t.Context(), "a", json.RawMessage(`{"prompt": null}`))
	testkit.Fails(t, err, `"prompt" is missing`)
	testkit.Equal(t, keys(b), "a kg-synthesis")
}

func TestConcurrentEditsAreAllKept(t *testing.T) {
	b := newBook(t)
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			for _, name := range []string{"same", fmt.Sprint(i)} {
				if _, _, err := b.Add(t.Context(), parse(job(name))); err != nil {
					t.Error(err)
				}
			}
			if _, err := b.Load(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	testkit.Equal(t, len(strings.Fields(keys(b))), 12+2)
}

func TestArchiveSurvivesACrash(t *testing.T) {
	entries := []string{job("tea", once("2027-01-05T11:00:00"), `"mine": 1`), job("old", once("2026-01-05T11:00:00")), job("hourly")}
	b := newBook(t, entries...)
	path := b.Home.Path("event-schedules-archive.jsonl")
	over := []action.Archived{{Key: "tea@2027-01-05T11:00:00", Reason: "completed"}, {Key: "old@2026-01-05T11:00:00", Reason: "expired"}, {Key: "hourly", Reason: "failed"}}
	testkit.Equal(t, testkit.Must(b.Archive(t.Context(), noon, over)), 2)
	testkit.Equal(t, testkit.Must(b.Archive(t.Context(), noon, over)), 0)
	whole := testkit.ReadFile(t, path)
	testkit.Contains(t, whole, `"mine":1,"status":"completed","archived_at":"2027-01-05T12:00:00Z","archive_reason":"completed"}`+"\n")

	// The process dies with this much of the archive written, and the book as it was.
	first := strings.Index(whole, "\n")
	for _, written := range []int{0, 10, first, first + 1, first + 10, len(whole)} {
		testkit.WriteFile(t, b.Path(), fileOf(entries...))
		testkit.WriteFile(t, path, whole[:written])
		testkit.Equal(t, testkit.Must(b.Archive(t.Context(), noon, over)), 2)
		testkit.Equal(t, keys(b), "hourly kg-synthesis")
		var sound string
		for line := range strings.Lines(testkit.ReadFile(t, path)) {
			if json.Valid([]byte(line)) {
				sound += line
			}
		}
		testkit.Equal(t, sound, whole)
	}
}

func TestTheArchiveKeepsAnActionThatWasRewordedAfterACrash(t *testing.T) {
	b := newBook(t)
	for _, prompt := range []string{"Take the tea out", "Take the green tea out"} {
		testkit.WriteFile(t, b.Path(), fileOf(job("tea", once("2027-01-05T11:00:00"), `"prompt": "`+prompt+`"`)))
		testkit.Must(b.Archive(t.Context(), noon, []action.Archived{{Key: "tea@2027-01-05T11:00:00", Reason: "completed"}}))
	}
	testkit.Equal(t, strings.Count(testkit.ReadFile(t, b.Home.Path("event-schedules-archive.jsonl")), "tea out"), 2)
}

func TestAnActionStaysIfTheArchiveCannotBeWritten(t *testing.T) {
	b := newBook(t, job("tea", once("2027-01-05T11:00:00")))
	testkit.Check(t, os.Mkdir(b.Home.Path("event-schedules-archive.jsonl"), 0o700))
	_, err := b.Archive(t.Context(), noon, []action.Archived{{Key: "tea@2027-01-05T11:00:00", Reason: "completed"}})
	testkit.Fails(t, err, "archiving")
	testkit.Equal(t, keys(b), "tea@2027-01-05T11:00:00 kg-synthesis")
}
