package cli_test

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

var (
	soakActions = flag.Int("soak.actions", 10, "how many actions TestSoak has")
	soakEvents  = flag.Int("soak.events", usualSoakEvents, "how many events it sends between kills, and then again without")
	soakKills   = flag.Int("soak.kills", usualSoakKills, "how often it kills the daemon")
)

const (
	soakLife     = 2 * time.Second // on average
	soakInterval = 20 * time.Second
	// growthShowsFrom is the least number of events with which a leak would stand out.
	growthShowsFrom = 200
)

// soakKinds is dealt out to the actions in turn. The names are of one word.
var soakKinds = []string{"hook", "hook", "hook", "hook", "hook", "file", "cron", "interval", "once", "reminder"}

type soak struct {
	site
	home   *home.Home
	db     *store.DB
	random *rand.Rand
	names  map[string][]string // by kind
	unsent chan int
	events int
	files  int

	mu      sync.Mutex
	unknown map[string]bool // the effects of which the model was told that nobody knows
}

// TestSoak sends a daemon events, edits its files and kills it, and then
// accounts for every slot, event and effect.
func TestSoak(t *testing.T) {
	s := newSoak(t)
	for kill := range *soakKills {
		s.add(*soakEvents / *soakKills)
		s.liveAndDie(kill)
	}
	s.edit(s.mendAndReword)

	if *soakEvents >= growthShowsFrom {
		s.checkGrowth()
	} else {
		p := s.serve()
		s.load(p, *soakEvents)
		s.goroutines(p) // which ends it at rest
	}

	testkit.Check(t, s.db.Check(t.Context()))
	t.Logf("%d kills; %d events, %d slots and %d runs are accounted for; %d effects have an unknown outcome",
		*soakKills, s.checkEvents(), s.checkSlots(), s.checkEffects(), len(s.unknown))
}

// checkGrowth gives one daemon a small load, and then another a great one.
func (s *soak) checkGrowth() {
	p := s.serve()
	s.load(p, *soakEvents/20)
	few := s.goroutines(p)
	p = s.serve()
	var memory []float64
	for range 4 {
		s.load(p, *soakEvents/4)
		memory = append(memory, p.megabytes("RssAnon"))
	}
	many := s.goroutines(p)
	s.t.Logf("goroutines after a twentieth of the load and after all: %d and %d; MB after each quarter: %.0f", few, many, memory)
	if many > few+5 || memory[3] > 1.5*memory[0]+10 {
		s.t.Error("the daemon grows")
	}
}

func newSoak(t *testing.T) *soak {
	s := &soak{
		site: newSite(t), random: rand.New(rand.NewPCG(*seed, 0)), names: map[string][]string{},
		unsent: make(chan int, 2**soakEvents), unknown: map[string]bool{},
	}
	var actions []string
	for i := range *soakActions {
		kind := soakKinds[i%len(soakKinds)]
		name := fmt.Sprint(kind, i)
		at := time.Now().Add(time.Duration(s.random.Int64N(int64(soakLife) * int64(*soakKills)))).Format(time.RFC3339)
		s.names[kind] = append(s.names[kind], name)
		actions = append(actions, fmt.Sprintf(`{"name": %q, "prompt": "Count", "allow": ["desk__send"], "notify": true, "notification_channels": ["file"], %s}`,
			name, map[string]string{
				"hook":     `"trigger": {"type": "webhook", "debounce": "1s"}`,
				"file":     fmt.Sprintf(`"trigger": {"type": "file", "path": "~/in/%s/*", "debounce": "1s"}`, name),
				"cron":     `"trigger": {"type": "cron", "expr": "* * * * *"}`,
				"interval": fmt.Sprintf(`"trigger": {"type": "interval", "every": "%v"}`, soakInterval),
				"once":     fmt.Sprintf(`"trigger": {"type": "once", "at": %q}`, at),
				"reminder": fmt.Sprintf(`"reminder": true, "trigger": {"type": "once", "at": %q}`, at),
			}[kind]))
	}
	s.setActions(actions)
	testkit.WriteFile(t, s.path("mcp_servers.yaml"), fmt.Sprintf("servers: {desk: {command: desk, args: [%q]}}", s.dir))
	testkit.Isolate(t, map[string]string{"STEWARD_HOME": s.path()})
	s.home = testkit.Must(home.Open(""))
	s.db = testkit.Must(store.Open(t.Context(), s.path("state.db")))
	t.Cleanup(func() { testkit.Check(t, s.db.Close()) })
	s.api.Follow(s.count)
	return s
}

var (
	soakName = regexp.MustCompile(`This is the action "(\w+)"`)
	soakLast = regexp.MustCompile(`(?s)what is new:.{0,200}?counted (\d+)`)
)

