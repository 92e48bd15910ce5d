package core

import (
	"cmp"
	"slices"
)

// maxChain is the length past which chains count as equally urgent. It bounds
// how far back a new task can change the order.
const maxChain = 64

// index is derived from the rest of a Run, so that a decision costs what is in
// progress and not what the run holds.
type index struct {
	tasks  map[TaskID]*Task
	agents map[AgentID]*Agent
	seats  map[string]int // agents hired for each seat
	live   []*Agent       // not ended, or still in a turn

	active     []*Task // started and not ended, by number
	ready      []*Task // pending, not held and with every dependency merged, most urgent first
	unfinished int     // tasks that have not ended
}

// links are a task's part of the index.
type links struct {
	dependents []*Task
	unmerged   int // dependencies
	unstarted  int // dependencies
	chain      int // tasks on the longest chain that starts here
	crew       []*Agent
	items      []*Item
}

// Task returns the task with this id, or nil.
func (r *Run) Task(id TaskID) *Task { return r.tasks[id] }

// NamedTask returns the task that a person or an agent has named, or the refusal to give them.
func (r *Run) NamedTask(id TaskID) (*Task, error) {
	if t := r.Task(id); t != nil {
		return t, nil
	}
	return nil, Invalidf("run %s has no task %q", r.Trace.Short(), id)
}

// Agent returns the agent with this id, or nil.
func (r *Run) Agent(id AgentID) *Agent { return r.agents[id] }

func (r *Run) reindex() {
	r.index = index{tasks: map[TaskID]*Task{}, agents: map[AgentID]*Agent{}, seats: map[string]int{}}
	for _, t := range r.Tasks {
		r.tasks[t.ID] = t
	}
	r.relink()
	for _, a := range r.Agents {
		r.indexAgent(a)
	}
	for _, item := range r.Inbox {
		r.indexItem(item)
	}
	for _, s := range r.Subscriptions {
		s.name(s.Tasks...)
	}
}

func (r *Run) indexAgent(a *Agent) {
	r.agents[a.ID] = a
	r.seats[a.BaseID]++
	if a.Live() || a.Turn != nil {
		r.live = append(r.live, a)
		if t := r.Task(a.Task); t != nil {
			t.crew = append(t.crew, a)
		}
	}
}

// retire drops an agent from the live lists once it has ended and its turn has too.
func (r *Run) retire(a *Agent) {
	if a.Live() || a.Turn != nil {
		return
	}
	r.live = without(r.live, a)
	if t := r.Task(a.Task); t != nil {
		t.crew = without(t.crew, a)
	}
}

func (r *Run) indexItem(item *Item) {
	if t := r.Task(item.Task); t != nil {
		t.items = append(t.items, item)
	}
	if a := r.Agent(item.Agent); a != nil {
		a.items = append(a.items, item)
	}
}

// relink rebuilds what depends on the shape of the task graph.
func (r *Run) relink() {
	r.active, r.ready, r.unfinished = nil, nil, 0
	for _, t := range r.Tasks {
		t.dependents, t.unmerged, t.unstarted, t.chain = t.dependents[:0], 0, 0, 0
	}
	for _, t := range r.Tasks {
		r.attach(t)
	}
	for _, t := range r.Tasks {
		t.measure()
		r.unfinished += count(!t.Stage.Ended())
		if t.Stage.active() {
			r.active = append(r.active, t)
		} else if t.isReady() {
			r.ready = append(r.ready, t)
		}
	}
	slices.SortFunc(r.ready, byUrgency)
}

func (r *Run) attach(t *Task) {
	for _, id := range t.DependsOn {
		dep := r.tasks[id]
		dep.dependents = append(dep.dependents, t)
		t.await(dep.Stage, 1)
	}
}

// link does what relink would for one new task, on which none depends yet.
func (r *Run) link(t *Task) {
	r.attach(t)
	r.unfinished++
	r.lengthen(t, 1)
}

func (r *Run) lengthen(t *Task, chain int) {
	if chain <= t.chain || chain > maxChain {
		return
	}
	r.ready = place(r.ready, t, false, byUrgency)
	t.chain = chain
	r.ready = place(r.ready, t, t.isReady(), byUrgency)
	for _, id := range t.DependsOn {
		r.lengthen(r.tasks[id], chain+1)
	}
}

// setStage moves a task and keeps the index true.
func (r *Run) setStage(t *Task, stage TaskStatus) {
	old, wasReady := t.Stage, t.isReady()
	t.Stage = stage
	r.unfinished += count(old.Ended()) - count(stage.Ended())
	if old.active() && stage.active() {
		return
	}
	r.active = place(r.active, t, stage.active(), byNumber)
	if wasReady != t.isReady() {
		r.ready = place(r.ready, t, t.isReady(), byUrgency)
	}
	for _, next := range t.dependents {
		wasReady := next.isReady()
		next.await(old, -1)
		next.await(stage, 1)
		if wasReady != next.isReady() {
			r.ready = place(r.ready, next, next.isReady(), byUrgency)
		}
	}
}

func (t *Task) await(dependency TaskStatus, n int) {
	t.unmerged += n * count(dependency != TaskDone)
	t.unstarted += n * count(dependency != TaskDone && !dependency.active())
}

func (t *Task) isReady() bool { return t.Stage == TaskPending && !t.Held && t.unmerged == 0 }

func (t *Task) measure() int {
	if t.chain == 0 {
		t.chain = 1
		for _, next := range t.dependents {
			t.chain = max(t.chain, min(1+next.measure(), maxChain))
		}
	}
	return t.chain
}

func byNumber(a, b *Task) int  { return cmp.Compare(a.Number, b.Number) }
func byUrgency(a, b *Task) int { return cmp.Or(cmp.Compare(b.chain, a.chain), byNumber(a, b)) }

// place puts a task in a sorted list or takes it out.
func place(list []*Task, t *Task, member bool, order func(a, b *Task) int) []*Task {
	switch i, found := slices.BinarySearchFunc(list, t, order); {
	case member && !found:
		return slices.Insert(list, i, t)
	case found && !member:
		return slices.Delete(list, i, i+1)
	}
	return list
}

// downstream returns the open tasks that depend on t, directly or not.
func (t *Task) downstream() []*Task {
	seen := map[*Task]bool{}
	var all []*Task
	for queue := []*Task{t}; len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].dependents {
			if !seen[next] && !next.Stage.Ended() {
				seen[next] = true
				all, queue = append(all, next), append(queue, next)
			}
		}
	}
	return all
}

// CriticalPath is the longest chain of tasks that have not ended, in order.
func (r *Run) CriticalPath() []*Task {
	var path []*Task
	for candidates := r.Tasks; ; {
		open := filter(candidates, func(t *Task) bool { return !t.Stage.Ended() })
		if len(open) == 0 {
			return path
		}
		next := slices.MinFunc(open, byUrgency)
		path, candidates = append(path, next), next.dependents
	}
}
