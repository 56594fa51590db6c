package memory

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/store"
)

// everything yields all versions in the order of belief, then all turns in the order of arrival.
func everything(ctx context.Context, q store.Querier) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for _, rows := range []iter.Seq2[Item, error]{
			store.Each(ctx, q, (*Item).versionFields, selectVersions+`ORDER BY tx_from, subject, valid_from`),
			store.Each(ctx, q, (*Item).turnFields, selectTurns+`ORDER BY seq`),
		} {
			for it, err := range rows {
				if !yield(it, err) || err != nil {
					return
				}
			}
		}
	}
}

// Export writes all of memory, with its history, as JSON lines.
func (m *Memory) Export(ctx context.Context, w io.Writer) error {
	buffer := bufio.NewWriter(w)
	encoder := newEncoder(buffer)
	for it, err := range everything(ctx, m.DB) {
		if err == nil {
			err = encoder.Encode(it.record())
		}
		if err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// Imported counts the lines of an import.
type Imported struct {
	Facts   int `json:"facts"`
	Links   int `json:"links"`
	Turns   int `json:"turns"`
	Skipped int `json:"skipped"` // they added nothing
}

// Import reads JSON lines of turns, facts and links, and stores all of them or
// none. To import a file again changes nothing. A fault in it is a
// [*userfile.Error] with the given name.
func (m *Memory) Import(ctx context.Context, name string, r io.Reader) (Imported, error) {
	now, err := m.Now(ctx)
	if err != nil {
		return Imported{}, err
	}
	// All is read first, so that a slow pipe cannot hold up other writers.
	lines, err := m.readLines(ctx, name, r, now)
	if err != nil {
		return Imported{}, err
	}
	var n Imported
	counters := map[string]*int{KindFact: &n.Facts, KindLink: &n.Links, KindTurn: &n.Turns}
	err = m.write(ctx, func(w *writer) error {
		for _, l := range lines {
			switch added, err := w.take(ctx, l); {
			case errors.As(err, new(InvalidError)):
				return &userfile.Error{Path: name, Line: l.number, Err: err}
			case err != nil:
				return err
			case added:
				*counters[l.Kind]++
			default:
				n.Skipped++
			}
		}
		return nil
	})
	if err != nil {
		return Imported{}, err
	}
	return n, nil
}

type line struct {
	Item
	number int
	digest string // tells it from every other line, even an equal one earlier in the file
}

func (m *Memory) readLines(ctx context.Context, name string, r io.Reader, now time.Time) ([]line, error) {
	const maxLine, maxFile = 64 << 20, 1 << 30
	scanner := bufio.NewScanner(filling{transform.NewReader(r, unicode.BOMOverride(transform.Nop))})
	scanner.Buffer(nil, maxLine)
	scanner.Split(scanAnyLines)
	var lines []line
	seen := map[string]int{}
	number, size := 1, 0
	for ; scanner.Scan(); number++ {
		if size += len(scanner.Bytes()) + 1; size > maxFile {
			return nil, &userfile.Error{Path: name, Line: number, Err: errors.New("the file is larger than 1 GB; import it in parts")}
		} else if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		text := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		if err := userfile.CheckText(string(text)); err != nil {
			return nil, &userfile.Error{Path: name, Line: number, Err: err}
		}
		it, err := m.parse(text, now)
		if err != nil {
			return nil, &userfile.Error{Path: name, Line: number, Err: err}
		}
		content := digest(string(text))
		seen[content]++
		lines = append(lines, line{it, number, content + strconv.Itoa(seen[content])})
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, &userfile.Error{Path: name, Line: number, Err: errors.New("the line is longer than 64 MB")}
	}
	return lines, scanner.Err()
}

// filling reads all that is asked for. A scanner searches its whole buffer
// again after each read, so small reads would make a long line take minutes.
type filling struct{ io.Reader }

func (f filling) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = f.Reader.Read(p[n:])
		n += more
	}
	return n, err
}

// scanAnyLines is [bufio.ScanLines], with a lone "\r" as a line end too.
func scanAnyLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// skew is how far ahead a transaction time may be. Memory's clock never goes
// back, so a time far ahead would stop it until then.
const skew = time.Hour

