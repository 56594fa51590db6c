package assistant

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/learn"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/usage"
)

const (
	learnBatch  = 12_000 // bytes of messages in one request
	linkBatch   = 25     // new facts in one request
	maxSnapshot = 8000   // bytes of a report
)

// choreModel returns the model of a role, charged to an account.
func (a *Assistant) choreModel(role home.Setting[string], main models.Spec, account usage.Account, ofRun *usage.Budget) (steward.Model, error) {
	r := &home.Reader{Home: a.Home}
	budget := usage.BudgetFrom(r)
	if ofRun != nil { // its action may have set one
		budget = *ofRun
	}
	spec, err := a.Models.For(role, main)
	if err := errors.Join(r.Err, err); err != nil {
		return nil, err
	}
	return a.Models.Open(spec, func(m steward.Model) steward.Model { return a.Usage.Meter(m, account, budget) })
}

func (d *driver) account(purpose string) usage.Account {
	return usage.Account{Run: d.Run.ID, Root: d.Run.RootID(), Purpose: purpose, Action: d.Run.Action}
}

// learnFrom extracts the durable facts that the user has stated in a session since
// the last time, and returns how many there were.
func (a *Assistant) learnFrom(ctx context.Context, sessionID string, main models.Spec, account usage.Account) (int, error) {
	runs, err := a.Sessions.Unread(ctx, sessionID)
	if err != nil || len(runs) == 0 {
		return 0, err
	}
	model, err := a.choreModel(models.Synthesis, main, account, nil)
	if err != nil {
		return 0, err
	}
	return a.extract(ctx, model, runs)
}

// extract reads only what the user typed. Replies, results and attachments may
// carry a stranger's words, which must never become a preference.
func (a *Assistant) extract(ctx context.Context, model steward.Model, runs []session.Run) (saved int, err error) {
	for batch := learnBatch; len(runs) > 0; {
		var messages []string
		for size := 0; len(messages) < len(runs) && size < batch; size += len(messages[len(messages)-1]) {
			messages = append(messages, clip.To(a.Home.Secrets.Mask(runs[len(messages)].Prompt), 4000))
		}
		known, err := a.Memory.Search(ctx, recall.Query{Text: clip.To(fmt.Sprint(messages), maxQuery), K: 30, Kind: recall.Fact, NoOutside: true})
		if err != nil {
			return saved, err
		}
		facts, err := learn.Extract(ctx, model, messages, entries(known, false))
		switch {
		case errors.Is(err, steward.ErrOutputLimit) && len(messages) > 1 && batch > learnBatch/8:
			batch /= 2
			continue
		case errors.Is(err, learn.ErrJunk):
			a.Log.WarnContext(ctx, "an extraction was dropped", "error", err) // asking again would only cost again
		case err != nil:
			return saved, err
		}
		for _, fact := range facts {
			if kept, err := a.keepFact(ctx, fact, runs[fact.From], known); err != nil {
				return saved, err
			} else if kept {
				saved++
			}
		}
		if err := a.Sessions.MarkRead(ctx, runs[:len(messages)]); err != nil {
			return saved, err
		}
		runs = runs[len(messages):]
	}
	return saved, nil
}

