package models

import (
	"log/slog"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
)

func TestThePriceListIsCachedForItsVersion(t *testing.T) {
	testkit.Isolate(t, nil)
	m := testkit.Must(New(testkit.Must(home.Open("")), slog.New(slog.DiscardHandler)))
	whole, path := wholeList()["openai"], m.home.Path("cache", "prices", "openai-v1.json")
	testkit.Equal(t, m.listOf("openai", "v1"), whole)
	saved := testkit.ReadFile(t, path)
	testkit.Equal(t, m.listOf("openai", "v1"), whole)

	testkit.WriteFile(t, path, `[{"id": "cached"}]`)
	testkit.Equal(t, m.listOf("openai", "v1"), []listing{{ID: "cached"}})
	testkit.Equal(t, m.listOf("openai", "v2"), whole)

	testkit.WriteFile(t, path, saved[:len(saved)/2])
	testkit.Equal(t, m.listOf("openai", "v1"), whole)
	testkit.Equal(t, testkit.ReadFile(t, path), saved)
}
