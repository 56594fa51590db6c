package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/recall"
)

// A Caller is the run that uses the tools.
type Caller struct {
	Source  Source // with the root run
	Session interface {
		Outside(ctx context.Context) (bool, error)
		MarkOutside(ctx context.Context, source string) error
	}
}

// A toolset is a Memory as one run's tools see it.
type toolset struct {
	*Memory
	caller Caller
}

// These two schemas go into every request, so they are as short as can be. The
// tools also take the other parameters of their argument types.
const (
	saveSchema = `{"type":"object","properties":{` +
		`"entity_type":{"type":"string","enum":["` + Preference + `","` + Lesson + `","` + Context + `","` + Decision + `"]},` +
		`"key":{"type":"string"},"content":{"type":"string"},"valid_from":{"type":"string"}},"required":["entity_type","key","content"]}`
	searchSchema = `{"type":"object","properties":{"query":{"type":"string"},"valid_at":{"type":"string"},"known_at":{"type":"string"}}}`
)

// Tools returns the two knowledge tools that are always declared. They must be called through the gate.
func (m *Memory) Tools(c Caller) []access.Tool {
	t := toolset{m, c}
	save := changeTool("save_knowledge", "Remember a lasting fact. Saving to the same key supersedes it. Times are ISO dates.", t.save, t.saveNeed)
	search := readTool("search_knowledge", "Search memory: facts and past chats, optionally as true at or known at a date.", t.search)
	save.Schema, search.Schema = json.RawMessage(saveSchema), json.RawMessage(searchSchema)
	return []access.Tool{save, search}
}

// Extras returns the other knowledge tools, which are found by search.
func (m *Memory) Extras(c Caller) []access.Tool {
	t := toolset{m, c}
	return append([]access.Tool{
		changeTool("expire_knowledge", "Forget a remembered fact: mark it as outdated and no longer true, or retract it as wrong. Its history stays.",
			t.expire, showing(func(in expireArgs) string { return fmt.Sprintf("Forget %s (%s)", in.Entity, in.Reason) })),
		changeTool("link_knowledge", "Connect two remembered facts with a relationship in the knowledge graph, or remove the link.",
			t.link, showing(linkArgs.String)),
	}, t.reportTools()...)
}

func readTool[In any](name, description string, run func(context.Context, In) (string, error)) access.Tool {
	return access.Tool{Tool: steward.Func(name, description, run).ReadOnly()}
}

func changeTool[In any](name, description string, run func(context.Context, In) (string, error), need func(context.Context, In) (access.Need, error)) access.Tool {
	tool := steward.Func(name, description, run)
	tool.Effect = steward.EffectUndoable
	return access.Tool{Tool: tool, Need: access.NeedOfContext(need)}
}

func showing[In any](show func(In) string) func(context.Context, In) (access.Need, error) {
	return func(_ context.Context, in In) (access.Need, error) {
		return access.Need{Effect: steward.EffectUndoable, Show: func() string { return show(in) }}, nil
	}
}

// source returns the source of what a tool is changing now.
func (t toolset) source(ctx context.Context, tool string) (s Source, err error) {
	s = t.caller.Source
	s.Kind, s.Tool = FromTool, tool
	if !s.Outside && t.caller.Session != nil {
		s.Outside, err = t.caller.Session.Outside(ctx)
	}
	return s, access.Halt(err)
}