// keepFact stores an extracted fact, unless something has been decided about it
// since it was said: the model saved it then, or the user has withdrawn it.
func (a *Assistant) keepFact(ctx context.Context, f learn.Fact, from session.Run, shown []memory.Item) (kept bool, err error) {
	meant := slices.ContainsFunc(shown, func(old memory.Item) bool { return old.Entity() == f.Type+":"+f.Key })
	for _, at := range []time.Time{{}, from.Updated.Time} { // now, and before any undo
		near, err := a.Memory.Search(ctx, recall.Query{Text: f.Text, K: 3, Kind: recall.Fact, Type: f.Type, KnownAt: at})
		if err != nil {
			return false, err
		}
		if i := slices.IndexFunc(near, func(old memory.Item) bool { return learn.NearDuplicate(old.Text, f.Text, old.Similarity) }); i >= 0 {
			f.Key, meant = near[i].Key, true
			break
		}
	}
	versions, err := a.Memory.History(ctx, f.Type+":"+f.Key)
	if err != nil && !errors.Is(err, memory.ErrUnknown) {
		return false, err
	}
	// An earlier extraction is no decision, and is newer than all that it came from.
	versions = slices.DeleteFunc(versions, func(v memory.Item) bool { return v.Source.Kind == memory.FromExtraction })
	if slices.ContainsFunc(versions, func(v memory.Item) bool { return v.TxFrom.After(from.Created.Time) || v.TxTo.After(from.Created.Time) }) {
		return false, nil
	}
	if len(versions) > 0 && !meant {
		f.Key += "-" + from.ID[:4] // the model hit on this key without knowing of it
	}
	_, err = a.Memory.Add(ctx, memory.Fact{
		Type: f.Type, Key: f.Key, Text: f.Text, ValidFrom: from.Created.Time,
		Source: memory.Source{Kind: memory.FromExtraction, Session: from.Session, Run: from.ID},
	})
	return err == nil, err
}

func entries(items []memory.Item, isNew bool) (out []learn.Entry) {
	for _, item := range items {
		out = append(out, learn.Entry{ID: item.Entity(), Text: oneLine(item.Text, 400), New: isNew})
	}
	return out
}

// A Synthesis is what one round of housekeeping added to the memory.
type Synthesis struct {
	Facts   int `json:"facts"`
	Reports int `json:"reports"`
	Links   int `json:"links"`
}

// Summary puts it in words.
func (s Synthesis) Summary() string {
	return fmt.Sprintf("Facts learnt: %d. Reports saved: %d. Links found: %d.", s.Facts, s.Reports, s.Links)
}

// Synthesize learns from every session, snapshots the reports that have
// changed, and links the new facts. With nothing new it calls no model.
func (a *Assistant) Synthesize(ctx context.Context) (Synthesis, error) {
	return a.synthesize(ctx, "", usage.Account{Purpose: "synthesis"}, nil)
}

// tidyMemory is the work of the built-in action's run.
func (d *driver) tidyMemory(ctx context.Context) error {
	s, err := d.synthesize(ctx, d.Run.Model, d.account("synthesis"), &d.budget)
	if err != nil {
		return err
	}
	return d.say(ctx, s.Summary())
}

func (a *Assistant) synthesize(ctx context.Context, mainModel string, account usage.Account, budget *usage.Budget) (s Synthesis, err error) {
	// Opened on first use, so that no model need be set up while there is nothing to ask it.
	model := steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		main, err := a.Models.Main(mainModel)
		var opened steward.Model
		if err == nil {
			opened, err = a.choreModel(models.Synthesis, main, account, budget)
		}
		if err != nil {
			return func(yield func(steward.Event, error) bool) { yield(steward.Event{}, err) }
		}
		return opened.Stream(ctx, req)
	})
	if s.Reports, err = a.snapshotReports(ctx); err != nil {
		return s, err
	}
	runs, err := a.Sessions.Unread(ctx, "")
	if err != nil {
		return s, err
	}
	if s.Facts, err = a.extract(ctx, model, runs); err != nil {
		return s, err
	}
	s.Links, err = a.linkNewFacts(ctx, model)
	return s, err
}

func (a *Assistant) snapshotReports(ctx context.Context) (changed int, err error) {
	reports := a.ReportFiles()
	list, err := reports.List()
	if err != nil {
		return 0, err
	}
	if err := a.expireVanished(ctx, list); err != nil {
		return 0, err
	}
	for _, entry := range list {
		text, outside, err := reports.Snapshot(ctx, entry.Report)
		if err != nil {
			a.Log.WarnContext(ctx, "the report "+entry.File()+" was skipped", "error", err)
			continue
		}
		key, hash := "snapshot:"+entry.File(), fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		if last, err := a.DB.Metadata(ctx, key); err != nil {
			return changed, err
		} else if last == hash || strings.TrimSpace(text) == "" {
			continue
		}
		if _, err := a.Memory.Add(ctx, memory.Fact{
			Type: "report", Key: entry.File(), Text: clip.To(strings.ToValidUTF8(text, ""), maxSnapshot), Source: memory.Source{Kind: memory.FromSynthesis, Outside: outside},
		}); err != nil {
			return changed, err
		}
		if err := a.DB.SetMetadata(ctx, key, hash); err != nil {
			return changed, err
		}
		changed++
	}
	return changed, nil
}

