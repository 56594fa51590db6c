package session

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
)

// One library writes a message and another reads it.
func TestAMessageIsReadAsItWasWritten(t *testing.T) {
	for _, text := range []string{"", "plain", "\x00\x1f\"\\/\b\t\r\n", "<&>\u2028\uFFFD", "猫 🐈", `\ud83d \u0041`} {
		raw := json.RawMessage(`{"text":` + string(testkit.Must(json.Marshal(text))) + `,"n":12345678901234567890,"deep":[{},null,1e-9]}`)
		image := steward.Image{MediaType: "image/png", Data: []byte("\x89\xff\xfe" + text)}
		want := steward.Message{Role: steward.RoleAssistant, Model: text, Trimmed: 1, Usage: steward.Usage{Input: 1, CacheRead: 2}, Parts: []steward.Part{
			{Kind: steward.PartThinking, Text: text, Opaque: raw},
			{Kind: steward.PartImage, Image: &image},
			{Kind: steward.PartCall, Call: &steward.Call{ID: "1", Name: text, Args: raw}},
			{Kind: steward.PartResult, Result: &steward.Result{CallID: "1", Text: text, IsError: true, Images: []steward.Image{image}}},
		}}
		body := testkit.Must(json.Marshal(want))
		shared := slices.Clone(body)
		got, ok := Item{Kind: KindMessage, Body: shared}.Message()
		clear(shared)
		testkit.Equal(t, ok, true)
		testkit.Equal(t, got, want)
		for end := range body {
			if _, ok := (Item{Kind: KindMessage, Body: body[:end]}).Message(); ok {
				t.Fatalf("%s is taken for a message", body[:end])
			}
		}
	}
}
