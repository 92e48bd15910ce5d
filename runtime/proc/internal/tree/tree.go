// Package tree finds and ends the processes that stem from one supervisor.
//
// The supervisor uses it, so the same limit on imports holds here.
package tree

import (
	"os"
	"syscall"
	"time"
)

// killLimit bounds the wait for processes that SIGKILL does not end: those of
// another user, and those stuck in the kernel.
const killLimit = 3 * time.Second

// A Process is one row of the system's process table.
type Process struct {
	PID, Parent, Session int
	Zombie               bool
	started              uint64 // tells it from a later process with the same pid
}

// A Tree is the processes of one supervisor, without the supervisor itself.
type Tree struct {
	root  int
	mark  Mark
	known map[int]uint64 // start times by pid, so that a member stays one once orphaned
}

// New returns the tree of root, which leads a session and must not be reaped
// while the tree is in use. Unless mark is zero, all that bear it are members.
func New(root int, mark Mark) *Tree {
	return &Tree{root: root, mark: mark, known: map[int]uint64{}}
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

// End sends SIGTERM to every member and, after grace, SIGKILL to the rest. It
// returns as soon as gone reports true.
func (t *Tree) End(grace time.Duration, gone func() bool) {
	if gone() {
		return
	}
	t.signal(syscall.SIGTERM, syscall.SIGCONT)
	if await(gone, grace) {
		return
	}
	// A member may fork between the listing and the signal, hence the rounds.
	for begun := time.Now(); time.Since(begun) < killLimit; {
		t.signal(syscall.SIGKILL)
		if await(gone, 50*time.Millisecond) {
			return
		}
	}
}

func await(done func() bool, limit time.Duration) bool {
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

// signal takes a handle first and checks the identity second, so that where
// handles exist a recycled pid is never hit.
func (p Process) signal(signals []syscall.Signal) {
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, ok := Find(p.PID); ok && now.started == p.started {
		for _, s := range signals {
			_ = handle.Signal(s) // it has just ended, or is not ours to end
		}
	}
}

func (t *Tree) members() []Process {
	var found []Process
	children := map[int][]Process{}
	for _, p := range list() {
		switch {
		case p.PID == t.root:
		case t.claims(p):
			found = append(found, p)
		default:
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		p := found[i]
		t.known[p.PID] = p.started
		found = append(found, children[p.PID]...)
		delete(children, p.PID)
	}
	return found
}

// claims reports whether p is a member whoever its ancestors are.
func (t *Tree) claims(p Process) bool {
	started, known := t.known[p.PID]
	return p.Parent == t.root || p.Session == t.root || (known && started == p.started) || t.mark.isOn(p.PID)
}
