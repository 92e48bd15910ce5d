package engine

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"sync"

	"github.com/muster/muster/runtime/core"
)

// minSnapshotGap is the least number of events between two snapshots of a run that is in progress.
const minSnapshotGap = 1000

// snapshotGap returns how many events may follow the snapshot at a given Seq before the next snapshot is due. The gap
// grows with the log, so that the snapshots cost no more to write than the log does.
func snapshotGap(latest core.Seq) core.Seq { return max(minSnapshotGap, latest/4) }

// snapshot is a run's state as it is stored. It only saves the time of reading the whole log.
type snapshot struct {
	Version string    `json:"version"`
	Run     *core.Run `json:"run"`
}

// snapshotVersion changes whenever core.StateVersion does, or any exported field of core.Run or of a type within it.
var snapshotVersion = sync.OnceValue(func() string {
	hash := fnv.New64a()
	describeType(hash, reflect.TypeFor[core.Run](), map[reflect.Type]bool{})
	return fmt.Sprintf("%d-%x", core.StateVersion, hash.Sum64())
})

// describeType writes a type's name. If the type is not in seen yet, it also describes the type's elements or its
// exported fields, with their tags.
func describeType(w io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	fmt.Fprintln(w, t.String(), t.Kind())
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		describeType(w, t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				fmt.Fprintln(w, field.Name, field.Tag)
				describeType(w, field.Type, seen)
			}
		}
	}
}

func encodeSnapshot(run *core.Run) ([]byte, error) {
	return json.Marshal(snapshot{Version: snapshotVersion(), Run: run})
}

// decodeSnapshot returns the run in a snapshot. If there is no snapshot, or it is damaged or of another version, it
// returns a run before its first event, which the caller rebuilds from the log.
func decodeSnapshot(trace core.TraceID, data []byte) *core.Run {
	// The run is left undecoded until the version is known to match.
	var stored struct {
		Version string          `json:"version"`
		Run     json.RawMessage `json:"run"`
	}
	err := json.Unmarshal(data, &stored)
	if err != nil || stored.Version != snapshotVersion() {
		return core.New(trace)
	}
	run := core.New(trace)
	err = run.UnmarshalJSON(stored.Run)
	if err != nil {
		return core.New(trace)
	}
	return run
}
