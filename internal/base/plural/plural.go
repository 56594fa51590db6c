// Package plural counts things in English.
package plural

import "fmt"

// Of returns a number with a noun whose plural ends in s.
func Of[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
