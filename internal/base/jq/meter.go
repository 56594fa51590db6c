package jq

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	meterInterval = time.Millisecond
	meterStride   = 4 // steps between looks at the clock, which costs more than most steps do
)

var errMemory = errors.New("stopped, because it needs too much memory")

// A meter is a context that ends when a program has grown too much. Go cannot
// tell whose memory is whose, so it watches the whole heap.
//
// gojq calls Done before every step, and the measuring is done in that call: a
// program that went on meanwhile could double its size several times. So only
// the program's goroutine may use a meter.
type meter struct {
	context.Context
	stop     context.CancelCauseFunc
	growth   uint64 // that is allowed
	floor    uint64 // the smallest heap so far, since the first may be full of garbage
	steps    uint
	measured time.Time
}

func newMeter(ctx context.Context, growth uint64) *meter {
	ctx, stop := context.WithCancelCause(ctx)
	return &meter{Context: ctx, stop: stop, growth: growth, floor: heapSize(), measured: time.Now()}
}

func (m *meter) Done() <-chan struct{} {
	if m.steps++; m.steps%meterStride == 0 && time.Since(m.measured) > meterInterval {
		m.measure()
		m.measured = time.Now()
	}
	return m.Context.Done()
}

func (m *meter) measure() {
	size := heapSize()
	if m.floor = min(m.floor, size); size <= m.floor+m.growth {
		return
	}
	runtime.GC() // garbage does not count
	if heapSize() > m.floor+m.growth {
		m.stop(fmt.Errorf("%w (over %d MB)", errMemory, m.growth>>20))
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
