package movein_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/movein"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/workflow"
)

func TestListsWhatItDid(t *testing.T) {
	w := newWorld(t)
	got := strings.ReplaceAll(summary(w.move(w.open())), w.user, "~")
	testkit.Equal(t, got, testkit.ReadFile(t, "testdata/summary.txt"))
	for _, secret := range []string{"0123456789", "hunter2"} {
		if strings.Contains(got, secret) {
			t.Errorf("the result shows %s", secret)
		}
	}
}

func TestChangesNeitherTheSourceNorInADryRunAnythingElse(t *testing.T) {
	w := newWorld(t)
	chmodAll(t, w.old, 0o500)
	defer chmodAll(t, w.old, 0o700)
	source, all := tree(t, w.old), tree(t, w.user)
	dry := w.rehearse()
	testkit.Equal(t, tree(t, w.user), all)
	a := w.open()
	testkit.Equal(t, summary(w.move(a)), summary(dry))
	testkit.Equal(t, tree(t, w.old), source)

	// And again, with a database that is open and has rows only in its WAL.
	all = tree(t, w.user)
	dry = w.rehearse()
	testkit.Equal(t, tree(t, w.user), all)
	testkit.Equal(t, summary(w.move(a)), summary(dry))
	testkit.Equal(t, imported(dry), 0)
}

func TestFilesOutliveTheOldFolder(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	a := w.open()
	w.move(a)
	testkit.Check(t, os.RemoveAll(w.old))

	for name, want := range map[string]string{
		"STEWARD_API_KEY": "sk-old-0123456789", "STEWARD_ENABLE_CACHE": "false", "AI_ASSIST_TEAM": "garden", "STEWARD_RESERVE_PCT": "",
	} {
		testkit.Equal(t, a.Home.Getenv(name), want)
	}
	model := testkit.Must(a.Models.Main(""))
	testkit.Equal(t, fmt.Sprint(model.Provider, " ", model.Name, " ", model.Effort), "anthropic openai/gpt-5 high")

	entries := testkit.Must(a.ServerEntries()) // the plugin's is not confirmed
	testkit.Equal(t, len(entries), 2)
	testkit.Equal(t, entries[0].Env["PIN"]+entries[0].Env["TOKEN"], "007${LIBRARY_TOKEN}")
	testkit.Equal(t, entries[0].Pagination.Total, "meta.total")
	testkit.Equal(t, entries[1].On(), false)
	vars := testkit.Must(workflow.Defaults(a.Home))
	testkit.Equal(t, vars["plot"].String()+vars["note"].String()+vars["nothing"].String(), "007two\nlines: here")
	testkit.Equal(t, len(testkit.Must(a.Policy.Grants(ctx))), 2)

	installed := plugin.Installed(a.Home)
	testkit.Equal(t, len(installed.Skills), 2)
	testkit.Equal(t, installed.Plugins[0].Source, "example/shed")
	markets, _ := plugin.Marketplaces(a.Home)
	testkit.Contains(t, testkit.ReadFile(t, filepath.Join(markets[0].Dir, ".claude-plugin/marketplace.json")), "shed")

	harvest := testkit.Must(a.Goals.Get(ctx, "harvest"))
	testkit.Equal(t, fmt.Sprintf("%s %d %s", harvest.Status, harvest.Cycles, harvest.Vars["kilos"]), "paused 3 4")
	testkit.Equal(t, testkit.Must(a.VetAction(ctx, testkit.Must(a.Actions.Get("harvest")))).Script, harvest.Script)
	testkit.Equal(t, testkit.Must(a.Actions.Get("kg-synthesis")).Enabled, false)
	testkit.Contains(t, testkit.ReadFile(t, a.Actions.Path()), `"colour": "green"`)
	testkit.Equal(t, testkit.ReadFile(t, filepath.Join(w.user, "steward/default/reports/beds.md")), "# Beds\n")
}