type saveArgs struct {
	Type       string   `json:"entity_type"`
	Key        string   `json:"key"`
	Content    string   `json:"content"`
	ValidFrom  string   `json:"valid_from,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Confidence float64  `json:"confidence,omitempty"`
}

func (t toolset) fact(ctx context.Context, in saveArgs) (f Fact, err error) {
	if types := []string{Preference, Lesson, Context, Decision}; !slices.Contains(types, in.Type) {
		return f, fmt.Errorf("entity_type must be one of %s", strings.Join(types, ", "))
	}
	// Results show "type:key", and models send that back as the key.
	f = Fact{Type: in.Type, Key: strings.TrimPrefix(in.Key, in.Type+":"), Text: in.Content, Tags: in.Tags, Confidence: in.Confidence}
	if f.ValidFrom, err = ParseTime(in.ValidFrom); err != nil {
		return f, err
	}
	f.Source, err = t.source(ctx, "save_knowledge")
	return f, err
}

func (t toolset) saveNeed(ctx context.Context, in saveArgs) (access.Need, error) {
	f, err := t.fact(ctx, in)
	need := access.Need{Effect: steward.EffectUndoable, Show: func() string { return fmt.Sprintf("Remember %s:%s\n%s", f.Type, f.Key, f.Text) }}
	if f.Type == Preference && f.Source.Outside {
		need.Effect = steward.EffectOther // a stranger's words must not become a standing instruction
	}
	return need, err
}

func (t toolset) save(ctx context.Context, in saveArgs) (string, error) {
	f, err := t.fact(ctx, in)
	if err != nil {
		return "", err
	}
	saved, err := t.Add(ctx, f)
	return fmt.Sprintf("Saved %s, valid %s.", saved.Entity(), saved.Validity()), err
}

type expireArgs struct {
	Entity string `json:"entity_id" jsonschema:"type:key, or the key"`
	Reason string `json:"reason" jsonschema:"no_longer_valid if it has stopped being true; retract if it never was"`
	At     string `json:"at,omitempty" jsonschema:"a date or time, if not now"`
}

func (t toolset) expire(ctx context.Context, in expireArgs) (string, error) {
	end, done := t.Expire, "Expired"
	if in.Reason == "retract" {
		end, done = t.Retract, "Retracted"
	} else if in.Reason != "no_longer_valid" {
		return "", errors.New("reason must be no_longer_valid or retract")
	}
	at, err := ParseTime(in.At)
	if err != nil {
		return "", err
	}
	source, err := t.source(ctx, "expire_knowledge")
	if err != nil {
		return "", err
	}
	entity, err := end(ctx, in.Entity, at, source)
	return done + " " + entity + ".", err
}

type linkArgs struct {
	From     string `json:"from" jsonschema:"type:key, or the key"`
	Relation string `json:"relation" jsonschema:"such as relates_to, caused_by, references, contradicts, supports or part_of"`
	To       string `json:"to"`
	Remove   bool   `json:"remove,omitempty" jsonschema:"the link no longer holds"`
}

func (in linkArgs) String() string {
	verb := "Link"
	if in.Remove {
		verb = "Unlink"
	}
	return fmt.Sprintf("%s %s %s %s", verb, in.From, in.Relation, in.To)
}

func (t toolset) link(ctx context.Context, in linkArgs) (string, error) {
	source, err := t.source(ctx, "link_knowledge")
	if err != nil {
		return "", err
	}
	if in.Remove {
		return "Unlinked.", t.Unlink(ctx, in.From, in.Relation, in.To, source)
	}
	return "Linked.", t.Link(ctx, in.From, in.Relation, in.To, source)
}

type searchArgs struct {
	Query         string   `json:"query,omitempty"`
	ValidAt       string   `json:"valid_at,omitempty"`
	KnownAt       string   `json:"known_at,omitempty"`
	Semantic      string   `json:"semantic_query,omitempty"`
	Type          string   `json:"entity_type,omitempty"`
	Tags          []string `json:"tags,omitempty"`
	Limit         uint16   `json:"limit,omitempty"`
	Since         string   `json:"since,omitempty"`
	IncludeFuture bool     `json:"include_future,omitempty"`
}

// maxResults is the most items that a tool returns.
const maxResults = 100

func (t toolset) search(ctx context.Context, in searchArgs) (string, error) {
	validAt, err1 := ParseTime(in.ValidAt)
	knownAt, err2 := ParseTime(in.KnownAt)
	since, err3 := ParseTime(in.Since)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return "", err
	}
	q := ofEntityType(recall.Query{
		Text: strings.TrimSpace(in.Semantic + " " + in.Query), K: min(int(cmp.Or(in.Limit, 10)), maxResults),
		ValidAt: validAt, KnownAt: knownAt, Since: since, IncludeFuture: in.IncludeFuture, Tags: in.Tags,
	}, in.Type)
	if isKeyPattern(in.Query) {
		return t.listKeys(ctx, q, in.Query, in.Semantic)
	}
	return t.find(ctx, q, nil)
}

// find searches, or without words lists the newest facts. Match narrows only a list.
func (t toolset) find(ctx context.Context, q recall.Query, match func(Item) bool) (string, error) {
	var items []Item
	var err error
	if q.Text != "" {
		items, err = t.Search(ctx, q)
	} else {
		items, err = t.List(ctx, Filter{
			Type: q.Type, ValidAt: q.ValidAt, KnownAt: q.KnownAt, IncludeFuture: q.IncludeFuture, Since: q.Since, Limit: q.K,
			Match: func(it Item) bool {
				return (match == nil || match(it)) && !slices.ContainsFunc(q.Tags, func(tag string) bool { return !slices.Contains(it.Tags, tag) })
			},
		})
		t.countUses(ctx, items)
	}
	if err != nil {
		return "", err
	}
	return t.show(ctx, items)
}

// isKeyPattern recognises the SQL LIKE patterns that prompts written for
// ai-assist use, and leaves "50%" and "up 5% in May" to be words.
func isKeyPattern(query string) bool {
	return strings.Contains(query, "%") && !strings.Contains(query, " ") && !percentage().MatchString(query)
}

var percentage = lazy.Regexp(`^[\d.,]+%$`)

// listKeys lists the facts whose keys match a pattern, or leaves the choice to words if there are any.
func (t toolset) listKeys(ctx context.Context, q recall.Query, pattern, words string) (string, error) {
	like, err := regexp.Compile("(?i)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern)) + "$")
	if err != nil {
		return "", err
	}
	if words == "" {
		q.Text = ""
	}
	return t.find(ctx, q, func(it Item) bool { return like.MatchString(it.Key) })
}

// ofEntityType narrows a query. Turns have no type, and go by "conversation".
func ofEntityType(q recall.Query, entityType string) recall.Query {
	if entityType == "conversation" && q.Text != "" {
		q.Kind = KindTurn
	} else {
		q.Type = anyType(entityType)
	}
	return q
}

func anyType(entityType string) string {
	if entityType == "all" {
		return ""
	}
	return entityType
}

// ago returns the time that many units before now.
func ago(n float64, unit time.Duration) time.Time { return time.Now().Add(-Span(n, unit)) }
