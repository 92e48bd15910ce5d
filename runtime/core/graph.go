package core

import (
	"cmp"
	"slices"
	"strconv"
)

// maxChain is the length beyond which chains of dependent tasks count as equally urgent. A task is the more urgent,
// the longer the chain of tasks that wait for it. The limit bounds how many tasks must be reordered when one is added.
const maxChain = 64

// TaskGraph is a run's tasks and the dependencies between them. It keeps track of which tasks can start.
type TaskGraph struct {
	Tasks []*Task `json:"tasks,omitempty"`

	tasksByID map[TaskID]*Task
	// active are the tasks that have started and not ended, ordered by number.
	active []*Task
	// ready are the tasks that can start, the most urgent first. It includes those that still wait for a person.
	ready []*Task
	// unfinished counts the tasks that have not ended.
	unfinished int
}

// taskLinks is a task's place in the graph.
type taskLinks struct {
	// dependents are the tasks that depend directly on this one.
	dependents []*Task
	// unmerged counts the task's dependencies that are not done.
	unmerged int
	// unstartedDependencies counts the task's dependencies that are neither done nor in progress.
	unstartedDependencies int
	// chain is the number of tasks on the longest chain of dependents that starts with this one, up to maxChain.
	chain int
}

// Task returns the task with this id, or nil.
func (g *TaskGraph) Task(id TaskID) *Task { return g.tasksByID[id] }

// unusedID returns an id that no task has: the prefix itself, or else the prefix with a number.
func (g *TaskGraph) unusedID(prefix TaskID) TaskID {
	id := prefix
	for n := 2; g.Task(id) != nil; n++ {
		id = prefix + TaskID("-"+strconv.Itoa(n))
	}
	return id
}

// putTask adds a pending task, or resets an unmerged task that has the same id. The caller must then call linkAll,
// or linkNew if the task is new.
func (g *TaskGraph) putTask(spec TaskSpec) *Task {
	t := g.Task(spec.ID)
	if t == nil {
		t = &Task{Number: len(g.Tasks) + 1}
		g.Tasks, g.tasksByID[spec.ID] = append(g.Tasks, t), t
	}
	t.TaskSpec, t.Stage, t.Held = spec, TaskPending, false
	t.Parent, t.Instructions, t.Join = "", "", nil
	t.Continues = ""
	t.Unvetted, t.Accepted, t.Excused = nil, nil, nil
	t.resetLimits()
	return t
}

func (g *TaskGraph) indexTasks() {
	g.tasksByID = make(map[TaskID]*Task, len(g.Tasks))
	for _, t := range g.Tasks {
		g.tasksByID[t.ID] = t
	}
	g.linkAll()
}

// linkAll rebuilds everything that is derived from the dependencies.
func (g *TaskGraph) linkAll() {
	g.active, g.ready, g.unfinished = nil, nil, 0
	for _, t := range g.Tasks {
		t.taskLinks = taskLinks{dependents: t.dependents[:0]} // The list is emptied, and its memory is reused.
	}
	for _, t := range g.Tasks {
		g.linkToDependencies(t)
	}
	for _, t := range g.Tasks {
		t.measureChain()
		g.unfinished += oneIf(!t.Stage.Ended())
		if t.Stage.active() {
			g.active = append(g.active, t)
		} else if t.isReady() {
			g.ready = append(g.ready, t)
		}
	}
	slices.SortFunc(g.ready, byUrgency)
}

// linkNew has the effect of linkAll when one task has been added and no other depends on it yet.
func (g *TaskGraph) linkNew(t *Task) {
	g.linkToDependencies(t)
	g.unfinished++
	g.lengthenChain(t, 1)
}

func (g *TaskGraph) linkToDependencies(t *Task) {
	for _, id := range t.DependsOn {
		dependency := g.tasksByID[id]
		dependency.dependents = append(dependency.dependents, t)
		t.countDependency(dependency.Stage, 1)
	}
}

// lengthenChain records that a chain of this length starts at t, and a longer one at each of its dependencies.
func (g *TaskGraph) lengthenChain(t *Task, length int) {
	if length <= t.chain || length > maxChain {
		return
	}
	// The list is sorted by chain, so the task must leave it before its chain changes.
	const staysInList = false
	g.ready = setMember(g.ready, t, staysInList, byUrgency)
	t.chain = length
	g.updateReady(t)
	for _, id := range t.DependsOn {
		g.lengthenChain(g.tasksByID[id], length+1)
	}
}

