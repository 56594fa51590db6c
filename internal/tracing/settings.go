package tracing

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/steward/steward/internal/home"
)

// The SDK reads some of these itself, but only from the environment, and not from a home's .env.
var (
	endpoint       = home.Setting[*url.URL]{Name: "OTEL_EXPORTER_OTLP_ENDPOINT", Kind: home.URL, Help: "Send traces to this OTLP/HTTP receiver, at /v1/traces"}
	tracesEndpoint = home.Setting[*url.URL]{Name: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", Kind: home.URL, Help: "Send traces to exactly this URL"}
	headers        = home.Setting[string]{Name: "OTEL_EXPORTER_OTLP_HEADERS", Kind: home.Text, Help: "Headers for the receiver, as name=value,name=value"}
	tracesHeaders  = home.Setting[string]{Name: "OTEL_EXPORTER_OTLP_TRACES_HEADERS", Kind: home.Text, Help: "The same, and takes precedence"}
	timeout        = home.Setting[int]{Name: "OTEL_EXPORTER_OTLP_TIMEOUT", Kind: home.Count, Help: "Milliseconds to wait for the receiver, also at the exit"}
	serviceName    = home.Setting[string]{Name: "OTEL_SERVICE_NAME", Kind: home.Text, Help: "The service in traces, instead of steward"}
	attributes     = home.Setting[string]{Name: "OTEL_RESOURCE_ATTRIBUTES", Kind: home.Text, Help: "Attributes of every trace, as name=value,name=value"}
	exporters      = home.Setting[[]string]{Name: "OTEL_TRACES_EXPORTER", Kind: home.List, Help: "otlp, for a receiver at localhost:4318 unless one is named; or none"}
	disabled       = home.Setting[bool]{Name: "OTEL_SDK_DISABLED", Default: "false", Kind: home.Switch, Help: "Send no traces, whatever else is set"}
	capture        = home.Setting[bool]{
		Name: "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", Default: "false", Help: "Put prompts, replies, arguments, results and errors' texts in traces",
		Kind: home.Kind[bool]{Want: "true, false, span_only, span_and_event, event_only or no_content", Parse: func(text string) (on, ok bool) {
			if on, ok = home.Switch.Parse(text); ok {
				return on, true
			}
			i := slices.Index([]string{"span_only", "span_and_event", "event_only", "no_content"}, strings.ToLower(text))
			return i == 0 || i == 1, i >= 0
		}},
	}
)

// Settings describes this package's settings.
func Settings() []home.Info {
	return append([]home.Info{
		endpoint.Info(), tracesEndpoint.Info(), headers.Info(), tracesHeaders.Info(), timeout.Info(), serviceName.Info(), attributes.Info(),
		exporters.Info(), disabled.Info(), capture.Info(),
	}, mlflowSettings()...)
}

type config struct {
	receivers []receiver
	resource  []attribute.KeyValue
	capture   bool
	timeout   time.Duration
}

func readConfig(h *home.Home) (c config, err error) {
	if off, err := disabled.Get(h); off || err != nil {
		return c, err
	}
	for _, find := range []func(*home.Home) (*receiver, error){otlpReceiver, mlflowReceiver} {
		if r, err := find(h); err != nil {
			return c, err
		} else if r != nil {
			c.receivers = append(c.receivers, *r)
		}
	}
	if len(c.receivers) == 0 {
		return c, nil
	}
	r := &home.Reader{Home: h}
	c.capture, c.timeout = capture.From(r), time.Duration(timeout.From(r))*time.Millisecond
	// Of two with one name, the later counts.
	c.resource = []attribute.KeyValue{attribute.String("service.name", "steward"), attribute.String("steward.bot", h.Bot)}
	err = eachPair(h, attributes, func(name, value string) { c.resource = append(c.resource, attribute.String(name, value)) })
	if name := serviceName.From(r); name != "" {
		c.resource = append(c.resource, attribute.String("service.name", name))
	}
	return c, cmp.Or(r.Err, err)
}

func otlpReceiver(h *home.Home) (*receiver, error) {
	r := &home.Reader{Home: h}
	chosen := exporters.From(r)
	if len(chosen) > 0 && !slices.Contains(chosen, "otlp") {
		return nil, nil
	}
	target, base := tracesEndpoint.From(r), endpoint.From(r)
	switch {
	case r.Err != nil:
		return nil, r.Err
	case target != nil:
	case base != nil:
		target = base.JoinPath("v1/traces")
	case len(chosen) > 0:
		target = &url.URL{Scheme: "http", Host: "localhost:4318", Path: "/v1/traces"}
	default:
		return nil, nil
	}
	if cmp.Or(h.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), h.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL")) == "grpc" {
		return nil, &home.SettingError{Name: "the OTLP protocol", Value: "grpc", Want: "http/protobuf, usually at port 4318; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"}
	}
	to, list := &receiver{url: target, header: http.Header{}}, headers
	if tracesHeaders.From(r) != "" {
		list = tracesHeaders
	}
	return to, eachPair(h, list, func(name, value string) {
		h.Secrets.Notice(name, value)
		to.header.Set(name, value)
	})
}

// eachPair reads "name=value,name=value", whose values are percent-encoded. Its error quotes nothing, since they may be keys.
func eachPair(h *home.Home, list home.Setting[string], use func(name, value string)) error {
	for pair := range strings.SplitSeq(h.Getenv(list.Name), ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, value, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(value))
		if name = strings.TrimSpace(name); !ok || name == "" || err != nil {
			return fmt.Errorf("%s must be name=value,name=value, with %%2C for a comma and %%25 for a percent sign", list.Name)
		}
		use(name, value)
	}
	return nil
}
