package embedding

import (
	"strings"
	"testing"

	"github.com/steward/steward/internal/home"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func homeWith(t testing.TB, model string) *home.Home {
	t.Helper()
	t.Setenv("STEWARD_HOME", t.TempDir())
	t.Setenv("STEWARD_EMBEDDING_MODEL", model)
	h, err := home.Open("")
	must(t, err)
	return h
}

func locate(t testing.TB, model string) Source {
	t.Helper()
	s, err := Locate(homeWith(t, model))
	must(t, err)
	return s
}

func open(t testing.TB, s Source) *Model {
	t.Helper()
	m, err := s.Open()
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func embed(t testing.TB, m *Model, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := m.Embed(t.Context(), texts)
	must(t, err)
	return vectors
}

func dot[A, B int8 | float32 | float64](a []A, b []B) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}
