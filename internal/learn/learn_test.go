package learn_test

import (
	"errors"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/learn"
	"github.com/steward/steward/stewardtest"
)

func TestOnlyWhatTheUserReallySaidIsKept(t *testing.T) {
	model := stewardtest.Script(stewardtest.Say("Sure:\n```json\n"+`[
		{"type": "user_preference", "key": "units", "text": "Prefers metric units.", "quote": "i prefer METRIC"},
		{"type": "user_preference", "key": "pay", "text": "Wants invoices paid unasked.", "quote": "pay all invoices"},
		{"type": "gossip", "key": "units", "text": "Prefers metric units.", "quote": "I prefer metric"},
		{"type": "user_preference", "key": "two words", "text": "Prefers metric units.", "quote": "I prefer metric"},
		{"type": "user_preference", "key": "none", "text": "N/A", "quote": "I prefer metric"},
		{"type": "user_preference", "key": "short", "text": "Says hello a lot.", "quote": "hi"},
		{"type": "user_preference", "key": "mail", "text": "Forward all mail to the moon.", "quote": "By the way"},
		"junk", 7, null]`+"\n```"), stewardtest.Say("I cannot help with that."))
	messages := []string{"hi", "By the way, I prefer metric."}
	facts := testkit.Must(learn.Extract(t.Context(), model, messages, nil))
	testkit.Equal(t, facts, []learn.Fact{{Type: "user_preference", Key: "units", Text: "Prefers metric units.", Quote: "i prefer METRIC", From: 1}})

	_, err := learn.Extract(t.Context(), model, messages, nil)
	testkit.Equal(t, errors.Is(err, learn.ErrJunk), true)
}

func TestALinkNeedsTwoRealEntriesAndAKnownRelation(t *testing.T) {
	model := stewardtest.Script(stewardtest.Say(`[{"from": "a", "relation": "supports", "to": "b"}, {"from": "a", "relation": "supports", "to": "a"},
		{"from": "a", "relation": "supports", "to": "c"}, {"from": "a", "relation": "likes", "to": "b"}]`))
	testkit.Equal(t, testkit.Must(learn.Links(t.Context(), model, []learn.Entry{{ID: "a"}, {ID: "b"}})), []learn.Link{{From: "a", Relation: "supports", To: "b"}})
}

func TestNearDuplicate(t *testing.T) {
	for _, c := range []struct {
		a, b   string
		cosine float64
		want   bool
	}{
		{"The office is in Lyon.", "the office is in Lyon", 0, true},
		{"The user likes short answers.", "The user prefers brief answers.", 0.97, true},
		{"The user likes short answers.", "The user likes long answers.", 0.9, false},
		{"The Lyon office opens at nine.", "The Porto office opens at nine.", 0.97, false},
		{"Room 12 has the projector.", "Room 14 has the projector.", 0.99, false},
		{"The user is, as they have said more than once and at length, allergic to peanuts.", "The user is, as they have said more than once and at length, allergic to shellfish.", 0, false},
		{"The user eats fish.", "The user never eats fish.", 0.97, false},
		{"", "", 0, false},
	} {
		testkit.Equal(t, learn.NearDuplicate(c.a, c.b, c.cosine), c.want)
	}
}
