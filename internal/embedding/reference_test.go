//go:build integration

package embedding

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"slices"
	"testing"
)

// TestAgreesWithSentenceTransformers downloads real models into the user's cache.
// testdata/reference.py recorded the answers.
func TestAgreesWithSentenceTransformers(t *testing.T) {
	f, err := os.Open("testdata/reference.jsonl")
	must(t, err)
	defer f.Close()

	models, worst := map[string]*Model{}, 1.0
	for lines := json.NewDecoder(f); lines.More(); {
		var want struct {
			Model, Text string
			IDs         []int32
			Vector      []byte
		}
		must(t, lines.Decode(&want))
		if models[want.Model] == nil {
			s := locate(t, want.Model)
			must(t, s.Download(t.Context(), nil))
			models[want.Model] = open(t, s)
		}
		m := models[want.Model]

		if got := m.tokenizer.encode(want.Text); !slices.Equal(got, want.IDs) {
			t.Errorf("%s: tokens of %.80q:\n got %v\nwant %v", want.Model, want.Text, got, want.IDs)
		}
		vector := make([]float32, m.Dim())
		_, err := binary.Decode(want.Vector, binary.LittleEndian, vector)
		must(t, err)
		cosine := dot(embed(t, m, want.Text)[0], vector)
		if worst = min(worst, cosine); cosine < 0.9999 {
			t.Errorf("%s: cosine for %.80q is %f", want.Model, want.Text, cosine)
		}
	}
	if len(models) == 0 {
		t.Fatal("no references")
	}
	t.Logf("lowest cosine: %.7f", worst)
}
