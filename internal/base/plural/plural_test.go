package plural_test

import (
	"fmt"

	"github.com/steward/steward/internal/base/plural"
)

func ExampleOf() {
	fmt.Println(plural.Of(0, "byte"), plural.Of(1, "byte"), plural.Of(2, "byte"))
	// Output: 0 bytes 1 byte 2 bytes
}
