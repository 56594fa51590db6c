// Package spell finds what a misspelt word was meant to be.
package spell

import "strings"

// Nearest returns the candidate that word is probably a misspelling of, or "".
func Nearest(word string, candidates []string) string {
	const longest = 64 // the distance takes quadratic time
	if len(word) > longest {
		return ""
	}
	typed := []rune(strings.ToLower(word))
	best, least := "", min(len(typed)/3, 3)+1
	for _, candidate := range candidates {
		if len(candidate) > longest {
			continue
		}
		meant := []rune(strings.ToLower(candidate))
		if max(len(meant)-len(typed), len(typed)-len(meant)) >= least {
			continue
		}
		if d := distance(typed, meant); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps that turn a into b.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, row[j]+1, old[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
