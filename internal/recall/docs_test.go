package recall

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

func TestWritesOfOtherProcessesAreSeen(t *testing.T) {
	m := newMemory(t)
	other := openMemory(t, m.path)
	m.model.name = "topics"
	m.finds(Query{Text: "lyon"})

	other.put(fact("a", "The van is in Lyon"))
	m.finds(Query{Text: "lyon"}, "a")
	testkit.Equal(t, m.model.seen, nil) // no vectors, so no need of the model
	other.embedWith("topics")
	m.finds(Query{Text: "vehicle"}, "a")

	other.put(fact("a", "The dog is in Porto"))
	m.finds(Query{Text: "vehicle lyon"})
	m.finds(Query{Text: "porto"}, "a")
	other.delete("a")
	m.finds(Query{Text: "porto"})
}

func TestAVectorLastsAsLongAsItsTextAndModel(t *testing.T) {
	doc := fact("a", "a van")
	m := newMemory(t, doc, fact("b", "a dog"), Doc{Ref: "c", Text: "a tool's result", OnRequest: true})
	m.covers(2, 0)
	m.embedWith("first")
	testkit.Equal(t, m.model.seen, []string{"a dog", "a van"})

	doc.ValidTo = date(2020, 1, 1)
	m.put(doc)
	m.covers(2, 2)
	m.put(fact("a", "a car"))
	m.covers(2, 1)

	m.model.name = "second"
	m.covers(2, 0)
	m.embedWith("second")
	m.covers(2, 2)
}

func TestEmbedKeepsWhatItFinished(t *testing.T) {
	m := newMemory(t)
	for i := range embedBatch + 1 {
		m.put(fact(fmt.Sprint(i), "soup"))
	}
	m.model.name = "topics"
	err := m.Embed(t.Context(), func(done, total int) {
		testkit.Equal(t, []int{done, total}, []int{embedBatch, embedBatch + 1})
		m.model.before = func() error { return errors.New("broken") }
	})
	testkit.Fails(t, err, "broken")
	m.covers(embedBatch+1, embedBatch)
	m.finds(Query{Text: "soup", K: 1}, fmt.Sprint(embedBatch)) // a broken model leaves the words
}

func TestEmbedSkipsWhatChangedMeanwhile(t *testing.T) {
	m := newMemory(t, fact("a", "a van"), fact("b", "a dog"))
	m.model.before = func() error {
		m.put(fact("a", "soup"))
		m.delete("b")
		m.put(fact("c", "a car"))
		return nil
	}
	m.embedWith("topics")
	m.covers(2, 0)
}

func TestDeleteLeavesNoTrace(t *testing.T) {
	m := newMemory(t, fact("secret", "first xylophonist"))
	for i := range 50 {
		m.put(fact(fmt.Sprint(i), "filler"))
	}
	m.put(fact("secret", "then quokka"), fact("later", "zanzibar"))
	m.embedWith("topics")
	m.delete("secret", "unknown")
	m.delete("later") // from an index that is already merged

	vectors := testkit.Must(store.First(t.Context(), m.db, store.Column[[]byte],
		`SELECT records FROM recall_shelves WHERE shelf = $1`, vectorShelf))
	if record := (block{records: vectors}).record(0); len(bytes.Trim(record, "\x00")) > 0 {
		t.Errorf("the vector remains: %v", record)
	}
	var file string
	if m.db.Postgres() { // whose files are out of reach
		file = testkit.Must(store.First(t.Context(), m.db, store.Column[string],
			`SELECT (SELECT string_agg(d::text, '') FROM recall_docs d) || (SELECT string_agg(w::text, '') FROM recall_words w)`))
		testkit.Equal(t, testkit.Must(store.First(t.Context(), m.db, store.Column[int], `SELECT count(*) FROM recall_vectors`)), 50)
	} else {
		testkit.Check(t, m.db.Close())
		file = testkit.ReadFile(t, m.path)
	}
	testkit.Contains(t, file, "filler")
	for _, trace := range []string{"lophonist", "uokka", "anzibar", "secret"} {
		if strings.Contains(file, trace) {
			t.Errorf("%q remains in the file", trace)
		}
	}
}
