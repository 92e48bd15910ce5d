package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/muster/muster/runtime/core"
)

// spansOf reads an export with OpenTelemetry's own library, and names each span by its path from the root.
func spansOf(h *harness) (spans map[pcommon.SpanID]ptrace.Span, paths map[pcommon.SpanID]string) {
	traces, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces(h.export("otlp"))
	h.must(err)
	var parentOfRoot pcommon.SpanID
	spans, paths = map[pcommon.SpanID]ptrace.Span{}, map[pcommon.SpanID]string{parentOfRoot: ""}
	for _, s := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		parent, ok := paths[s.ParentSpanID()]
		if _, repeated := paths[s.SpanID()]; !ok || repeated || s.TraceID().String() != string(h.Trace) {
			h.Fatalf("the span %s has the id %s, under %s in %s", s.Name(), s.SpanID(), s.ParentSpanID(), s.TraceID())
		}
		if s.StartTimestamp().AsTime().Before(h.run.Started) || s.EndTimestamp() < s.StartTimestamp() {
			h.Errorf("the span %s goes from %s to %s", s.Name(), s.StartTimestamp(), s.EndTimestamp())
		}
		spans[s.SpanID()], paths[s.SpanID()] = s, parent+"/"+s.Name()
	}
	return spans, paths
}

func TestOTLPIsReadByOpenTelemetry(t *testing.T) {
	h := harnessFromBundle(t, nil)
	spans, paths := spansOf(h)
	var lines []string
	var tokens int64
	for id, s := range spans {
		attrs := s.Attributes().AsRaw()
		lines = append(
			lines,
			fmt.Sprintln(
				strings.TrimPrefix(paths[id], "/invoke_workflow team"),
				s.Status().Code(),
				attrs["error.type"],
				attrs["muster.open"],
			),
		)
		input, _ := attrs["gen_ai.usage.input_tokens"].(int64)
		output, _ := attrs["gen_ai.usage.output_tokens"].(int64)
		tokens += input + output
	}
	slices.Sort(lines)
	got := "\n" + strings.Join(slices.Compact(lines), "")
	wantAll(
		t,
		got,
		"\n Unset", // This is the root span, whose whole path was trimmed.
		"\n/invoke_agent planner Unset",
		"\n/wait plan Unset",
		"\n/check baseline Error check_failed",
		"\n/task/attempt Error rejected_by_review",
		"\n/task/attempt/invoke_agent exec_code Unset",
		"\n/task/attempt/invoke_agent reviewer Unset",
		"\n/task/attempt/check attempt Unset",
		"\n/task/attempt/merge Error conflict",
		"\n/task/attempt/wait permission Unset",
		"\n/task/wait halt",
	)
	want := h.run.Usage.Input + h.run.Usage.Cached + h.run.Usage.Output
	hasOpenSpan := strings.Contains(got, "true") // Only the attribute muster.open can be true.
	if hasOpenSpan || tokens != want || want == 0 {
		t.Errorf("%d tokens of %d, in spans that should all have ended:%s", tokens, want, got)
	}
}

func TestALiveRunsSpansKeepTheirIDs(t *testing.T) {
	_, whole := spansOf(harnessFromBundle(t, nil))
	spans, paths := spansOf(harnessFromBundle(t, func(e core.Event) bool { return e.Type == "attempt.submitted" }))
	for id, path := range paths {
		if whole[id] != path {
			t.Errorf("the span %s is later %q", path, whole[id])
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(spans)), func(s ptrace.Span) bool {
		return s.Name() == "attempt" && s.Attributes().AsRaw()["muster.open"] == true
	}) {
		t.Error("no attempt is open")
	}
}
