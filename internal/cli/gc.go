package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// delayFirstCollection lets the heap grow to 16 MB, and not 4, before garbage is
// first collected. Most commands are over by then. One that lasts goes on as usual.
func delayFirstCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(400)
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
