package main

import (
	"slices"
	"testing"
)

func TestAMissIsStatedAsAMiss(t *testing.T) {
	for _, c := range []struct {
		target target
		got    float64
		want   []string
	}{
		{target{unit: " MB", must: 50, aim: 30}, 40, []string{"50 MB: met", "30 MB: **missed**"}},
		{target{unit: " MB", must: 50}, 50, []string{"50 MB: met", ""}},
		{target{unit: "%", must: 95, aim: 99, atLeast: true}, 96, []string{"95%: met", "99%: **missed**"}},
	} {
		if got := c.target.cells(c.got); !slices.Equal(got, c.want) {
			t.Errorf("%v against %+v: got %q", c.got, c.target, got)
		}
	}
}

func TestOnlyAPrefixCountsAsRepeated(t *testing.T) {
	const first = `{"messages":[1,2],"tools":[10]}`
	for second, want := range map[string]float64{
		`{"messages":[1,2,3],"tools":[10]}`: 40, // 8 of 9 + 11 bytes
		`{"messages":[1,2,3],"tools":[20]}`: 5,
	} {
		if got, err := repeated([][]byte{[]byte(first), []byte(second)}); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", second, got, err, want)
		}
	}
}