func TestNothingFiresTwice(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	a := w.open()
	w.move(a)
	due := func() (names []string) {
		testkit.Must(a.Schedule.Reload(ctx, testkit.Must(a.Actions.Load())))
		for _, state := range testkit.Must(a.Schedule.Agenda.Due(ctx, time.Now())) {
			names = append(names, state.Action)
		}
		return slices.Sorted(slices.Values(names))
	}
	testkit.Equal(t, due(), []string{"fresh", "missed"})
	testkit.Equal(t, testkit.Must(a.Schedule.Agenda.State(ctx, "soil check")).Due.Sub(w.recently), 6*time.Hour)
	testkit.Equal(t, testkit.Must(a.Schedule.Agenda.Firings(ctx, "daily", 9))[0].Result, "401 for [secret]")

	// ai-assist goes on for a while, and makes up the slot and runs an errand itself.
	w.write(".ai-assist/state/action_missed.json", `{"last_check": "`+time.Now().Format("2006-01-02T15:04:05")+`"}`)
	gate := testkit.Must(a.Actions.Get("Oil the gate"))
	w.write(".ai-assist/event-schedules-archive.jsonl", string(testkit.Must(json.Marshal(gate))))
	w.move(a)
	testkit.Equal(t, due(), []string{"fresh"})
	_, err := a.Actions.Get("Oil the gate")
	testkit.Fails(t, err, "there is no action")
}

func TestPastIsKeptAndIsNoNews(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	a := w.open()
	w.move(a)
	recent := testkit.Must(a.Outbox.Recent(ctx, time.Time{}, 9))
	testkit.Equal(t, len(recent), 3)
	testkit.Equal(t, recent[0].Title, "First")
	testkit.Equal(t, len(testkit.Must(a.Outbox.After(ctx, 0, 9))), 0)
	testkit.Equal(t, count(t, a, "notification_deliveries"), 0)

	spent := testkit.Must(a.Usage.Since(ctx, time.Date(2024, 1, 1, 0, 0, 0, 0, time.Local)))
	testkit.Equal(t, *spent.Cost, 3+0.5+0.25)
	testkit.Equal(t, spent.Days[0].Name, "2024-03-01")
	testkit.Equal(t, spent.Requests, 3)
}

func count(t testing.TB, a *assistant.Assistant, table string) int {
	return testkit.Must(store.First(t.Context(), a.DB, store.Column[int], `SELECT count(*) FROM `+table))
}

func TestGraphKeepsItsTimesAndLinks(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	a := w.open()
	w.move(a)
	pond := testkit.Must(a.Memory.History(ctx, "pond"))[0]
	for want, got := range map[string]time.Time{
		"2023-12-31 23:00:00": pond.ValidFrom, "2024-01-31 23:00:00": pond.ValidTo, "2024-01-04 23:00:00": pond.TxFrom, "2024-02-29 23:00:00": pond.TxTo,
	} {
		testkit.Equal(t, got.UTC().Format(time.DateTime), want)
	}
	drink := testkit.Must(a.Memory.Entity(ctx, "drink"))
	testkit.Equal(t, fmt.Sprintln(drink.Fact.Text, drink.Fact.Tags, drink.Fact.Confidence, drink.Fact.Data), "Likes café au lait [food] 0.8 {\"source\":\"chat\"}\n")
	ticket := drink.Linked[0] // it is only in the WAL
	testkit.Equal(t, fmt.Sprintln(ticket.Entity(), ticket.Relation, ticket.Source.Outside), "jira_ticket:GARDEN-7 relates_to true\n")
	testkit.Equal(t, testkit.Must(store.First(ctx, a.DB, store.Column[int], `SELECT uses FROM memory_uses`)), 2)

	var all bytes.Buffer
	testkit.Check(t, a.Memory.Export(ctx, &all))
	testkit.Contains(t, all.String(), "The key is [secret]")
	testkit.Contains(t, all.String(), `"text":"When do I prune the quince?","time":"2024-01-02T23:00:00Z"`)
}

