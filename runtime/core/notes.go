package core

import (
	"cmp"
	"maps"
	"slices"
)

// This file has what agents can store in a run: notes that all of them share, each agent's own memory, and artifacts.

// maxMemory limits the bytes that one agent can remember, because all of it goes into each of its assignments.
const maxMemory = 64 << 10

// These limit a run's notes, which are part of its state and of every snapshot of it.
const (
	maxNotes     = 10_000
	maxNoteName  = 200
	maxNotesSize = 8 << 20
)

// WriteNote sets a note that the whole run shares.
type WriteNote struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// NoteWritten records a [WriteNote].
type NoteWritten WriteNote

func (f NoteWritten) apply(r *Run, _ Event) { put(&r.Notes, f.Name, f.Text) }

func (c WriteNote) decide(d *rules) error {
	if err := firstError(d.requireLive(), checkText("the name", c.Name), checkText("the text", c.Text)); err != nil {
		return err
	}
	// These are the number and the total size of the notes, once this one has replaced any with the same name.
	notes, size := 1, len(c.Text)
	for name, text := range d.run.Notes {
		if name != c.Name {
			notes, size = notes+1, size+len(text)
		}
	}
	switch {
	case len(c.Name) > maxNoteName:
		return Invalidf("a note's name is at most %d bytes", maxNoteName)
	case notes > maxNotes:
		return Invalidf("a run holds at most 10,000 notes: overwrite one that exists")
	case size > maxNotesSize:
		return Invalidf("a run's notes hold 8 MiB in all: store long text with put_artifact and note its id")
	}
	d.emitForCaller(NoteWritten(c))
	return nil
}

// Remember keeps a value for one agent on one task.
type Remember struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// MemoryWritten records a [Remember].
type MemoryWritten Remember

func (f MemoryWritten) apply(r *Run, e Event) {
	baseID := r.Agent(e.Agent).BaseID
	memory := r.Memory[baseID]
	put(&memory, f.Key, f.Value)
	put(&r.Memory, baseID, memory)
}

func (c Remember) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if err := checkText("the key", c.Key); err != nil {
		return err
	}
	size := len(c.Key) + len(c.Value)
	for key, value := range d.run.Memory[a.BaseID] {
		if key != c.Key {
			size += len(key) + len(value)
		}
	}
	if size > maxMemory {
		return Invalidf("your memory holds 64 KiB in all: store long text with put_artifact and remember its id")
	}
	d.emitForAgent(a, MemoryWritten(c))
	return nil
}

// Artifact is a stored file that agents pass around by id.
type Artifact struct {
	ID   ArtifactID `json:"id"`
	Name string     `json:"name"`
	Size int64      `json:"size"`
}

// Short is enough of an id for a person to type.
func (id ArtifactID) Short() string { return string(id[:min(len(id), shortIDLength)]) }

// ArtifactsByName lists a run's artifacts, ordered by name.
func (r *Run) ArtifactsByName() []Artifact {
	return slices.SortedFunc(maps.Values(r.Artifacts), func(a, b Artifact) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

// ArtifactStored says that an artifact's content is in the store. It is both a command and an event.
type ArtifactStored Artifact

func (f ArtifactStored) apply(r *Run, _ Event) { put(&r.Artifacts, f.ID, Artifact(f)) }

func (f ArtifactStored) decide(d *rules) error {
	if err := firstError(d.requireLive(), checkText("the name", f.Name)); err != nil {
		return err
	}
	d.emitForCaller(f)
	return nil
}
