package engine

import (
	"encoding/json"
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// This file reads a run from the store, and writes its new events to the store.

// endOfLog makes applyStored apply every stored event. No event has this Seq, because they are numbered from 1.
const endOfLog core.Seq = 0

// load reads the run from its snapshot and its log, unless it is in memory already. The caller must hold d.mu.
func (d *driver) load() error {
	if d.run != nil {
		return nil
	}
	snapshot, err := d.engine.store.Snapshot(string(d.trace))
	if err != nil {
		return err
	}
	run := decodeSnapshot(d.trace, snapshot.Data)
	d.snapshotSeq = run.Seq
	if err := d.engine.applyStored(run, endOfLog); err != nil {
		return err
	}
	d.run, d.storedAsOpen = run, isOpen(run)
	return nil
}

// At returns a run as it was after one of its events.
func (e *Engine) At(trace core.TraceID, seq core.Seq) (*core.Run, error) {
	run := core.New(trace)
	if err := e.applyStored(run, seq); err != nil {
		return nil, err
	}
	if run.Seq != seq {
		return nil, core.Invalidf(
			"run %s has the events 1 to %d, and no event %d; `muster log` lists them",
			trace.Short(),
			run.Seq,
			seq,
		)
	}
	return run, nil
}

func decodeEvent(stored storage.Event) (event core.Event, err error) {
	err = event.UnmarshalJSON(stored.Data)
	return event, err
}

// applyStored applies the stored events that a run lacks, up to and including the event whose Seq is last.
func (e *Engine) applyStored(run *core.Run, last core.Seq) error {
	for stored, err := range e.store.Events(string(run.Trace), uint64(run.Seq)) {
		if err == nil {
			err = e.applyEvent(run, stored)
		}
		if err != nil {
			return fmt.Errorf("reading run %s: %w", run.Trace.Short(), err)
		}
		if run.Seq == last {
			break
		}
	}
	return nil
}

func (e *Engine) applyEvent(run *core.Run, stored storage.Event) error {
	event, err := e.decode(stored)
	if err != nil {
		return err
	}
	return run.Apply(event)
}

// commit stores events, together with a summary and a snapshot of the run if those are due. The caller must hold d.mu.
func (d *driver) commit(events []core.Event) (err error) {
	batch := storage.Batch{Trace: string(d.trace), Events: make([]storage.Event, len(events))}
	for i, event := range events {
		batch.Events[i].Seq = uint64(event.Seq)
		batch.Events[i].Data, err = json.Marshal(event)
		if err != nil {
			return err
		}
	}
	open := isOpen(d.run)
	// A list of runs shows the stored summary of a closed run, and asks an open run for its status. So the summary is
	// stored only when the run opens, and whenever the run is settled.
	if d.run.Settled() || !d.storedAsOpen {
		batch.Summary = &storage.Summary{Open: open}
		batch.Summary.Data, err = json.Marshal(d.run.Status())
		if err != nil {
			return err
		}
	}
	justClosed := !open && d.storedAsOpen
	snapshotIsDue := d.run.Seq-d.snapshotSeq > snapshotGap(d.snapshotSeq)
	if justClosed || snapshotIsDue {
		batch.Snapshot = &storage.Snapshot{Seq: uint64(d.run.Seq)}
		batch.Snapshot.Data, err = encodeSnapshot(d.run)
		if err != nil {
			return err
		}
	}
	if err := d.engine.store.Commit(batch); err != nil {
		return err
	}
	d.storedAsOpen = open
	if batch.Snapshot != nil {
		d.snapshotSeq = d.run.Seq
	}
	return nil
}

// Forget drops a settled run from memory, once it has been deleted from the store.
func (e *Engine) Forget(trace core.TraceID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.drivers, trace)
}
