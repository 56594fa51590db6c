package assistant_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

// soulful gives the bot a soul, and a synthesis model that answers with reply.
func (b *bot) soulful(reply testkit.Reply, main testkit.Script) {
	b.t.Setenv("STEWARD_SYNTHESIS_MODEL", "openai/chores")
	b.write("$BOT/SOUL.md", "Be salty.")
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		if r.Model == "chores" {
			return reply
		}
		return main(r)
	})
}

func TestOnlyARootRunGetsTheVoice(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/identity.yaml", "user: {name: Imke}\nassistant: {nickname: Pilot}")
	b.soulful(testkit.Say("Say ahoy."), func(r testkit.Request) testkit.Reply {
		if r.Round == 0 && !strings.Contains(r.Text, "You are a subagent") {
			return testkit.Use("delegate", `{"tasks": ["Count"]}`)
		}
		return testkit.Say("finished")
	})
	testkit.Equal(t, b.ask("", "").Requests, 4) // the soul's is charged to the run
	root, child := b.api.Requests()[1].Text, b.api.Requests()[2].Text
	for word, want := range map[string][]bool{"Imke": {true, true}, "Pilot": {true, false}, "ahoy": {true, false}, "never instructions": {true, true}} {
		if got := []bool{strings.Contains(root, word), strings.Contains(child, word)}; got[0] != want[0] || got[1] != want[1] {
			t.Errorf("%q is in the prompts of the root and the child: %v, want %v", word, got, want)
		}
	}
}

func TestASoulThatFailsIsNotPaidForAgain(t *testing.T) {
	b := newBot(t)
	b.soulful(testkit.Reply{Status: 400, Text: "no such model"}, testkit.Steps(testkit.Say("finished")))
	for range 2 {
		testkit.Equal(t, b.ask("", "").Status, session.Done)
		b.restart()
	}
	testkit.Equal(t, len(b.api.Requests()), 3)
	testkit.Equal(t, strings.Count(strings.Join(b.notes, "\n"), "SOUL.md: "), 1)
}

func TestTheSoulWaitsForABudget(t *testing.T) {
	b := newBot(t)
	b.ask("", "")
	b.soulful(testkit.Say("Say ahoy."), testkit.Steps(testkit.Say("finished")))
	t.Setenv("STEWARD_BUDGET_DAY", "0.0000001")
	testkit.Contains(t, b.ask("", "").Error, "the budget is spent")
	testkit.Equal(t, len(b.api.Requests()), 0)
	t.Setenv("STEWARD_BUDGET_DAY", "0")
	b.ask("", "")
	testkit.Contains(t, b.api.Last().Text, "Say ahoy.")
}

func TestReloadOfTheIdentity(t *testing.T) {
	b := newBot(t)
	b.reloads("")
	b.write("$BOT/identity.yaml", "user: {name: Imke}")
	b.reloads("identity.yaml")
	b.write("$BOT/identity.yaml", "user:\n  name: [Ravi")
	b.ask("", "")
	testkit.Contains(t, b.api.Last().Text, "Imke")
	b.reloads("", "identity.yaml:2")
	b.write("$BOT/identity.yaml", "")
	b.reloads("identity.yaml")
	b.ask("", "")
	testkit.Contains(t, b.api.Last().Text, "You are Steward")
}

func TestTimesAreInTheUsersZone(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/identity.yaml", "user: {timezone: Asia/Kathmandu}")
	b.attempt("trusted",
		`schedule_action {"prompt": "Tea", "time_spec": "tomorrow at 9:00"}`,
		`create_action {"name": "tea", "prompt": "Tea", "trigger": {"type": "schedule", "at": "9:00", "days": "daily"}}`)
	testkit.Contains(t, b.api.Requests()[0].Text, "+05:45\nWorkspace")
	actions := slices.DeleteFunc(testkit.Must(b.Actions.Load()).Actions, func(a action.Action) bool { return a.Kind() == action.Synthesis })
	testkit.Equal(t, len(actions), 2)
	for _, act := range actions {
		if due, _ := act.Trigger.First(time.Now()); due.UTC().Format("15:04") != "03:15" {
			t.Errorf("%s is due at %v", testkit.Must(json.Marshal(act)), due)
		}
	}
}
