package export

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/muster/muster/runtime/core"
)

// These types are the JSON encoding of the OpenTelemetry Protocol (OTLP). In it, ids are hex, enums are numbers, and
// 64-bit numbers are strings. A span here is a timed operation, and has nothing to do with a [core.Span].
type (
	span struct {
		Trace      core.TraceID `json:"traceId"`
		ID         string       `json:"spanId"`
		Parent     string       `json:"parentSpanId,omitempty"`
		Name       string       `json:"name"`
		Kind       int          `json:"kind"`
		Start      int64        `json:"startTimeUnixNano,string"`
		End        int64        `json:"endTimeUnixNano,string"`
		Attributes attributes   `json:"attributes,omitempty"`
		Events     []spanEvent  `json:"events,omitempty"`
		Status     status       `json:"status,omitzero"`
	}
	spanEvent struct {
		Time       int64      `json:"timeUnixNano,string"`
		Name       string     `json:"name"`
		Attributes attributes `json:"attributes,omitempty"`
	}
	status struct {
		Code    int    `json:"code"`
		Message string `json:"message,omitempty"`
	}
	attributes []attribute
	attribute  struct {
		Key   string `json:"key"`
		Value value  `json:"value"`
	}
	value struct {
		String string   `json:"stringValue,omitempty"`
		Int    string   `json:"intValue,omitempty"`
		Double *float64 `json:"doubleValue,omitempty"`
		Bool   *bool    `json:"boolValue,omitempty"`
	}
)

// These are OTLP's numbers for two kinds of span, and for the status of one that failed.
const (
	internalKind = 1
	clientKind   = 3
	errorCode    = 2
)

func stringAttribute[T ~string](key string, s T) attribute {
	return attribute{Key: key, Value: value{String: oneLine(string(s), longTextChars)}}
}

func intAttribute[T int | int64](key string, n T) attribute {
	return attribute{Key: key, Value: value{Int: strconv.FormatInt(int64(n), 10)}}
}

func costAttribute(usd float64) attribute {
	return attribute{Key: "muster.cost_usd", Value: value{Double: &usd}}
}

func boolAttribute(key string, b bool) attribute {
	return attribute{Key: key, Value: value{Bool: &b}}
}

// with adds the attributes that are not empty.
func (as attributes) with(more ...attribute) attributes {
	for _, a := range more {
		if a.Value != (value{}) {
			as = append(as, a)
		}
	}
	return as
}

// spanID returns an id that is the same in every export. It is unique, as an event opens at most one span of a name.
func spanID(e core.Event, name string) string {
	sum := sha256.Sum256(fmt.Append(nil, e.Trace, e.Seq, name))
	return hex.EncodeToString(sum[:8])
}

func (s *span) set(more ...attribute) { s.Attributes = s.Attributes.with(more...) }

// isOpen reports whether a span exists and has not ended.
func (s *span) isOpen() bool { return s != nil && s.End == 0 }

// end ends a span if it is open. s may be nil. The end is never before the start, even if the clock was set back.
func (s *span) end(at time.Time, more ...attribute) {
	if s.isOpen() {
		s.End = max(s.Start, at.UnixNano())
		s.set(more...)
	}
}

func (s *span) fail(kind, why string) {
	s.Status = status{Code: errorCode, Message: oneLine(why, longTextChars)}
	s.set(stringAttribute("error.type", kind))
}

// writeSpans writes one ExportTraceServiceRequest, on one line.
func writeSpans(w io.Writer, version string, spans []*span) error {
	type (
		scope struct {
			Name    string `json:"name"`
			Version string `json:"version,omitempty"`
		}
		scopeSpans struct {
			Scope scope   `json:"scope"`
			Spans []*span `json:"spans"`
		}
		resource struct {
			Attributes attributes `json:"attributes"`
		}
		resourceSpans struct {
			Resource resource     `json:"resource"`
			Scopes   []scopeSpans `json:"scopeSpans"`
		}
	)
	service := attributes{}.with(stringAttribute("service.name", "muster"), stringAttribute("service.version", version))
	all := resourceSpans{
		Resource: resource{Attributes: service},
		Scopes:   []scopeSpans{{Scope: scope{Name: "muster", Version: version}, Spans: spans}},
	}
	return json.NewEncoder(w).Encode(map[string][]resourceSpans{"resourceSpans": {all}})
}