// updateReady adds a task to the list of ready tasks or removes it, depending on whether it can start now.
func (g *TaskGraph) updateReady(t *Task) { g.ready = setMember(g.ready, t, t.isReady(), byUrgency) }

// setStage changes a task's stage, and updates the tasks that depend on it.
func (g *TaskGraph) setStage(t *Task, stage TaskStatus) {
	old, wasReady := t.Stage, t.isReady()
	t.Stage = stage
	switch {
	case old.Ended() && !stage.Ended():
		g.unfinished++
	case !old.Ended() && stage.Ended():
		g.unfinished--
	case old.active() && stage.active():
		return // The task is still in progress, so no list and no count changes.
	}
	g.active = setMember(g.active, t, stage.active(), byNumber)
	if wasReady != t.isReady() {
		g.updateReady(t)
	}
	for _, next := range t.dependents {
		wasReady := next.isReady()
		next.countDependency(old, -1)
		next.countDependency(stage, 1)
		if wasReady != next.isReady() {
			g.updateReady(next)
		}
	}
}

// setAttemptStage changes the stage of a task's latest attempt, which is also the stage that the task shows.
func (g *TaskGraph) setAttemptStage(t *Task, stage TaskStatus) {
	t.Attempt().Stage = stage
	g.setStage(t, stage)
}

// CriticalPath returns the longest chain of tasks that have not ended, in which each depends on the one before. Where
// chains are equally long, it follows the more urgent task.
func (g *TaskGraph) CriticalPath() []*Task {
	lengths := make(chainLengths, g.unfinished)
	var path []*Task
	for next := lengths.longest(g.Tasks); next != nil; next = lengths.longest(next.dependents) {
		path = append(path, next)
	}
	return path
}

// chainLengths caches the length of the longest chain of unfinished tasks that starts with a task. taskLinks.chain is
// not that length, because it stops at maxChain and counts tasks that have ended.
type chainLengths map[*Task]int

// longest returns the one of these tasks that starts the longest chain. It returns nil if they have all ended.
func (c chainLengths) longest(tasks []*Task) *Task {
	var best *Task
	for _, t := range tasks {
		if t.Stage.Ended() {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(c.of(best), c.of(t)), byUrgency(t, best)) < 0 {
			best = t
		}
	}
	return best
}

// of returns the length of the longest chain that starts with an unfinished task.
func (c chainLengths) of(t *Task) int {
	length, known := c[t]
	if !known {
		length = 1
		if next := c.longest(t.dependents); next != nil {
			length += c.of(next)
		}
		c[t] = length
	}
	return length
}

// countDependency adds n to the counts that a dependency in this stage belongs to.
func (l *taskLinks) countDependency(stage TaskStatus, n int) {
	if stage == TaskDone {
		return
	}
	l.unmerged += n
	if !stage.active() {
		l.unstartedDependencies += n
	}
}

// measureChain sets chain for this task and its dependents, where it is still 0, and returns it.
func (l *taskLinks) measureChain() int {
	if l.chain == 0 {
		l.chain = 1
		for _, next := range l.dependents {
			chainThroughNext := min(1+next.measureChain(), maxChain)
			l.chain = max(l.chain, chainThroughNext)
		}
	}
	return l.chain
}

func (t *Task) isReady() bool { return t.Stage == TaskPending && !t.Held && t.unmerged == 0 }

// downstream returns the unfinished tasks that depend on t, directly or not.
func (t *Task) downstream() []*Task {
	seen := map[*Task]bool{}
	var all []*Task
	queue := []*Task{t}
	for len(queue) > 0 {
		current := queue[0]
		queue = queue[1:]
		for _, next := range current.dependents {
			if !seen[next] && !next.Stage.Ended() {
				seen[next] = true
				all, queue = append(all, next), append(queue, next)
			}
		}
	}
	return all
}

func byNumber(a, b *Task) int { return cmp.Compare(a.Number, b.Number) }

// byUrgency puts the task with the longer chain first. Of two with equal chains, the older one comes first.
func byUrgency(a, b *Task) int { return cmp.Or(cmp.Compare(b.chain, a.chain), byNumber(a, b)) }

// setMember adds a task to a sorted list if member is true, and removes it if not.
func setMember(list []*Task, t *Task, member bool, order func(a, b *Task) int) []*Task {
	i, found := slices.BinarySearchFunc(list, t, order)
	switch {
	case member && !found:
		return slices.Insert(list, i, t)
	case found && !member:
		return slices.Delete(list, i, i+1)
	}
	return list
}
