package tokens_test

import (
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/tokens"
)

func TestOnlyTextIsCounted(t *testing.T) {
	req := steward.Request{
		System: "1",
		Tools:  []steward.Tool{{Description: "1234", Schema: []byte(`{  }`)}},
		Messages: []steward.Message{{Parts: []steward.Part{
			steward.TextPart("1234"),
			steward.CallPart("", "", `{"a":12}`),
			{Kind: steward.PartResult, Result: &steward.Result{Text: "1234"}},
			{Kind: steward.PartThinking, Text: "is left out"},
			steward.ImagePart("image/png", make([]byte, 1000)),
		}}},
	}
	if got := tokens.In(req); got != 7 {
		t.Errorf("25 bytes make %d tokens, want 7", got)
	}
}
