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
	oldIsEmpty := old.Seq == 0
	if oldIsEmpty || !reflect.DeepEqual(&r.Details, &old.Details) {
		u.Details = &r.Details
	}
	if oldIsEmpty || !reflect.DeepEqual(r.Inbox, old.Inbox) {
		u.Inbox = &r.Inbox
	}
	u.Tasks = changed(old.Tasks, r.Tasks)
	u.Agents = changed(old.Agents, r.Agents)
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

// Apply brings the view up to date. A task or an agent that has changed is replaced by a new value, so a pointer that
// was taken earlier still shows the earlier state.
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
	if r.taskIndex == nil {
		r.taskIndex = map[core.TaskID]int{}
	}
	r.Tasks = put(r.Tasks, r.taskIndex, t.ID, t)
}

func (r *Run) putAgent(a *Agent) {
	if r.agentIndex == nil {
		r.agentIndex = map[core.AgentID]int{}
	}
	r.Agents = put(r.Agents, r.agentIndex, a.ID, a)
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
