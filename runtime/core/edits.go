package core

import "slices"

// This file tracks the changes that checks make to tracked files, and which of them an attempt is not blamed for.

// Edits are the changes that a command made to tracked files. muster undoes them before the next command runs.
type Edits struct {
	Changes []Change `json:"changes"`
	// Diff is cut short if it is long.
	Diff string `json:"diff,omitempty"`
}

func (e *Edits) paths() (paths []string) {
	for _, change := range e.Changes {
		paths = append(paths, change.Path)
	}
	return paths
}

func editsIn(results []CheckResult) (changes []Change) {
	for _, c := range results {
		if c.Edits != nil {
			changes = append(changes, c.Edits.Changes...)
		}
	}
	return changes
}

// needsComparison reports whether a command must also be run without the work, to learn if the work causes its edits.
// A git hook looks only at what is staged, so its edits are always about the work.
func (c CheckResult) needsComparison() bool {
	return c.Passed && c.Edits != nil && HookOf(c.Command) == ""
}

// ExpectedEdits holds the files that the run's commands edit whatever the work is, such as a file with a build date.
// For each file, it has the largest number of lines that a command changed in it. A larger edit is not expected.
type ExpectedEdits map[string]int

func (e *ExpectedEdits) add(changes []Change) {
	for _, c := range changes {
		lines := max((*e)[c.Path], c.Added+c.Removed)
		put(e, c.Path, lines)
	}
}

// unexpected returns the changes that are to other files than the expected ones, or are larger than expected.
func (e ExpectedEdits) unexpected(changes []Change) []Change {
	return filter(changes, func(c Change) bool {
		lines, known := e[c.Path]
		return !known || c.Added+c.Removed > lines
	})
}

// leaveOut returns the results without the changes that are expected. A result that still has a change keeps its whole
// Diff. If no result has a change, it returns the slice that it was given.
func (e ExpectedEdits) leaveOut(results []CheckResult) []CheckResult {
	if !slices.ContainsFunc(results, func(c CheckResult) bool { return c.Edits != nil }) {
		return results
	}
	results = slices.Clone(results)
	for i, c := range results {
		if c.Edits == nil {
			continue
		}
		results[i].Edits = nil
		if changes := e.unexpected(c.Edits.Changes); len(changes) > 0 {
			results[i].Edits = &Edits{Changes: changes, Diff: c.Edits.Diff}
		}
	}
	return results
}

// EditsExpected records edits that no attempt is blamed for. Either the commands make them without the work too,
// or a person has accepted them.
type EditsExpected struct {
	Changes []Change `json:"changes"`
}

func (f EditsExpected) apply(r *Run, _ Event) { r.ExpectedEdits.add(f.Changes) }
