// Package tracing sends OpenTelemetry spans for runs, model calls and tool
// calls, in the GenAI semantic conventions.
//
// While it is off there is no [Tracer], and a nil one leaves models and tools as
// they are. Nothing that goes wrong here fails a run: it is logged, and spans are dropped.
package tracing

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/steward/steward/internal/home"
)

const (
	scope     = "github.com/steward/steward"
	sendEvery = 2 * time.Second
	batchSize = 64 // small, since with its content a span holds a whole conversation

	// How long an exit waits for a receiver to take a connection, and to take the spans.
	reachPatience = 300 * time.Millisecond
	exitPatience  = time.Second
)

// A Tracer makes spans, and sends them in the background.
type Tracer struct {
	tracer   trace.Tracer
	secrets  *home.Secrets
	capture  bool
	patience time.Duration // at the exit, if the user has chosen it
	outlets  []outlet
}

type outlet struct {
	*exporter
	queue sdk.SpanProcessor
}

// Open returns nil unless the home's settings ask for traces. It sends nothing.
func Open(h *home.Home, log *slog.Logger) *Tracer {
	c, err := readConfig(h)
	if err != nil {
		log.Warn("tracing is off", "error", err)
	}
	if err != nil || len(c.receivers) == 0 {
		return nil
	}
	t := &Tracer{secrets: h.Secrets, capture: c.capture, patience: c.timeout}
	options := []sdk.TracerProviderOption{sdk.WithResource(resource.NewSchemaless(c.resource...))}
	for _, r := range c.receivers {
		e := newExporter(r, c.timeout, log)
		queue := sdk.NewBatchSpanProcessor(e, sdk.WithBatchTimeout(sendEvery), sdk.WithMaxExportBatchSize(batchSize))
		t.outlets, options = append(t.outlets, outlet{e, queue}), append(options, sdk.WithSpanProcessor(queue))
	}
	t.tracer = sdk.NewTracerProvider(options...).Tracer(scope)
	return t
}

// Captures says whether spans hold what was said.
func (t *Tracer) Captures() bool { return t != nil && t.capture }

// Close sends the spans that are left, unless that would hold up the exit.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	var closing sync.WaitGroup
	for _, o := range t.outlets {
		closing.Go(func() { o.close(t.patience) })
	}
	closing.Wait()
}

func (o outlet) close(patience time.Duration) {
	if patience == 0 {
		patience = exitPatience
		defer time.AfterFunc(reachPatience, func() {
			if !o.reached.Load() {
				o.giveUp()
			}
		}).Stop()
	}
	defer time.AfterFunc(patience, o.giveUp).Stop()
	_ = o.queue.Shutdown(context.Background()) // only the end of its context could make it fail
}