func (m *Memory) parse(text []byte, now time.Time) (Item, error) {
	if text[0] == '[' {
		return Item{}, errors.New("expected one JSON object a line, but found a list; convert it with jq -c '.[]'")
	}
	var r record
	if err := json.Unmarshal(text, &r); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Item{}, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "a line"), mismatch.Value)
		}
		return Item{}, err
	}
	it := Item{
		Kind: r.Kind, Text: r.Text, Time: time.Time(r.Time), TxFrom: time.Time(r.TxFrom),
		Source: *cmp.Or(r.Origin, &Source{Kind: FromImport}),
	}
	if later(it.TxFrom, time.Time(r.TxTo)).After(now.Add(skew)) {
		return Item{}, errors.New("tx_from and tx_to cannot be in the future")
	}
	switch it.Kind = cmp.Or(it.Kind, r.impliedKind()); it.Kind {
	case KindTurn:
		it.ID, it.Conversation, it.Speaker, it.Text = r.ID, r.Conversation, r.Speaker, m.clean(r.Text)
		if it.ID == "" || it.Conversation == "" {
			return Item{}, errors.New("a turn needs an id and a conversation, and a fact a type and a key")
		}
		return it, nil
	case KindFact:
		it.Type, it.Key = r.Type, r.Key
	case KindLink:
		it.From, it.Relation, it.To = r.From, r.Relation, r.To
	default:
		return Item{}, fmt.Errorf("the kind is %q, but must be fact, link or turn", it.Kind)
	}
	it.Tags, it.Confidence, it.Data = r.Tags, r.Confidence, string(r.Data)
	it.ValidFrom, it.ValidTo, it.TxTo = time.Time(r.ValidFrom), time.Time(r.ValidTo), time.Time(r.TxTo)
	if it.TxFrom.IsZero() && !it.TxTo.IsZero() {
		return Item{}, errors.New("tx_to needs a tx_from")
	}
	return m.vet(it)
}

func (r record) impliedKind() string {
	switch {
	case r.Type != "" || r.Key != "":
		return KindFact
	case r.Relation != "":
		return KindLink
	}
	return KindTurn
}

// take stores a line, and says whether that changed anything.
func (w *writer) take(ctx context.Context, l line) (added bool, err error) {
	w.now = later(w.now, later(l.TxFrom, l.TxTo))
	if l.Kind == KindTurn {
		return w.addTurn(ctx, l.Item)
	}
	if !l.TxFrom.IsZero() {
		added, err = w.restore(ctx, l.Item)
		if !errors.Is(err, errClash) {
			return added, err
		}
		// This database believed something else then, and its past stands.
		// What the other one still believes is news to it.
		if l.Time = (time.Time{}); !l.TxTo.IsZero() {
			return false, nil
		}
		l.ValidFrom = cmp.Or(l.ValidFrom, l.TxFrom)
	}
	fresh, err := w.changed(ctx, `INSERT INTO memory_imports (digest, subject) VALUES ($1, $2) ON CONFLICT DO NOTHING`, l.digest, l.subject())
	if err != nil || !fresh {
		return false, err
	}
	w.advance()
	_, added, err = w.learn(ctx, l.Item)
	return added, err
}

var errClash = errors.New("another version was believed of the same time")

// restore puts a version back into history with its own four times.
func (w *writer) restore(ctx context.Context, it Item) (changed bool, err error) {
	it.Time, it.ValidFrom = cmp.Or(it.Time, it.TxFrom), cmp.Or(it.ValidFrom, it.TxFrom)
	if !it.valid().endsAfter(it.ValidFrom) || !it.known().endsAfter(it.TxFrom) {
		return false, errBackwards
	}
	// Only these can be the same version, or overlap it.
	rivals, err := store.All(ctx, w, (*Item).versionFields,
		selectVersions+`WHERE subject = $1 AND (tx_to IS NULL OR tx_to > $2)`, it.subject(), moment(it.TxFrom))
	if err != nil {
		return false, err
	}
	id := it.versionID()
	if i := slices.IndexFunc(rivals, func(old Item) bool { return old.ID == id && old.Text == it.Text }); i >= 0 {
		if !rivals[i].TxTo.IsZero() || it.TxTo.IsZero() {
			return false, nil
		}
		return true, w.withdraw(ctx, rivals[i], it.TxTo) // a later export of the same memory
	}
	if slices.ContainsFunc(rivals, it.clashes) {
		return false, errClash
	}
	_, err = w.insert(ctx, it)
	return true, err
}
