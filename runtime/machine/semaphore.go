package machine

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/muster/muster/runtime/core"
)

// recheckInterval is how often a daemon with a waiting claim looks for daemons that were killed. Every other change
// shows in the folder, which is watched. If the folder cannot be watched, a daemon with any claim looks this often.
const recheckInterval = time.Second

// semaphore hands out the slots of one kind to this daemon, in agreement with the other daemons.
//
// If the folder cannot be used, as on a full disk, it grants every claim. A busy machine is better than a run that
// stands still for no visible reason.
type semaphore struct {
	mu          sync.Mutex
	dir         *claimDir
	slots       map[*slot]bool    // slots is the set of this daemon's claims.
	lastCreated int64             // lastCreated is the creation time of the newest claim.
	watcher     *fsnotify.Watcher // watcher is nil before the first claim, and if the folder cannot be watched.
	recheck     *time.Timer
	closed      bool
}

// slot is one of this daemon's claims. Its fields are guarded by the semaphore's mu.
type slot struct {
	semaphore *semaphore
	claim     claim
	granted   chan struct{} // granted is closed when the claim stops waiting.
	// evict starts to stop the process, after which the slot must be released. It must not block.
	evict func()
}

func newSemaphore(dir string) *semaphore {
	return &semaphore{dir: newClaimDir(dir), slots: map[*slot]bool{}}
}

// acquire waits for a slot. It calls onWait if none is free at once. evict is called if the slot is taken away later.
// It may be nil for a claim that stays active, because such a claim is never evicted.
func (s *semaphore) acquire(ctx context.Context, run core.TraceID, limit int, evict, onWait func()) (*slot, error) {
	var added *slot
	s.update(func() { added = s.add(waiting, run, limit, evict) })
	if err := added.await(ctx, onWait); err != nil {
		added.release()
		return nil, err
	}
	return added, nil
}

// acquireIfFree returns a slot for a process that is started early, or nil if no slot is free.
func (s *semaphore) acquireIfFree(run core.TraceID, limit int, evict func()) (added *slot) {
	s.update(func() {
		if hasFreeSlot(s.dir.claims(), limit) {
			added = s.add(prestarted, run, limit, evict)
		}
	})
	return added
}

// add makes a claim and writes its file. Call it only inside [semaphore.update].
func (s *semaphore) add(state claimState, run core.TraceID, limit int, evict func()) *slot {
	s.lastCreated = max(s.lastCreated+1, time.Now().UnixNano()) // No two claims may have the same time.
	added := &slot{
		semaphore: s,
		claim:     claim{state: state, created: s.lastCreated, limit: limit, run: run.Short(), owner: s.dir.owner},
		granted:   make(chan struct{}),
		evict:     evict,
	}
	s.slots[added] = true
	if err := s.dir.add(added.claim); err != nil {
		slog.Error("claiming a slot of the machine", "err", err)
	}
	return added
}

// update calls change with the folder locked, and then grants and evicts this daemon's claims as the schedule says.
func (s *semaphore) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unlock, err := s.dir.lock()
	if err != nil {
		slog.Error("the limits in `machine` cannot be kept", "err", err)
		change()
		s.apply(nil)
		return
	}
	defer unlock()
	s.watch()
	change()
	s.apply(s.dir.claims())
}

// apply acts on this daemon's part of the schedule. A waiting claim that has no file is granted.
func (s *semaphore) apply(claims []claim) {
	granted, evicted := schedule(claims)
	mustPoll := false
	for own := range s.slots {
		hasFile := slices.Contains(claims, own.claim)
		mayStart := slices.Contains(granted, own.claim) || !hasFile
		switch {
		case slices.Contains(evicted, own.claim):
			own.setState(stopping)
			own.evict()
		case own.claim.state == waiting && mayStart:
			own.setState(active)
			close(own.granted)
		}
		mustPoll = mustPoll || own.claim.state == waiting || s.watcher == nil
	}
	if s.recheck != nil {
		s.recheck.Stop()
	}
	if mustPoll && !s.closed {
		s.recheck = time.AfterFunc(recheckInterval, s.reschedule)
	}
}

// reschedule acts on what other daemons have changed.
func (s *semaphore) reschedule() {
	s.mu.Lock()
	hasClaims := len(s.slots) > 0
	s.mu.Unlock()
	if hasClaims {
		s.update(func() {})
	}
}

// watch starts to watch the folder, unless it is watched already.
func (s *semaphore) watch() {
	if s.watcher != nil || s.closed {
		return
	}
	watcher, err := fsnotify.NewBufferedWatcher(64)
	if err != nil {
		return
	}
	if watcher.Add(s.dir.path) != nil {
		_ = watcher.Close()
		return
	}
	s.watcher = watcher
	go s.rescheduleOnChanges(watcher)
}

// rescheduleOnChanges calls reschedule after each change in the folder, until the watcher is closed.
func (s *semaphore) rescheduleOnChanges(watcher *fsnotify.Watcher) {
	for open := true; open; {
		select {
		case _, open = <-watcher.Events:
		case _, open = <-watcher.Errors:
		}
		// One look at the folder covers all the events that are waiting.
		for range len(watcher.Events) {
			<-watcher.Events
		}
		s.reschedule()
	}
}

func (s *semaphore) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.watcher != nil {
		_ = s.watcher.Close()
	}
	s.dir.close()
}

// await returns once the claim is no longer waiting, or when ctx ends. If it has to wait, it first calls onWait.
func (s *slot) await(ctx context.Context, onWait func()) error {
	s.semaphore.mu.Lock()
	granted := s.granted
	mustWait := s.claim.state == waiting
	s.semaphore.mu.Unlock()
	if !mustWait {
		return nil
	}
	onWait()
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// transition moves the claim to the state to, if it is in one of the states in from. It reports whether it moved.
func (s *slot) transition(from []claimState, to claimState) (moved bool) {
	s.semaphore.update(func() {
		moved = s.semaphore.slots[s] && slices.Contains(from, s.claim.state)
		if !moved {
			return
		}
		if s.claim.state == waiting {
			close(s.granted) // A call of await must return, although the schedule has granted nothing.
		}
		if to == waiting {
			s.granted = make(chan struct{})
		}
		s.setState(to)
	})
	return moved
}

func (s *slot) setState(state claimState) {
	old := s.claim
	s.claim.state = state
	if old == s.claim {
		return
	}
	if err := s.semaphore.dir.replace(old, s.claim); err != nil {
		_ = s.semaphore.dir.remove(old) // Other daemons do not see a claim without a file, so it blocks none of them.
	}
}

func (s *slot) release() {
	s.semaphore.update(func() {
		delete(s.semaphore.slots, s)
		_ = s.semaphore.dir.remove(s.claim) // The file is missing if it could not be written.
	})
}
