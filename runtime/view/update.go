package view

import (
	"fmt"
	"reflect"

	"github.com/muster/muster/runtime/core"
)

// Update brings a client's view up to date. It leaves out the parts, tasks and agents that have not changed.
type Update struct {
	Version  int      `json:"version"`
	Progress Progress `json:"progress"`
	Details  *Details `json:"details,omitempty"`
	Inbox    *[]Item  `json:"inbox,omitempty"`
	Tasks    []*Task  `json:"tasks,omitempty"`
	Agents   []*Agent `json:"agents,omitempty"`
}

// Since returns the update from an earlier view of the same run. The update from an empty view holds everything.
func (r *Run) Since(old *Run) Update {
	u := Update{Version: Version, Progress: r.Progress}
	whole := old.Seq == 0
	if whole || !reflect.DeepEqual(&r.Details, &old.Details) {
		u.Details = &r.Details
	}
	if whole || !reflect.DeepEqual(r.Inbox, old.Inbox) {
		u.Inbox = &r.Inbox
	}
	u.Tasks, u.Agents = changed(old.Tasks, r.Tasks), changed(old.Agents, r.Agents)
	return u
}

// changed returns the entries of current that are new or differ from old. It compares them by position, so entries
// must only ever be appended.
func changed[T any](old, current []*T) []*T {
	var entries []*T
	for i, entry := range current {
		if i >= len(old) || !reflect.DeepEqual(entry, old[i]) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Apply takes an update. It replaces the tasks and agents that have changed, and does not write to the old ones.
func (r *Run) Apply(u Update) error {
	if u.Version != Version {
		return fmt.Errorf("the daemon sends version %d of a run's view, and this program reads version %d: "+
			"run `muster daemon stop` and then `muster resume`", u.Version, Version)
	}
	r.Progress = u.Progress
	if u.Details != nil {
		r.Details = *u.Details
	}
	if u.Inbox != nil {
		r.Inbox = *u.Inbox
	}
	for _, t := range u.Tasks {
		r.putTask(t)
	}
	for _, a := range u.Agents {
		r.putAgent(a)
	}
	return nil
}

func (r *Run) putTask(t *Task) {
	if r.tasks == nil {
		r.tasks = map[core.TaskID]int{}
	}
	r.Tasks = put(r.Tasks, r.tasks, t.ID, t)
}

func (r *Run) putAgent(a *Agent) {
	if r.agents == nil {
		r.agents = map[core.AgentID]int{}
	}
	r.Agents = put(r.Agents, r.agents, a.ID, a)
}

// put replaces or appends an entry in a list that has an index of positions.
func put[ID comparable, T any](list []T, index map[ID]int, id ID, entry T) []T {
	if i, ok := index[id]; ok {
		list[i] = entry
		return list
	}
	index[id] = len(list)
	return append(list, entry)
}
