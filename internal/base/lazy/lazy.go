// Package lazy puts off work that would otherwise slow every start of the program.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is [regexp.MustCompile] on first use. A pattern with a Unicode class
// takes as long to compile as a query takes to run.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
