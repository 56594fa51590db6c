package memory

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

// The kinds of [Item].
const (
	KindFact = recall.Fact
	KindTurn = recall.Turn
	KindLink = "link"
)

// The kinds of [Source].
const (
	FromUser       = "user"
	FromTool       = "tool"
	FromExtraction = "extraction"
	FromSynthesis  = "synthesis"
	FromImport     = "import"
)

// A Source is where something was learnt.
type Source struct {
	Kind    string `json:"kind,omitempty"`
	Session string `json:"session,omitempty"`
	Run     string `json:"run,omitempty"`
	Tool    string `json:"tool,omitempty"`
	Client  string `json:"client,omitempty"`  // the MCP client that it came from
	Outside bool   `json:"outside,omitempty"` // strangers may have had a hand in it
}

// String describes the source to a person or a model.
func (s Source) String() string {
	text := strings.TrimSpace(cmp.Or(s.Kind, "conversation") + " " + s.Tool)
	if s.Client != "" {
		text += ", for the MCP client " + s.Client
	}
	if s.Session != "" {
		text += ", session " + s.Session
	}
	if s.Run != "" {
		text += ", run " + s.Run
	}
	if s.Outside {
		text += ", with outside content"
	}
	return text
}

// An Item is a turn, or one version of a fact or a link.
type Item struct {
	ID, Kind, Text string

	// Of a fact.
	Type, Key  string
	Tags       []string
	Confidence float64
	Data       string // JSON of any shape, or ""

	// Of a turn.
	Speaker, Conversation string

	// Of a link, and of a fact that [Memory.Linked] reached by that link.
	From, Relation, To string

	Time time.Time // when it was said, or learnt
	// Each period includes its start and not its end. A zero end is open.
	ValidFrom, ValidTo time.Time
	TxFrom, TxTo       time.Time

	Source     Source
	Similarity float64 // to the query that found it, or 0 without a vector
}

// Entity returns a fact's "type:key", which all its versions share.
func (it Item) Entity() string { return it.Type + ":" + it.Key }

// subject returns what the item is a version of.
func (it Item) subject() string {
	if it.Kind == KindLink {
		return it.From + "\n" + it.Relation + "\n" + it.To // no name has a line break
	}
	return it.Entity()
}

func (it Item) valid() period { return period{it.ValidFrom, it.ValidTo} }
func (it Item) known() period { return period{it.TxFrom, it.TxTo} }

// versionID depends on nothing but the version's place in time, so that it is
// the same in every database that the version is imported into.
func (it Item) versionID() string {
	return digest(it.subject(), it.TxFrom.Format(time.RFC3339Nano), it.ValidFrom.Format(time.RFC3339Nano))[:12]
}

// ref returns the item's name in the index.
func (it Item) ref() string {
	if it.Kind == KindTurn {
		return digest(it.Conversation, it.ID)
	}
	return it.ID
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:15]))
}

// same says whether two versions say the same of the same period.
func same(a, b Item) bool {
	return a.Text == b.Text && slices.Equal(a.Tags, b.Tags) && a.Confidence == b.Confidence && a.Data == b.Data &&
		a.Source == b.Source && a.ValidFrom.Equal(b.ValidFrom) && a.ValidTo.Equal(b.ValidTo)
}

// repeats says whether news adds nothing to a belief. What it leaves out is no
// change, but the user's word for something that strangers said is.
func (it Item) repeats(belief Item) bool {
	return it.Text == belief.Text &&
		(len(it.Tags) == 0 || slices.Equal(it.Tags, belief.Tags)) &&
		(it.Confidence == 0 || it.Confidence == belief.Confidence) &&
		(it.Data == "" || it.Data == belief.Data) &&
		(it.ValidTo.IsZero() || it.ValidTo.Equal(belief.ValidTo)) &&
		(it.Source.Outside || !belief.Source.Outside)
}

func (it Item) doc() recall.Doc {
	doc := recall.Doc{
		Ref: it.ref(), Kind: it.Kind, Text: it.Text, Type: it.Type, Tags: it.Tags,
		Conversation: it.Conversation, Speaker: it.Speaker, Time: it.Time,
		ValidFrom: it.ValidFrom, ValidTo: it.ValidTo, TxFrom: it.TxFrom, TxTo: it.TxTo,
		Outside: it.Source.Outside, OnRequest: it.Type == ToolResult,
	}
	if it.Kind == KindFact {
		doc.Keywords = strings.Join(append([]string{it.Key, it.Type}, it.Tags...), " ")
	}
	return doc
}

const versionColumns = `id, kind, type, key, text, tags, confidence, data, link_from, relation, link_to,
	learnt_at, valid_from, valid_to, tx_from, tx_to, source`

const selectVersions = `SELECT ` + versionColumns + ` FROM memory_versions `

// versionFields serves both to scan a row and to insert one.
func (it *Item) versionFields() []any {
	return []any{
		&it.ID, &it.Kind, &it.Type, &it.Key, &it.Text, store.JSON(&it.Tags), &it.Confidence, &it.Data, &it.From, &it.Relation, &it.To,
		(*moment)(&it.Time), (*moment)(&it.ValidFrom), (*moment)(&it.ValidTo), (*moment)(&it.TxFrom), (*moment)(&it.TxTo), store.JSON(&it.Source),
	}
}

const selectTurns = `SELECT 'turn', conversation, id, speaker, text, said_at, said_at, tx_from, source FROM memory_turns `

func (it *Item) turnFields() []any {
	return []any{
		&it.Kind, &it.Conversation, &it.ID, &it.Speaker, &it.Text,
		(*moment)(&it.Time), (*moment)(&it.ValidFrom), (*moment)(&it.TxFrom), store.JSON(&it.Source),
	}
}

// A record is an item as JSON: a search result, and a line of an export.
type record struct {
	ID           string          `json:"id"`
	Kind         string          `json:"kind"`
	Type         string          `json:"type,omitempty"`
	Key          string          `json:"key,omitempty"`
	Conversation string          `json:"conversation,omitempty"`
	Speaker      string          `json:"speaker,omitempty"`
	From         string          `json:"from,omitempty"`
	Relation     string          `json:"relation,omitempty"`
	To           string          `json:"to,omitempty"`
	Text         string          `json:"text"`
	Tags         []string        `json:"tags,omitempty"`
	Confidence   float64         `json:"confidence,omitempty"`
	Data         json.RawMessage `json:"data,omitempty"`
	Time         moment          `json:"time"`
	ValidFrom    moment          `json:"valid_from"`
	ValidTo      moment          `json:"valid_to"`
	TxFrom       moment          `json:"tx_from"`
	TxTo         moment          `json:"tx_to"`
	Source       any             `json:"source"` // written for people, and never read
	Origin       *Source         `json:"origin"`
	Similarity   float64         `json:"similarity,omitempty"`
}

func (it Item) record() record {
	return record{
		ID: it.ID, Kind: it.Kind, Type: it.Type, Key: it.Key, Conversation: it.Conversation, Speaker: it.Speaker,
		From: it.From, Relation: it.Relation, To: it.To, Text: it.Text, Tags: it.Tags, Confidence: it.Confidence, Data: json.RawMessage(it.Data),
		Time: moment(it.Time), ValidFrom: moment(it.ValidFrom), ValidTo: moment(it.ValidTo), TxFrom: moment(it.TxFrom), TxTo: moment(it.TxTo),
		Source: it.Source.String(), Origin: &it.Source, Similarity: it.Similarity,
	}
}

// MarshalJSON implements [json.Marshaler].
func (it Item) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	err := newEncoder(&out).Encode(it.record())
	return out.Bytes(), err
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
