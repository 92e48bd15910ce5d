package overview

import (
	"slices"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/watch"
)

func TestACheckWithoutATaskHasTheLastTile(t *testing.T) {
	run := &watch.Run{Run: new(view.Run), History: view.NewHistory()}
	err := run.Apply(view.Update{
		Version:  view.Version,
		Progress: view.Progress{Checks: []view.Check{{ID: "of-run"}, {ID: "of-task", Task: "a"}}},
		Tasks:    []*view.Task{{TaskSpec: core.TaskSpec{ID: "a"}, Number: 1}},
	})
	if err != nil {
		t.Fatal(err)
	}
	all := tiles{run: run}
	const keepSelected = false
	all.refresh(keepSelected)
	if want := []string{"of-task", "of-run"}; !slices.Equal(all.streams, want) {
		t.Errorf("the tiles are %q, want %q", all.streams, want)
	}
}
