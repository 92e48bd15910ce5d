package daemon

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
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

// Format 1 is the first version of the stored format. Once a release has written it, these files stay as they are,
// because every later release must open them.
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
	stored, err := d.store.Runs(allRuns)
	if err != nil {
		t.Fatal(err)
	}
	var states []core.RunState
	seen := map[core.EventType]bool{}
	for _, run := range slices.Backward(stored) {
		r := core.New(core.TraceID(run.Trace))
		replayFormat1(t, d.store, r, seen)
		var summary core.Status
		err := json.Unmarshal(run.Data, &summary)
		hasWrongState := !run.Open && summary.State != r.State // The summary of an open run is not kept up to date.
		if err != nil || summary.Trace != r.Trace || hasWrongState {
			t.Errorf("the summary of a run that is %s: %v: %s", r.State, err, run.Data)
		}
		// The stored snapshot is of another version, so the engine must rebuild the run from its log.
		err = engine.New(d.store, nil, nil).View(r.Trace, func(loaded *core.Run) error {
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
	// makeFormat1 finishes a run, cancels a fork of it, finishes another run, and stops the daemon during the last.
	if want := []core.RunState{core.Done, core.Cancelled, core.Done, core.Paused}; !slices.Equal(states, want) {
		t.Errorf("the runs are %v, not %v", states, want)
	}
	const minEventKinds = 65 // The runs of makeFormat1 must cover at least this many kinds of event.
	if len(seen) < minEventKinds {
		t.Errorf("the store has %d kinds of event, want at least %d", len(seen), minEventKinds)
	}
	var said strings.Builder
	oldest := core.TraceID(stored[len(stored)-1].Trace)
	err = d.printTranscript(&said, oldest, "planner")
	const thought = "Five tasks will do." // The planner thinks this in testdata/format1/script.yaml.
	if err != nil || !strings.Contains(said.String(), thought) {
		t.Errorf("the planner's transcript lacks %q: %v: %s", thought, err, &said)
	}
}

// unpackStore writes a gzipped store into a state folder, and returns its path.
func unpackStore(t *testing.T, packedFile, state string) string {
	packed, err := os.ReadFile(packedFile)
	check(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(unpacker)
	check(t, err)
	path := filepath.Join(state, storeName)
	check(t, os.WriteFile(path, data, 0o600))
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

// replayFormat1 applies the rest of a run's log, and adds the events' types to seen. It also encodes each event again.
// If the event loses a field then, that field was renamed or removed, and the test fails.
func replayFormat1(t *testing.T, store *storage.Store, r *core.Run, seen map[core.EventType]bool) {
	for stored, err := range store.Events(string(r.Trace), uint64(r.Seq)) {
		check(t, err)
		var e core.Event
		check(t, e.UnmarshalJSON(stored.Data))
		again, err := json.Marshal(e)
		check(t, err)
		check(t, r.Apply(e))
		var then, now any
		check(t, json.Unmarshal(stored.Data, &then))
		check(t, json.Unmarshal(again, &now))
		seen[e.Type] = true
		if !keepsFields(then, now) {
			t.Errorf("the event\n%s\nnow reads as\n%s", stored.Data, again)
		}
	}
}

// keepsFields reports whether now has every field that then has, with the same value. It may have more.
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
