package action

import (
	"encoding/json"
	"testing"
	"time"
)

// Whatever a file holds, saving it loses no entry, and a valid action survives being written anew.
func FuzzDocument(f *testing.F) {
	for _, seed := range []string{
		``, `{}`, `[]`, `{"actions": [`, `{"actions": null}`, `{"actions": [1, null, "x", {}], "Actions": [[]]}`,
		`{"actions": [` + synthesisEntry + `,` + synthesisEntry + `], "n": 1e999}`,
		`{"actions": [{"name": "a", "prompt": "<b>", "trigger": {"type": "once", "at": "2027-01-05T14:00:00"}, "status": "FAILED"}]}`,
		`{"actions": [{"name": "é", "prompt": "x.awl", "prompt_arguments": {"n": 12345678901234567890}, "allow": ["a*"], "budget_usd": 0,
			"trigger": {"type": "webhook", "secret": "s"}, "watch": {"tool": "t", "jq": ".a"}, "enabled": false,
			"conditions": [{"if": "failures >= 2", "then": {"action": "log", "message": "{date}"}}]}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parseDocument("file", text)
		if err != nil {
			return
		}
		saved := d.text()
		again, err := parseDocument("file", saved)
		if err != nil || len(again.entries) != len(d.entries) || again.text() != saved {
			t.Fatalf("saving gave %s, which does not read back: %v", saved, err)
		}
		for i, e := range d.entries {
			if other := again.entries[i]; !sameJSON(e.raw, other.raw) || (e.err == nil) != (other.err == nil) {
				t.Fatalf("%s became %s", e.raw, other.raw)
			}
			if e.err != nil {
				continue
			}
			e.action.Effects("Found 3 items, 2 failures", time.Time{})
			a, err := Parse(e.action.written())
			if err != nil || a.Key() != e.action.Key() || a.job() != e.action.job() || !json.Valid(a.Redacted().RawTrigger) {
				t.Fatalf("%s was written as %s: %v", e.raw, e.action.written(), err)
			}
		}
	})
}
