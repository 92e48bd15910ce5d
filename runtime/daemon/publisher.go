package daemon

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// publishDelay is how far a run's progress and cost in the catalog may lag behind the run.
const publishDelay = time.Second

// publisher writes this repository's runs to the catalog, which has a file for each run of every repository. It writes
// a run's file at once when the run's state or inbox changes, so that a client which has heard of the change finds it
// in the catalog too. It does the same for any change to an ended run. Other changes are written after publishDelay.
type publisher struct {
	daemon *daemon
	folder catalog.Folder

	flushing sync.Mutex // flushing is held during flush and catchUp.

	mu sync.Mutex // mu guards the fields below. Whoever needs a run's lock too takes that first.
	// states holds the state that each run had at the latest call of write for it.
	states  map[core.TraceID]core.RunState
	pending map[core.TraceID]bool // pending holds the runs that the next flush writes.
	timer   *time.Timer           // timer starts the next flush. It is nil if none is scheduled.
	closed  bool
}

func newPublisher(d *daemon) *publisher {
	return &publisher{
		daemon:  d,
		folder:  catalog.FolderOf(d.paths),
		states:  map[core.TraceID]core.RunState{},
		pending: map[core.TraceID]bool{},
	}
}

// observe writes a run's file after new events, at once or soon. It is called with the run's lock held.
func (p *publisher) observe(r *core.Run, events []core.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	stateChanged := p.states[r.Trace] != r.State
	if stateChanged || r.State.Ended() || slices.ContainsFunc(events, changesInbox) {
		p.write(r, p.knownSize(r))
	}
	p.writeLater(r.Trace)
}

func changesInbox(e core.Event) bool {
	switch e.Data.(type) {
	case core.ItemOpened, core.ItemAnswered, core.ItemWithdrawn:
		return true
	}
	return false
}

// write writes a run's file. It is called with the run's lock and p.mu held.
func (p *publisher) write(r *core.Run, size catalog.Size) {
	p.states[r.Trace] = r.State
	if err := p.folder.Write(r.Status(), r.InboxEntries(), size); err != nil {
		slog.Error("writing a run to the catalog", "run", r.Trace.Short(), "err", err)
	}
}

// knownSize returns the size of an ended run's change, as the catalog has it. It returns the zero value if the run has
// not ended, or if its tip has moved since it was measured.
func (p *publisher) knownSize(r *core.Run) catalog.Size {
	if !r.State.Ended() {
		return catalog.Size{}
	}
	if old, _ := p.folder.Read(r.Trace); old.Size.Tip == r.Tip.Commit {
		return old.Size
	}
	return catalog.Size{}
}

// writeLater schedules a run for the next flush. It is called with p.mu held.
func (p *publisher) writeLater(trace core.TraceID) {
	p.pending[trace] = true
	if p.timer == nil && !p.closed {
		p.timer = time.AfterFunc(publishDelay, p.flush)
	}
}

// flush writes the files of the runs that have changed, and measures those that have ended.
func (p *publisher) flush() {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	p.mu.Lock()
	traces := slices.Collect(maps.Keys(p.pending))
	clear(p.pending)
	p.timer = nil
	p.mu.Unlock()
	for _, trace := range traces {
		size := p.measure(trace)
		_ = p.daemon.engine.View(trace, func(r *core.Run) error { // It fails if the run has been deleted since.
			p.mu.Lock()
			defer p.mu.Unlock()
			p.write(r, size)
			return nil
		})
	}
}

// measure returns the size of an ended run's change. It returns the zero value if the run has not ended, has changed
// nothing, or cannot be measured.
func (p *publisher) measure(trace core.TraceID) (size catalog.Size) {
	var span core.Span
	_ = p.daemon.engine.View(trace, func(r *core.Run) error {
		size = p.knownSize(r)
		if r.State.Ended() {
			span = r.Diff()
		}
		return nil
	})
	isKnown := size.Tip != ""
	if isKnown || span.From == span.To {
		return size
	}
	changes, err := p.daemon.repo.Changes(context.Background(), span.From, span.To)
	if err != nil {
		return size
	}
	size = catalog.Size{Tip: span.To, Files: len(changes)}
	for _, change := range changes {
		size.Added += change.Added
		size.Removed += change.Removed
	}
	return size
}

// catchUp makes the files agree with the store. They can disagree after a crash, or if an older version made the runs.
func (p *publisher) catchUp() {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	// This starts with every run that has a file. Those that are left at the end are no longer in the store.
	orphans := map[core.TraceID]bool{}
	for _, trace := range p.folder.Traces() {
		orphans[trace] = true
	}
	stored, err := p.daemon.store.Runs(allRuns)
	if err != nil {
		slog.Error("listing the runs for the catalog", "err", err)
		return
	}
	for _, run := range stored {
		delete(orphans, core.TraceID(run.Trace))
		p.catchUpRun(run)
	}
	for trace := range orphans {
		_ = p.folder.Remove(trace) // The next daemon tries again.
	}
}

// catchUpRun writes the file of one stored run, unless that file is up to date.
func (p *publisher) catchUpRun(run storage.Run) {
	trace := core.TraceID(run.Trace)
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, written := p.states[trace]; written || p.closed {
		return
	}
	if run.Open { // The stored summary of an open run is out of date, so flush must read the run itself.
		p.writeLater(trace)
		return
	}
	old, hasFile := p.folder.Read(trace)
	fileShowsRunClosed := hasFile && old.State.Ended() && len(old.Inbox) == 0
	if fileShowsRunClosed {
		return
	}
	var status core.Status
	if err := json.Unmarshal(run.Data, &status); err == nil {
		_ = p.folder.Write(status, nil, catalog.Size{}) // The next daemon tries again.
	}
}

// close writes what is pending. After it, only the changes that observe writes at once still reach the catalog.
func (p *publisher) close() {
	p.mu.Lock()
	p.closed = true
	if p.timer != nil {
		p.timer.Stop()
	}
	p.mu.Unlock()
	p.flush()
}
