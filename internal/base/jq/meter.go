package jq

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	maxGrowth     = 256 << 20
	meterInterval = 5 * time.Millisecond
)

var errMemory = fmt.Errorf("stopped, because it needs more than %d MB of memory", maxGrowth>>20)

// A meter notices a program that grows step by step. Go cannot tell whose
// memory is whose, so it watches the whole process.
type meter struct{ ceiling uint64 }

func newMeter() meter { return meter{heapSize() + maxGrowth} }

// await returns the error from done, or the reason for not waiting any longer.
func (m meter) await(ctx context.Context, done <-chan error) error {
	ticker := time.NewTicker(meterInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			if m.exceeded() {
				return errMemory
			}
		}
	}
}

func (m meter) exceeded() bool {
	if heapSize() <= m.ceiling {
		return false
	}
	runtime.GC() // garbage does not count
	return heapSize() > m.ceiling
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
