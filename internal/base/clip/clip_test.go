package clip_test

import (
	"fmt"

	"github.com/steward/steward/internal/base/clip"
)

func ExampleTo() {
	fmt.Println(clip.To("café", 5), clip.To("café", 4))
	// Output: café caf…
}