func TestAFactThatEndedBeforeItBeganIsRetracted(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.changeGraph(`INSERT INTO entities VALUES
		('called-off', 'note', '2024-06-01', '2024-02-01', '2024-01-01', NULL, '{"plan": "a fair"}'),
		('saved-again', 'note', '2024-03-01', '2024-02-01', '2024-03-01', NULL, '{"plan": "a fair"}'),
		('far-off', 'note', '2999-06-01', '2999-02-01', '2024-01-01', NULL, '{"plan": "a fair"}'),
		('also-retracted', 'note', '2024-06-01', '2024-02-01', '2024-01-01', '2024-01-03', '{"plan": "a fair"}'),
		('retracted-first', 'note', '2024-03-01', NULL, '2024-03-01', '2024-02-01', '{"plan": "a fair"}')`)
	a := w.open()
	testkit.Contains(t, summary(w.move(a)), "note memory called-off: it ended before it began")
	const day = 24 * time.Hour
	for key, believed := range map[string]time.Duration{
		"called-off": 31 * day, "saved-again": time.Microsecond, "far-off": time.Microsecond, "also-retracted": 2 * day, "retracted-first": time.Microsecond,
	} {
		history := testkit.Must(a.Memory.History(ctx, key))
		testkit.Equal(t, len(history), 1)
		testkit.Equal(t, history[0].Text, "plan: a fair")
		testkit.Equal(t, history[0].TxTo.Sub(history[0].TxFrom), believed)
	}
	testkit.Equal(t, imported(w.move(a)), 0)
}

func TestWhatRefersToARenamedVariableKeepsItsValue(t *testing.T) {
	w := newWorld(t)
	w.write(".ai-assist/.env", "ANTHROPIC_API_KEY=sk-old-key\nAI_ASSIST_API_KEY=sk-old-0123456789\nAI_ASSIST_MODEL=big\nAI_ASSIST_MODEL_LOW=small\n")
	t.Setenv("AI_ASSIST_CONFIG_DIR", w.old)
	w.write(".ai-assist/mcp_servers.yaml", "servers:\n  judge: {command: judge, env: {KEY: '${AI_ASSIST_API_KEY}'}}\n")
	w.write(".ai-assist/variables.yaml", "cheap: $AI_ASSIST_MODEL_LOW\nfolder: $AI_ASSIST_CONFIG_DIR\n")
	w.write(".ai-assist/skill_env.json", `{"water": ["AI_ASSIST_API_KEY"]}`)
	a := w.open()
	got := summary(w.move(a))

	testkit.Equal(t, a.Home.Expand(string(testkit.Must(a.ServerEntries())[0].Env["KEY"])), "sk-old-0123456789")
	testkit.Equal(t, testkit.Must(workflow.Defaults(a.Home))["cheap"].String(), "small")
	testkit.Equal(t, a.Home.Getenv("STEWARD_MODEL_LOW"), "anthropic/small")
	testkit.Equal(t, a.Home.Getenv("AI_ASSIST_MODEL"), "") // only a longer name is referred to
	testkit.Contains(t, got, "note variables folder: it still points into ai-assist's folder")
	testkit.Contains(t, got, "AI_ASSIST_API_KEY is a key to a model, which no script is given")
	testkit.Equal(t, imported(w.move(a)), 0)
}

func TestMLflowComesOverOnlyWithAServer(t *testing.T) {
	w := newWorld(t)
	t.Setenv("MLFLOW_TRACKING_URI", "")
	for _, uri := range []string{"", "sqlite:///mlflow.db"} {
		w.write(".ai-assist/.env", "AI_ASSIST_ENABLE_MLFLOW=True\nMLFLOW_TRACKING_URI="+uri)
		testkit.Contains(t, summary(w.rehearse()), "left settings AI_ASSIST_ENABLE_MLFLOW: traces go only to an MLflow server")
	}
	w.write(".ai-assist/.env", "AI_ASSIST_ENABLE_MLFLOW=True\nMLFLOW_TRACKING_URI=http://127.0.0.1:5000")
	testkit.Contains(t, summary(w.rehearse()), "settings: 2 new, 0 already, 0 left")
}