// count is the model. Each run of an action sends the number after that of its last result.
func (s *soak) count(r testkit.Request) testkit.Reply {
	n := 1
	if last := soakLast.FindStringSubmatch(r.Text); last != nil {
		n += testkit.Must(strconv.Atoi(last[1]))
	}
	effect := fmt.Sprint(soakName.FindStringSubmatch(r.Text)[1], ":", n)
	if r.Round == 0 {
		return testkit.Use("desk__send", fmt.Sprintf(`{"text": %q}`, effect))
	}
	if strings.Contains(r.Results[0], "outcome is unknown") {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unknown[effect] = true
	}
	return testkit.Say(fmt.Sprint("counted ", n))
}

func (s *soak) add(events int) {
	for range events {
		s.unsent <- s.events
		s.events++
	}
}

// send posts the unsent events, as a sender does that tries again later. Each of its callers stops at its first failure.
func (s *soak) send(to daemon.Info) {
	client := &http.Client{Transport: new(http.Transport)}
	defer client.CloseIdleConnections()
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for {
				select {
				case n := <-s.unsent:
					if !s.post(client, to, n) {
						s.unsent <- n
						return
					}
				default:
					return
				}
			}
		})
	}
	callers.Wait()
}

func (s *soak) post(client *http.Client, to daemon.Info, n int) (accepted bool) {
	hooks, id := s.names["hook"], fmt.Sprint("event-", n)
	request := testkit.Must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, to.URL+"/hooks/"+hooks[n%len(hooks)], strings.NewReader(id)))
	request.Header = http.Header{"Authorization": {"Bearer " + to.Token}, "Idempotency-Key": {id}}
	response, err := client.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusAccepted
}

// edit takes turns with the daemon, which archives actions meanwhile.
func (s *soak) edit(change func(string) string) {
	testkit.Check(s.t, s.home.Edit(s.t.Context(), "event-schedules.json", func(text string) (string, error) { return change(text), nil }))
}

// mendAndReword only mends while a kill has left an action in both the file and
// the archive, since reworded, it would rightly be archived as another.
func (s *soak) mendAndReword(text string) string {
	text = strings.TrimSuffix(text, "broken")
	archive := testkit.ReadFile(s.t, s.path("event-schedules-archive.jsonl"))
	for _, name := range slices.Concat(s.names["once"], s.names["reminder"]) {
		if name = strconv.Quote(name); strings.Contains(text, name) && strings.Contains(archive, name) {
			return text
		}
	}
	return strings.ReplaceAll(text, `"Count`, `"Count.`)
}

func (s *soak) liveAndDie(kill int) {
	p := s.serve()
	if kill%10 == 1 {
		time.Sleep(time.Duration(s.random.Int64N(int64(soakLife / 5)))) // it may still be starting
	} else {
		info, life := p.ready(), time.Duration(s.random.Int64N(int64(2*soakLife)))
		var senders sync.WaitGroup
		defer senders.Wait()
		// Five files each, which stays below the cap on loops.
		for ; s.files < 5*len(s.names["file"])*(kill+1) / *soakKills; s.files++ {
			folder := s.names["file"][s.files%len(s.names["file"])]
			testkit.WriteFile(s.t, filepath.Join(s.dir, "in", folder, fmt.Sprint("file-", s.files)), "new")
		}
		time.Sleep(life / 3)
		if kill%10 == 3 {
			s.edit(func(text string) string { return text + "broken" }) // and so it is at the next start
		} else {
			s.edit(s.mendAndReword)
		}
		senders.Go(func() { s.send(info) })
		time.Sleep(life - life/3)
	}
	if err := p.end(syscall.SIGKILL); p.ProcessState.Exited() {
		s.t.Fatalf("the daemon ended by itself: %v\n%s", err, p.stderr)
	}
}

func (s *soak) number(query string) int {
	return testkit.Must(store.First(s.t.Context(), s.db, store.Column[int], query))
}

func (s *soak) texts(query string) []string {
	return testkit.Must(store.All(s.t.Context(), s.db, store.Column[string], query))
}

// load sends some events, and waits until all has been dealt with.
func (s *soak) load(p process, events int) {
	s.add(events)
	s.send(p.ready())
	testkit.Equal(s.t, len(s.unsent), 0)
	s.rest(p)
}

func (s *soak) rest(p process) {
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		open := s.number(`SELECT (SELECT count(*) FROM action_events WHERE firing_id = '')
			+ (SELECT count(*) FROM action_state WHERE run_id <> '' OR active AND action LIKE '%@%')
			+ (SELECT count(*) FROM notification_deliveries WHERE channel = 'file' AND state = 'pending')`)
		if open == 0 {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%d things are still open: %v\n%s", open, p.end(syscall.SIGQUIT), p.stderr)
		}
	}
}

