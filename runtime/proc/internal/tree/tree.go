// Package tree finds and ends the descendants of one supervisor.
//
// Package supervisor imports it, so it too may import only a few low-level packages.
package tree

import (
	"os"
	"syscall"
	"time"
)

// killTimeout bounds the wait for processes that SIGKILL does not end: those of
// another user, and those stuck in the kernel.
const killTimeout = 3 * time.Second

// A Process is one row of the system's process table.
type Process struct {
	PID, Parent, Session int
	Zombie               bool
	group                int
	started              uint64 // The start time tells this process from a later one with the same pid.
}

// Group returns the pids of a process group's members.
func Group(id int) (pids []int) {
	for _, p := range allProcesses() {
		if p.group == id {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// A Tree is the processes of one supervisor, without the supervisor itself.
type Tree struct {
	root int
	mark Mark
	// startTimes has the start time of each member that was seen, by pid. A member is recognised by it after its parent
	// has exited.
	startTimes map[int]uint64
}

// New returns the tree of root. root leads a session, and must not be reaped while the tree is in use. Unless mark is
// zero, every process that has the mark is a member.
func New(root int, mark Mark) *Tree {
	return &Tree{root: root, mark: mark, startTimes: map[int]uint64{}}
}

// Empty reports whether no member is running.
func (t *Tree) Empty() bool {
	for _, p := range t.members() {
		if !p.Zombie {
			return false
		}
	}
	return true
}

// End sends SIGTERM to every member and, after grace, SIGKILL to the rest. It returns as soon as gone reports true. It
// gives up killTimeout after the first SIGKILL.
func (t *Tree) End(grace time.Duration, gone func() bool) {
	if gone() {
		return
	}
	t.signal(syscall.SIGTERM, syscall.SIGCONT) // A suspended process handles SIGTERM only once it is resumed.
	if pollUntil(gone, grace) {
		return
	}
	// This is repeated because a member may fork between the listing and the signal.
	for begun := time.Now(); time.Since(begun) < killTimeout; {
		t.signal(syscall.SIGKILL)
		if pollUntil(gone, 50*time.Millisecond) {
			return
		}
	}
}

// pollUntil calls done at growing intervals, and reports whether it returned true within the limit.
func pollUntil(done func() bool, limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		time.Sleep(pause)
		if done() {
			return true
		}
	}
	return false
}

func (t *Tree) signal(signals ...syscall.Signal) {
	for _, p := range t.members() {
		p.signal(signals)
	}
}

// signal opens a handle to the process before it checks the process's identity. Where the system has such handles, a
// new process that got the same pid is therefore never signalled.
func (p Process) signal(signals []syscall.Signal) {
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	now, ok := Find(p.PID)
	if ok && now.started == p.started {
		for _, s := range signals {
			_ = handle.Signal(s) // The process may have just ended, or belong to another user.
		}
	}
}

func (t *Tree) members() []Process {
	var found []Process
	children := map[int][]Process{}
	for _, p := range allProcesses() {
		switch {
		case p.PID == t.root:
		case t.isDirectMember(p):
			found = append(found, p)
		default:
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	// The list grows during the loop, until it has every descendant of the direct members.
	for i := 0; i < len(found); i++ {
		p := found[i]
		t.startTimes[p.PID] = p.started
		found = append(found, children[p.PID]...)
		delete(children, p.PID)
	}
	return found
}

// isDirectMember reports whether a process is a member even if its parent is not one.
func (t *Tree) isDirectMember(p Process) bool {
	started, known := t.startTimes[p.PID]
	wasMember := known && started == p.started
	return p.Parent == t.root || p.Session == t.root || wasMember || t.mark.IsOn(p.PID)
}
