package core

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/muster/muster/runtime/proof/filekind"
)

// TaskKind says what sort of change a task makes, and so what its tests must show.
type TaskKind string

// The kinds of task. A task with no kind is of KindBehaviour.
const (
	KindBehaviour TaskKind = "behaviour"
	KindRefactor  TaskKind = "refactor"
	KindTests     TaskKind = "tests"
	KindDocs      TaskKind = "docs"
	KindChore     TaskKind = "chore"
)

// TaskKinds lists the kinds of task, with the default first.
func TaskKinds() []TaskKind {
	return []TaskKind{KindBehaviour, KindRefactor, KindTests, KindDocs, KindChore}
}

// OrDefault returns KindBehaviour for an empty kind, and any other kind as it is.
func (k TaskKind) OrDefault() TaskKind { return cmp.Or(k, KindBehaviour) }

// NeedsProof reports whether a task of this kind must have a test that fails without its change.
func (k TaskKind) NeedsProof() bool { return k.OrDefault() == KindBehaviour }

// Describe says what the kind means for the proof, to the person who approves a plan.
func (k TaskKind) Describe() string {
	if k.NeedsProof() {
		return string(KindBehaviour)
	}
	return string(k) + " (no test has to fail without it)"
}

func (k TaskKind) validate() error {
	if !slices.Contains(TaskKinds(), k.OrDefault()) {
		return Invalidf("%q is not a kind of task; choose from %s", k, commaList(TaskKinds()))
	}
	return nil
}

// mismatch describes how an attempt's change contradicts the kind of its task. It is empty if the change fits.
func (k TaskKind) mismatch(a *Attempt) string {
	var code []string
	for _, c := range a.Work.Changes {
		// Rust keeps its tests in the source files, so a change to such a file may be a change to tests alone.
		mayBeTests := k == KindTests && path.Ext(c.Path) == ".rs"
		if filekind.Of(c.Path) == filekind.Source && !mayBeTests {
			code = append(code, c.Path)
		}
	}
	switch {
	case k.NeedsProof():
		return ""
	case k != KindRefactor && len(code) > 0:
		return fmt.Sprintf("The task's kind is %s, but it changes program code: %s.", k, shortList(code))
	case k == KindRefactor && a.Experiments != nil && a.Experiments.OldTestsFailure != nil:
		return "The task's kind is refactor, but the old tests fail on the new code."
	}
	return ""
}