func TestRepeatingUndoesNothing(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	a := w.open()
	w.move(a)
	testkit.Check(t, a.Home.Save(ctx, map[string]string{"STEWARD_MODEL": "ollama/own", "LIBRARY_TOKEN": ""}))
	testkit.Check(t, servers.Remove(ctx, a.Home, "wiki"))
	testkit.Check(t, a.Actions.Delete(ctx, "fresh"))
	testkit.Check(t, a.Goals.SetStatus(ctx, "harvest", goal.Cancelled))
	testkit.Check(t, os.Remove(filepath.Join(w.user, "steward/default/reports/beds.md")))
	testkit.Must(a.Policy.Revoke(ctx, "git log"))
	testkit.Must(plugin.Installer{Home: a.Home}.UninstallSkill(ctx, "water"))
	testkit.Must(a.Memory.Erase(ctx, "key"))
	testkit.Must(a.Memory.Expire(ctx, "GARDEN-7", time.Time{}, memory.Source{}))

	before := state(t, a)
	testkit.Equal(t, imported(w.move(a)), 0)
	testkit.Equal(t, state(t, a), before)

	// What ai-assist has changed since comes over, unless it has changed here too.
	w.changeGraph(`UPDATE entities SET data = '{"content": "Changed"}' WHERE id IN ('user_preference:drink', 'lesson_learned:key', 'GARDEN-7')`)
	result := w.move(a)
	testkit.Equal(t, imported(result), 1)
	testkit.Equal(t, testkit.Must(a.Memory.Entity(ctx, "drink")).Fact.Text, "Changed")
	testkit.Equal(t, len(testkit.Must(a.Memory.History(ctx, "drink"))), 2)
	testkit.Contains(t, summary(result), "left memory GARDEN-7: memory has its own")
	testkit.Contains(t, summary(result), "left memory lesson_learned:key: memory has its own")
}

// state describes a home, without what differs from one import to another.
func state(t testing.TB, a *assistant.Assistant) string {
	var out strings.Builder
	for _, name := range []string{".env", "mcp_servers.yaml", "variables.yaml", "event-schedules.json", "event-schedules-archive.jsonl", "allowed_commands.json"} {
		out.WriteString(testkit.ReadFile(t, a.Home.Path(name)))
	}
	for _, table := range []string{
		"memory_versions", "memory_turns", "notifications", "usage_requests", "usage_billed", "action_firings", "goal_states WHERE status = 'paused'",
		"skill_uses WHERE uses = 4", "memory_uses WHERE uses = 2",
	} {
		fmt.Fprintln(&out, table, count(t, a, table))
	}
	fmt.Fprintln(&out, len(plugin.Installed(a.Home).Skills), len(testkit.Must(os.ReadDir(filepath.Join(os.Getenv("HOME"), "steward/default/reports")))))
	return out.String()
}

func TestMergesIntoAHomeInUse(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.write("bot/.env", "# mine\nANTHROPIC_API_KEY=sk-own-key\n")
	w.write("bot/mcp_servers.yaml", "servers:\n  wiki: {command: own-wiki}\n")
	w.write("bot/variables.yaml", "{plot: 1}\n")
	w.write("bot/goals/harvest.awl", "# mine\n")
	w.write("bot/event-schedules.json", `{"actions": [{"name": "soil check", "prompt": "Mine", "trigger": {"type": "interval", "every": "1h"}}]}`)
	a := w.open()
	testkit.Must(a.Memory.Add(ctx, memory.Fact{Type: memory.Preference, Key: "drink", Text: "Likes tea"}))

	dry := summary(w.rehearse())
	testkit.Equal(t, summary(w.move(a)), dry)
	for _, item := range []string{"settings ANTHROPIC_BASE_URL", "servers wiki", "variables plot", "scripts goals/harvest.awl", "goals harvest", "actions soil check"} {
		testkit.Contains(t, dry, "left "+item+":")
	}
	testkit.Equal(t, a.Home.Getenv("ANTHROPIC_BASE_URL"), "") // the home's key would have gone there
	testkit.Contains(t, testkit.ReadFile(t, a.Home.Path(".env")), "# mine\nANTHROPIC_API_KEY=sk-own-key\n")
	testkit.Equal(t, len(testkit.Must(workflow.Defaults(a.Home))), 3)
	testkit.Equal(t, testkit.Must(a.Schedule.Agenda.State(ctx, "soil check")).Due, nil)
	testkit.Equal(t, testkit.Must(a.Memory.Entity(ctx, "drink")).Fact.Text, "Likes tea")
	testkit.Equal(t, testkit.Must(a.Memory.History(ctx, "drink"))[0].Text, "Likes café au lait")
}

