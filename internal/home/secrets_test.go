package home_test

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/steward/steward/internal/home"
)

// Properties get the same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestTextIsMaskedAlikeHoweverItIsSplit(t *testing.T) {
	var secrets home.Secrets
	for _, value := range []string{"abcdabca", "abcdabca-longer", "ca-other-ab"} {
		secrets.Add(value)
	}
	rapid.Check(t, func(r *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "ab", "cd", "abca", "abcdab", "ca", "-longer", "-other-", " "})).Draw(r, "pieces")
		var got, masked, held string
		for _, piece := range pieces {
			masked, held = secrets.MaskSoFar(held + piece)
			got += masked
		}
		if masked, held = secrets.MaskSoFar(held + "."); got+masked != secrets.Mask(strings.Join(pieces, "")+".") {
			r.Fatalf("got %q, with %q held", got+masked, held)
		}
	})
}
