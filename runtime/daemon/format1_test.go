package daemon

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/engine"
	"github.com/muster/muster/storage"
)

// Once a release has written format 1, these files stay as they are: every later release must open them.
const (
	format1Store  = "testdata/format1/muster.db.gz"
	format1Bundle = "../export/testdata/format1/run.muster"
)

var updateFormat1 = flag.Bool("update-format1", false, "make the store and the bundle of format 1 anew")

func TestFormat1StoreOpens(t *testing.T) {
	if *updateFormat1 {
		makeFormat1(t)
	}
	d := &daemon{store: openFormat1(t)}
	stored, err := d.store.Runs(0)
	if err != nil {
		t.Fatal(err)
	}
	var states []core.RunState
	seen := map[core.EventType]bool{}
	for _, run := range slices.Backward(stored) {
		r := core.New(core.TraceID(run.Trace))
		foldFormat1(t, d.store, r, seen)
		var summary core.Status
		if err := json.Unmarshal(
			run.Data,
			&summary,
		); err != nil || summary.Trace != r.Trace ||
			(!run.Open && summary.State != r.State) {
			t.Errorf("the summary of a run that is %s: %v: %s", r.State, err, run.Data)
		}
		// The stored snapshot is of another version, so the engine must rebuild the run from its log.
		err := engine.New(d.store, nil, nil).View(r.Trace, func(loaded *core.Run) error {
			if !reflect.DeepEqual(loaded.Status(), r.Status()) {
				t.Errorf("the engine gives\n%+v\nand the log\n%+v", loaded.Status(), r.Status())
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		states = append(states, r.State)
	}
	if want := []core.RunState{core.Done, core.Cancelled, core.Done, core.Paused}; !slices.Equal(states, want) {
		t.Errorf("the runs are %v, not %v", states, want)
	}
	if len(seen) < 65 {
		t.Errorf("the store has only %d kinds of event", len(seen))
	}
	var said strings.Builder
	if err := d.printTranscript(
		&said,
		core.TraceID(stored[len(stored)-1].Trace),
		"planner",
	); err != nil ||
		!strings.Contains(said.String(), "Five tasks will do.") {
		t.Errorf("the planner's transcript: %v: %s", err, &said)
	}
}

// unpackStore writes a gzipped store into a state folder, and returns its path.
func unpackStore(t *testing.T, packedFile, state string) string {
	packed, err := os.ReadFile(packedFile)
	unpacker, failed := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || failed != nil {
		t.Fatal(err, failed)
	}
	path := filepath.Join(state, storeName)
	data, err := io.ReadAll(unpacker)
	err = errors.Join(err, os.WriteFile(path, data, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func openFormat1(t *testing.T) *storage.Store {
	store, err := storage.Open(unpackStore(t, format1Store, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// foldFormat1 applies the rest of a run's log. If an event loses a field when it is encoded again, that field was
// renamed or removed.
func foldFormat1(t *testing.T, store *storage.Store, r *core.Run, seen map[core.EventType]bool) {
	for stored, err := range store.Events(string(r.Trace), uint64(r.Seq)) {
		var e core.Event
		if err := errors.Join(err, e.UnmarshalJSON(stored.Data)); err != nil {
			t.Fatal(err)
		}
		var then, now any
		again, err := json.Marshal(e)
		if err := errors.Join(err, r.Apply(e), json.Unmarshal(stored.Data, &then), json.Unmarshal(again, &now)); err != nil {
			t.Fatal(err)
		}
		seen[e.Type] = true
		if !keepsFields(then, now) {
			t.Errorf("the event\n%s\nnow reads as\n%s", stored.Data, again)
		}
	}
}

// keepsFields reports whether now has every field that then has. It may have more.
func keepsFields(then, now any) bool {
	switch then := then.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range then {
			if !keepsFields(value, now[key]) {
				return false
			}
		}
		return true
	case []any:
		now, _ := now.([]any)
		return slices.EqualFunc(then, now, keepsFields)
	}
	return then == now
}