const manyNotes = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
	INSERT INTO entities SELECT 'n' || i, 'note', '2024-01-01', NULL, '2024-01-01', NULL, '{"text": "%s"}' FROM n;
	PRAGMA wal_checkpoint(TRUNCATE)`

func TestSurvivesBeingKilled(t *testing.T) {
	if os.Getenv("MOVEIN_TEST_CHILD") != "" {
		w := &world{T: t}
		w.move(w.open())
		time.Sleep(2 * time.Minute) // so that it is there to be killed, however late that comes
		return
	}
	w := newWorld(t)
	w.changeGraph(fmt.Sprintf(manyNotes, "a note"))
	a := w.open()
	for _, marks := range []int{1, 15, 100} {
		child := exec.Command(os.Args[0], "-test.run=^TestSurvivesBeingKilled$")
		child.Env = append(os.Environ(), "MOVEIN_TEST_CHILD=1", "TMPDIR="+t.TempDir())
		testkit.Check(t, child.Start())
		for deadline := time.Now().Add(time.Minute); count(t, a, "metadata") < marks && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		testkit.Check(t, child.Process.Kill())
		testkit.Fails(t, child.Wait(), "killed")
	}
	w.move(w.open())
	got := state(t, a)

	t.Setenv("STEWARD_HOME", w.home+"2")
	t.Setenv(testkit.DatabaseOf(w.home + "2"))
	unharmed := w.open()
	w.move(unharmed)
	testkit.Equal(t, got, strings.ReplaceAll(state(t, unharmed), w.home+"2", w.home))
}

func TestStopsWhenCancelled(t *testing.T) {
	a := newWorld(t).open()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := testkit.Must(movein.Find(a.Home, "")).Import(ctx, a.Home, a.DB)
	testkit.Fails(t, err, "run the command again")
}

func TestADamagedFileCostsOnlyItself(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{
		"mcp_servers.yaml", "identity.yaml", "variables.yaml", "allowed_commands.json", "skill_env.json", "installed-skills.json", "event-schedules.json", graphFile,
	} {
		w.write(".ai-assist/"+name, `{"broken": [`+strings.Repeat(" ", 5000))
	}
	testkit.Check(t, os.Remove(filepath.Join(w.old, graphFile+"-wal")))
	got := summary(w.move(w.open()))
	for _, want := range []string{
		"left servers : mcp_servers.yaml:1", "left identity : identity.yaml:1", "left skills : installed-skills.json:1", "left actions : event-schedules.json:",
		"left memory knowledge_graph.db: file is not a database", "plugins: 1 new", "actions: 3 new", "costs: 3 new",
	} {
		testkit.Contains(t, got, want)
	}
}

func TestADamagedPageCostsOnlyItsRows(t *testing.T) {
	w := newWorld(t)
	w.changeGraph(fmt.Sprintf(manyNotes, strings.Repeat("x", 200)))
	content := []byte(testkit.ReadFile(t, filepath.Join(w.old, graphFile)))
	const pageSize = 4096
	page := bytes.Index(content, []byte("n300note")) / pageSize * pageSize
	clear(content[page : page+pageSize])
	w.write(".ai-assist/"+graphFile, string(content))

	a := w.open()
	testkit.Contains(t, summary(w.move(a)), "left memory entities in knowledge_graph.db: ")
	if n := count(t, a, "memory_versions WHERE type = 'note'"); n < 570 || n == 600 {
		t.Errorf("%d of 600 notes were saved", n)
	}
}

func TestRefusesAFolderThatItWouldChangeOrThatIsWrong(t *testing.T) {
	w := newWorld(t)
	find := func(dir string) error {
		_, err := movein.Find(testkit.Must(home.Peek("")), dir)
		return err
	}
	testkit.Fails(t, find("~/nowhere"), "cannot read ai-assist's folder")
	testkit.Fails(t, find("~/ai-reports"), "holds none of ai-assist's files")
	testkit.Check(t, os.Mkdir(w.home, 0o700))
	testkit.Check(t, os.Symlink(filepath.Join(w.old, "variables.yaml"), filepath.Join(w.home, "variables.yaml")))
	testkit.Fails(t, find(""), "never changes that folder")
	t.Setenv("STEWARD_HOME", filepath.Join(w.old, "bot"))
	testkit.Fails(t, find(""), "never changes that folder")
}