// goroutines ends the daemon at rest with a dump of its stacks, and counts those that are not the runtime's.
func (s *soak) goroutines(p process) int {
	defer s.freeze(p)()
	testkit.Fails(s.t, p.end(syscall.SIGQUIT), "exit status 2")
	return len(regexp.MustCompile(`(?m)^created by (github|database|net|os|sync)`).FindAllString(p.stderr.String(), -1))
}

// freeze waits until nothing is under way, and keeps it so with the database's lock.
func (s *soak) freeze(p process) (thaw func()) {
	for {
		s.rest(p)
		locked, release, released := make(chan bool), make(chan bool), make(chan error)
		go func() {
			released <- s.db.Write(s.t.Context(), func(*sql.Tx) error { locked <- true; <-release; return nil })
		}()
		<-locked
		thaw = func() { close(release); testkit.Check(s.t, <-released) }
		if s.number(`SELECT (SELECT count(*) FROM action_state WHERE run_id <> '')
			+ (SELECT count(*) FROM notification_deliveries WHERE channel = 'file' AND state = 'pending')`) == 0 {
			return thaw
		}
		thaw()
	}
}

// checkEvents wants each event that was accepted in the message of exactly one run.
func (s *soak) checkEvents() int {
	want, got := map[string]int{}, map[string]int{}
	for n := range s.events {
		want[fmt.Sprint("event-", n)] = 1
	}
	for _, name := range s.texts(`SELECT body -> 'metadata' ->> 'filename' FROM action_events WHERE body ->> 'source' = 'file'`) {
		want[name]++ // one that came just before a kill was never accepted
	}
	payload := regexp.MustCompile(`Payload: (?:File \w+: \S*?)?((?:event|file)-\d+)`)
	for _, message := range s.texts(`SELECT body FROM session_items WHERE body ->> 'role' = 'user'`) {
		for _, match := range payload.FindAllStringSubmatch(message, -1) {
			got[match[1]]++
		}
	}
	testkit.Equal(s.t, got, want)
	return len(got)
}

// checkSlots wants each slot to have run once, or to be recorded as skipped.
func (s *soak) checkSlots() (slots int) {
	book := agenda.Agenda{DB: s.db}
	archive := testkit.ReadFile(s.t, s.path("event-schedules-archive.jsonl"))
	for key, state := range testkit.Must(book.States(s.t.Context())) {
		firings := testkit.Must(book.Firings(s.t.Context(), key, 1<<20))
		slices.SortFunc(firings, func(a, b agenda.Firing) int { return a.Slot.Compare(b.Slot.Time) })
		switch name, _, once := strings.Cut(key, "@"); {
		case once:
			testkit.Equal(s.t, fmt.Sprint(name, len(firings), strings.Count(archive, strconv.Quote(name))), fmt.Sprint(name, 1, 1))
			slots++
		case strings.HasPrefix(name, "cron"):
			for i, f := range firings {
				covers, next := 1, state.Due.Time
				if f.Status == agenda.Skipped {
					covers = testkit.Must(strconv.Atoi(strings.Fields(f.Result)[0]))
				}
				if i+1 < len(firings) {
					next = firings[i+1].Slot.Time
				}
				testkit.Equal(s.t, next.Sub(f.Slot.Time), time.Duration(covers)*time.Minute)
				slots += covers
			}
		case strings.HasPrefix(name, "interval"):
			for i := 1; i < len(firings); i++ {
				if gap := firings[i].Slot.Sub(firings[i-1].Slot.Time); gap < soakInterval {
					s.t.Errorf("%s fired again after %v", name, gap)
				}
			}
			slots += len(firings)
		}
	}
	return slots
}

// checkEffects wants each run's effect and notification once. An effect may be missing if the model was told so.
func (s *soak) checkEffects() (runs int) {
	testkit.Equal(s.t, s.texts(`SELECT status || ': ' || error FROM runs WHERE status <> 'done'`), []string{})
	sent, notified := map[string]int{}, testkit.ReadFile(s.t, s.path("notifications.jsonl"))
	for effect := range strings.FieldsSeq(testkit.ReadFile(s.t, filepath.Join(s.dir, "sent"))) {
		sent[effect]++
	}
	counts := map[string]int{}
	for _, name := range s.texts(`SELECT options ->> 'action' FROM runs`) {
		counts[name]++
		effect := fmt.Sprint(name, ":", counts[name])
		if times := sent[effect]; times > 1 || times == 0 && !s.unknown[effect] {
			s.t.Errorf("%s took effect %d times", effect, times)
		}
		delete(sent, effect)
		runs++
	}
	testkit.Equal(s.t, sent, map[string]int{})
	for _, name := range s.names["reminder"] {
		counts[name] = 1
	}
	for name, want := range counts {
		if got := strings.Count(notified, `"title":"`+name+`"`); got != want {
			s.t.Errorf("%s notified %d times, want %d", name, got, want)
		}
	}
	return runs
}
