package recall

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func TestQueriesAreText(t *testing.T) {
	m := newMemory(t,
		fact("code", "ERR-4012 comes from pkg/io_uring.go"),
		fact("other code", "ERR-17 was seen 4012 times"),
		fact("tokyo", "東京の事務所は月曜日に閉まります"),
		fact("cat", "我的猫很老"),
		fact("seoul", "사무실은 서울에 있습니다"),
		fact("cafe", "Zoë bought the Café"),
		fact("band", "The Who"),
		fact("blob", strings.Repeat("é0", 500)),
		Doc{Ref: "keyed", Text: "Heron", Keywords: "billing_database"})
	for query, want := range map[string]string{
		"err-4012":                              "code",
		"ＥＲＲ-４０１２":                              "code",
		"io_uring":                              "code",
		`what is "pkg/io_uring.go" AND NOT (x*`: "code",
		"事務所":                                   "tokyo",
		"猫":                                     "cat",
		"서울":                                    "seoul",
		"zoe's cafe":                            "cafe",
		"buying":                                "cafe",
		"the who":                               "band",
		"databases":                             "keyed",
		strings.Repeat("é0", 500):               "blob",
	} {
		if got := m.refs(Query{Text: query, K: 1}); !slices.Equal(got, []string{want}) {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
	for _, query := range []string{`"`, "*", "\x00\xff", "'t", "zebra"} {
		m.finds(Query{Text: query})
	}
}

func TestHitsCarryTheWholeDocument(t *testing.T) {
	doc := Doc{
		Ref: "a", Kind: Turn, Text: "quince", Keywords: "k", Type: "note", Tags: []string{"x"},
		Conversation: "c", Speaker: "user", Time: date(2020, 1, 1), Outside: true, OnRequest: true,
		ValidFrom: date(2020, 1, 2), ValidTo: date(9000, 1, 1), TxFrom: date(2020, 1, 3), TxTo: date(9000, 1, 2),
	}
	hits := testkit.Must(newMemory(t, doc).Search(t.Context(), Query{Text: "quince", Type: "note", K: math.MaxInt}))
	testkit.Equal(t, hits[0].Doc, doc)
}

func TestFiltersApplyBeforeTheTopK(t *testing.T) {
	y := func(year int) time.Time { return date(year, 1, 1) }
	for name, c := range map[string]struct {
		query          Query
		wanted, hidden Doc
	}{
		"expired":      {hidden: Doc{ValidTo: y(2020)}},
		"retracted":    {hidden: Doc{TxTo: y(2020)}},
		"future":       {hidden: Doc{ValidFrom: y(9000)}},
		"on request":   {hidden: Doc{OnRequest: true, Type: "result"}},
		"requested":    {Query{Type: "result"}, Doc{OnRequest: true, Type: "result"}, Doc{Type: "note"}},
		"valid at":     {Query{ValidAt: y(2020)}, Doc{ValidFrom: y(2020), ValidTo: y(2021)}, Doc{ValidTo: y(2020)}},
		"known at":     {Query{KnownAt: y(2020)}, Doc{TxFrom: y(2020), TxTo: y(2021)}, Doc{TxFrom: y(2021)}},
		"with future":  {Query{IncludeFuture: true}, Doc{ValidFrom: y(9000)}, Doc{ValidFrom: y(9000), ValidTo: y(9000)}},
		"since":        {Query{Since: y(2020)}, Doc{Time: y(2020)}, Doc{Time: y(2019)}},
		"kind":         {Query{Kind: Fact}, Doc{Kind: Fact}, Doc{Kind: Turn}},
		"tags":         {Query{Tags: []string{"a b", "c"}}, Doc{Tags: []string{"c", "a b"}}, Doc{Tags: []string{"a", "b", "c"}}},
		"conversation": {Query{NotConversation: "c"}, Doc{}, Doc{Kind: Turn, Conversation: "c"}},
		"outside":      {Query{NoOutside: true}, Doc{Kind: Turn, Conversation: "c"}, Doc{Kind: Turn, Conversation: "c", Outside: true}},
	} {
		t.Run(name, func(t *testing.T) {
			c.wanted.Ref, c.wanted.Text = "wanted", "The van is parked behind the old mill"
			docs := []Doc{c.wanted}
			for i := range blockSize {
				c.hidden.Ref, c.hidden.Text = fmt.Sprint(i), "van"
				docs = append(docs, c.hidden)
			}
			m := newMemory(t, docs...)
			c.query.Text, c.query.K = "van", 2
			m.finds(c.query, "wanted")
			m.embedWith("topics")
			m.finds(c.query, "wanted")
		})
	}
}

func TestWithoutTextTheNewestComeFirst(t *testing.T) {
	m := newMemory(t, Doc{Ref: "b", Time: date(2021, 1, 1)}, Doc{Ref: "c", Time: date(2022, 1, 1)}, Doc{Ref: "a", Time: date(2020, 1, 1)})
	m.finds(Query{K: 2}, "c", "b")
	m.finds(Query{OnlyRelevant: true})
}

func TestAnAnswerIsFoundByItsQuestion(t *testing.T) {
	m := newMemory(t,
		turn("question", "a", "assistant", "What is your locker code?"),
		turn("elsewhere", "b", "user", "Book a table"),
		turn("answer", "a", "user", "Quince"))
	got := m.refs(Query{Text: "What is my locker code?"})
	testkit.Equal(t, slices.Sorted(slices.Values(got)), []string{"answer", "question"})
}

func TestTheSpeakerAndTheDateCount(t *testing.T) {
	docs := []Doc{
		turn("ana in may", "a", "Ana Silva", "I painted the shed"),
		turn("bo in june", "b", "Bo", "I painted the shed"),
		turn("cy in july", "c", "Cy", "I painted the shed"),
	}
	for i := range docs {
		docs[i].Time = date(2023, time.May+time.Month(i), 15)
	}
	m := newMemory(t, docs...)
	m.finds(Query{Text: "What did Ana paint?", K: 1}, "ana in may")
	m.finds(Query{Text: "What was painted in June 2023?", K: 1}, "bo in june")
}

func TestAFactIsNotBuriedByTalkOfIt(t *testing.T) {
	docs := []Doc{fact("fact", "The billing database is called Heron")}
	for i := range 30 {
		docs = append(docs, turn(fmt.Sprint(i), "c", []string{"user", "assistant"}[i%2], "I checked the billing database, and it is slow today"))
	}
	if got := newMemory(t, docs...).refs(Query{Text: "Tell me about my billing database", K: 3}); !slices.Contains(got, "fact") {
		t.Errorf("found only %q", got)
	}
}

func TestOnlyRelevant(t *testing.T) {
	m := newMemory(t, fact("db", "The billing database is called Heron"))
	asked := func(text string) Query { return Query{Text: text, OnlyRelevant: true} }
	m.finds(asked("What is the billing database called?"), "db")
	m.finds(asked("What is Heron?"), "db")
	m.finds(asked("Write a poem about a lighthouse called Grace"))

	m.put(
		turn("hello", "a", "user", "Hello and good morning, I have 2 tickets"),
		turn("error", "b", "user", "ERR-4012 again"),
		turn("fix", "b", "assistant", "Restart it"),
		turn("thanks", "b", "user", "Thanks"),
		fact("dog", "Rex is a puppy"))
	m.finds(asked("hello"))
	m.finds(asked("what is 2+2"))
	m.finds(asked("Good morning!"))
	m.finds(asked("Last night's deploy to the staging cluster in Frankfurt stopped halfway with ERR-4012"), "error", "fix")

	m.finds(asked("Do I own a pet?"))
	m.embedWith("topics")
	m.finds(asked("Do I own a pet?"), "dog")
	m.finds(asked("hello"))
}

func TestPeriodsIn(t *testing.T) {
	now := date(2024, 3, 13) // a Wednesday
	day, month := between(date(2023, 5, 8), date(2023, 5, 9)), between(date(2023, 5, 1), date(2023, 6, 1))
	for text, want := range map[string]period{
		"on 8 May, 2023":  day,
		"May 8th 2023":    day,
		"2023-05-08":      day,
		"the 8th of May":  day,
		"May 2023":        month,
		"in May":          month,
		"during 2023":     between(date(2023, 1, 1), date(2024, 1, 1)),
		"yesterday":       between(date(2024, 3, 12), now),
		"last week":       between(date(2024, 3, 4), date(2024, 3, 11)),
		"only last month": between(date(2024, 2, 1), date(2024, 3, 1)),
	} {
		if !slices.Contains(periodsIn(text, now), want) {
			t.Errorf("%q does not name %v", text, want)
		}
	}
	if got := periodsIn("may I use port 2023?", now); got != nil {
		t.Errorf("found %v in a text without dates", got)
	}
}
