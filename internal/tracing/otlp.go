package tracing

import (
	"encoding/binary"
	"math"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// encode returns an ExportTraceServiceRequest for spans of one tracer. It has only
// what this package puts in a span. The numbers are those of OTLP's trace.proto and common.proto.
func encode(spans []sdk.ReadOnlySpan) []byte {
	scopeSpans := message{}.bytes(1, message{}.text(1, scope))
	for _, span := range spans {
		scopeSpans = scopeSpans.bytes(2, encodeSpan(span))
	}
	resource := message{}.attributes(1, spans[0].Resource().Attributes())
	return message{}.bytes(1, message{}.bytes(1, resource).bytes(2, scopeSpans))
}

func encodeSpan(span sdk.ReadOnlySpan) message {
	traceID, spanID := span.SpanContext().TraceID(), span.SpanContext().SpanID()
	m := message{}.bytes(1, traceID[:]).bytes(2, spanID[:])
	if parent := span.Parent().SpanID(); parent.IsValid() {
		m = m.bytes(4, parent[:])
	}
	m = m.text(5, span.Name()).varint(6, int64(span.SpanKind())).
		fixed(7, uint64(span.StartTime().UnixNano())).fixed(8, uint64(span.EndTime().UnixNano())).
		attributes(9, span.Attributes())
	switch status := span.Status(); status.Code { // the API numbers these the other way round
	case codes.Ok:
		m = m.bytes(15, message{}.varint(3, 1))
	case codes.Error:
		m = m.bytes(15, message{}.text(2, status.Description).varint(3, 2))
	}
	return m
}

func encodeValue(v attribute.Value) message {
	switch v.Type() {
	case attribute.BOOL:
		var bit int64
		if v.AsBool() {
			bit = 1
		}
		return message{}.varint(2, bit)
	case attribute.INT64:
		return message{}.varint(3, v.AsInt64())
	case attribute.FLOAT64:
		return message{}.fixed(4, math.Float64bits(v.AsFloat64()))
	case attribute.STRINGSLICE:
		var array message
		for _, text := range v.AsStringSlice() {
			array = array.bytes(1, message{}.text(1, text))
		}
		return message{}.bytes(5, array)
	}
	return message{}.text(1, v.AsString())
}

// A message is in protobuf's wire format. Each method appends a field.
type message []byte

func (m message) tag(field, wireType uint64) message {
	return binary.AppendUvarint(m, field<<3|wireType)
}

func (m message) varint(field uint64, n int64) message {
	return binary.AppendUvarint(m.tag(field, 0), uint64(n))
}

func (m message) fixed(field, bits uint64) message {
	return binary.LittleEndian.AppendUint64(m.tag(field, 1), bits)
}

func (m message) bytes(field uint64, value []byte) message {
	return append(binary.AppendUvarint(m.tag(field, 2), uint64(len(value))), value...)
}

// text mends bad UTF-8, for which a receiver would refuse the whole batch.
func (m message) text(field uint64, value string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(value, "\uFFFD")))
}

func (m message) attributes(field uint64, list []attribute.KeyValue) message {
	for _, kv := range list {
		m = m.bytes(field, message{}.text(1, string(kv.Key)).bytes(2, encodeValue(kv.Value)))
	}
	return m
}