func (a *Assistant) expireVanished(ctx context.Context, reports []report.Entry) error {
	snapshots, err := a.Memory.Current(ctx, "report", 0)
	for _, s := range snapshots {
		if s.Source.Kind == memory.FromSynthesis && !slices.ContainsFunc(reports, func(e report.Entry) bool { return e.File() == s.Key }) {
			_, expiring := a.Memory.Expire(ctx, s.Entity(), time.Time{}, s.Source)
			err = errors.Join(err, expiring, a.DB.SetMetadata(ctx, "snapshot:"+s.Key, ""))
		}
	}
	return err
}

// linkNewFacts shows the model the newest facts, each with those that are nearest to it.
func (a *Assistant) linkNewFacts(ctx context.Context, model steward.Model) (linked int, err error) {
	const key, maxNew = "linked", 4 * linkBatch // after a large import, only the newest are worth the cost
	var since store.Time
	if last, err := a.DB.Metadata(ctx, key); err != nil {
		return 0, err
	} else if last != "" {
		if err := since.UnmarshalText([]byte(last)); err != nil {
			return 0, err
		}
	}
	started, err := a.Memory.Now(ctx)
	if err != nil {
		return 0, err
	}
	fresh, err := a.Memory.Current(ctx, "", maxNew)
	if err != nil {
		return 0, err
	}
	fresh = slices.DeleteFunc(fresh, func(item memory.Item) bool { return !item.TxFrom.After(since.Time) })
	for batch := range slices.Chunk(fresh, linkBatch) {
		shown := entries(batch, true)
		for _, item := range batch {
			near, err := a.Memory.Search(ctx, recall.Query{Text: clip.To(item.Text, maxQuery), K: 4, Kind: recall.Fact})
			if err != nil {
				return linked, err
			}
			for _, entry := range entries(near, false) {
				if !slices.ContainsFunc(shown, func(e learn.Entry) bool { return e.ID == entry.ID }) {
					shown = append(shown, entry)
				}
			}
		}
		if len(shown) < 2 {
			continue
		}
		links, err := learn.Links(ctx, model, shown)
		if err != nil && !errors.Is(err, learn.ErrJunk) {
			return linked, err
		}
		for _, link := range links {
			if err := a.Memory.Link(ctx, link.From, link.Relation, link.To, memory.Source{Kind: memory.FromSynthesis}); err != nil {
				return linked, err
			}
			linked++
		}
	}
	return linked, a.DB.SetMetadata(ctx, key, started.Format(time.RFC3339Nano))
}

// learningTools let the model start that work early. What they store is not undone with the run, so they ask.
func (d *driver) learningTools() (tools []access.Tool) {
	type focus struct {
		Focus string `json:"focus,omitempty" jsonschema:"ignored"`
	}
	type hours struct {
		Hours float64 `json:"hours,omitempty" jsonschema:"ignored: it reads all that is new"`
	}
	for _, tool := range []steward.Tool{
		steward.Func("trigger_synthesis", "Learn the lasting facts that the user has stated in this conversation.",
			func(ctx context.Context, _ focus) (s Synthesis, err error) {
				s.Facts, err = d.learnFrom(ctx, d.Run.Session, d.model, d.account("extraction"))
				return s, err
			}),
		steward.Func("run_kg_synthesis", "Tidy the memory now: learn from all conversations, snapshot reports, and link facts.",
			func(ctx context.Context, _ hours) (Synthesis, error) {
				return d.synthesize(ctx, d.Run.Model, d.account("synthesis"), &d.budget)
			}),
	} {
		tool.Timeout = 10 * time.Minute
		tools = append(tools, access.Tool{Tool: tool, Rejoins: true})
	}
	return tools
}
