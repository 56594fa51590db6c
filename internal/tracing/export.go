package tracing

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/steward/steward/internal/base/clip"
)

const (
	usualTimeout = 10 * time.Second
	retryPause   = time.Second
)

var errExit = errors.New("it had not answered when Steward exited; to wait longer, set OTEL_EXPORTER_OTLP_TIMEOUT")

// A receiver is where spans go.
type receiver struct {
	url        *url.URL
	header     http.Header
	experiment *experiment // nil unless its id has yet to be put in the header
}

// An exporter speaks OTLP over HTTP. The SDK's own would add gRPC and protobuf's
// reflection to every start of the program. The SDK calls it from one goroutine.
type exporter struct {
	receiver
	client  *http.Client
	timeout time.Duration
	log     *slog.Logger
	failing bool

	reached atomic.Bool // the latest request has got a connection
	wanted  context.Context
	giveUp  func()
}

func newExporter(to receiver, timeout time.Duration, log *slog.Logger) *exporter {
	wanted, cancel := context.WithCancelCause(context.Background())
	return &exporter{
		receiver: to, timeout: cmp.Or(timeout, usualTimeout), log: log, wanted: wanted, giveUp: func() { cancel(errExit) },
		client: &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the headers hold keys
		},
	}
}

// ExportSpans logs only the first of a series of failures. It returns none, since the SDK would print it.
func (e *exporter) ExportSpans(_ context.Context, spans []sdk.ReadOnlySpan) error {
	ctx, cancel := context.WithTimeout(e.wanted, e.timeout)
	defer cancel()
	err := e.send(ctx, encode(spans))
	if err != nil && !e.failing {
		e.log.WarnContext(ctx, "traces could not be sent to "+e.url.Host, "error", err)
	}
	e.failing = err != nil
	return nil
}

func (e *exporter) send(ctx context.Context, body []byte) error {
	if e.experiment != nil {
		id, err := e.experiment.id(ctx, e)
		if err != nil {
			return fmt.Errorf("finding the experiment %q: %w", e.experiment.name, err)
		}
		e.header.Set(experimentHeader, id)
		e.experiment = nil
	}
	for pause := retryPause; ; pause *= 2 {
		_, err := e.request(ctx, http.MethodPost, e.url, "application/x-protobuf", body)
		if refusal, ok := errors.AsType[*refusedError](err); !ok || !refusal.temporary() {
			return err
		}
		e.reached.Store(false) // an exit need not wait for one that is busy
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

func (e *exporter) request(ctx context.Context, method string, target *url.URL, contentType string, body []byte) ([]byte, error) {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		ConnectStart: func(string, string) { e.reached.Store(false) },
		ConnectDone:  func(_, _ string, err error) { e.reached.CompareAndSwap(false, err == nil) },
	})
	req, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = e.header.Clone()
	req.Header.Set("Content-Type", contentType)
	resp, err := e.client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which may hold a key
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if resp.StatusCode/100 != 2 {
		return nil, &refusedError{resp.StatusCode, strings.Join(strings.Fields(clip.To(string(answer), 200)), " ")}
	}
	return answer, err
}

func (e *exporter) Shutdown(context.Context) error {
	e.giveUp()
	e.client.CloseIdleConnections()
	return nil
}

type refusedError struct {
	status int
	text   string
}

func (e *refusedError) Error() string { return fmt.Sprintf("it answered %d: %q", e.status, e.text) }

// temporary is true of the statuses that OTLP says to retry.
func (e *refusedError) temporary() bool {
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, e.status)
}
