package workspace

import (
	"context"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// PinRef returns the ref that [Pins.Set] writes.
func PinRef(trace core.TraceID, name string) string {
	return pinPrefix(trace) + name
}

// pinPrefix returns the start of the names of all of a run's pins.
func pinPrefix(trace core.TraceID) string { return "refs/muster/" + string(trace) + "/" }

// Pins manages the refs under refs/muster, which keep git from removing a run's commits.
type Pins struct{ repo *Repo }

// Pins returns the operations on the refs that keep a run's commits.
func (r *Repo) Pins() Pins { return Pins{repo: r} }

// Set keeps a commit reachable for a run. The name must be valid in a ref. A task's id is not always valid there.
func (p Pins) Set(ctx context.Context, trace core.TraceID, name string, commit core.Commit) error {
	return p.repo.git.run(ctx, "update-ref", "--no-deref", PinRef(trace, name), string(commit))
}

// List returns a run's pinned commits by name.
func (p Pins) List(ctx context.Context, trace core.TraceID) (map[string]core.Commit, error) {
	out, err := p.repo.git.text(ctx, "for-each-ref", "--format=%(objectname) %(refname:lstrip=3)", pinPrefix(trace))
	pins := map[string]core.Commit{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		pins[name] = core.Commit(id)
	}
	return pins, err
}

// KeepSideCommit keeps work that an agent of a run has left outside its files. muster never removes this ref.
func (p Pins) KeepSideCommit(ctx context.Context, trace core.TraceID, commit core.Commit) error {
	ref := "refs/muster/kept/" + trace.Short() + "/" + string(commit)
	return p.repo.git.run(ctx, "update-ref", "--no-deref", ref, string(commit))
}

// Drop deletes a run's pins. Its branch and its side commits stay.
func (p Pins) Drop(ctx context.Context, trace core.TraceID) error {
	script, err := p.repo.git.text(ctx, "for-each-ref", "--format=delete %(refname)", pinPrefix(trace))
	if err != nil || script == "" {
		return err
	}
	return p.repo.git.withStdin(script+"\n").run(ctx, "update-ref", "--no-deref", "--stdin")
}
