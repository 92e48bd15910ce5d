package engine_test

import (
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

const (
	// conflictMarker is the content of a file that has an unresolved conflict.
	conflictMarker = "<<<<<<<"
	// secret is the content of a file that holds a secret.
	secret = "secret"
)

// paths are the files of the model's repository. The last is protected.
var paths = [...]string{"a", "b", "c", "d", "ci"}

// files is a tree. It holds the content of each path.
type files [len(paths)]string

func (f files) id() core.Tree { return core.Tree(strings.Join(f[:], "|")) }

type commit struct {
	parent core.Commit
	files  files
	// A merge commit names the task and the attempt that it holds.
	task core.TaskID
	work core.Commit
}

// checkout is a workspace.
type checkout struct {
	epoch int
	files files
}

// repo is a model of git. It has commits, one branch and the tasks' workspaces.
type repo struct {
	commits map[core.Commit]commit
	// committed holds the trees that some commit has.
	committed map[files]bool
	// branch is the commit that the run's branch is at.
	branch core.Commit
	// workspaces holds the workspaces by their owners.
	workspaces map[string]*checkout
}

func newRepo() *repo {
	r := &repo{commits: map[core.Commit]commit{}, committed: map[files]bool{}, workspaces: map[string]*checkout{}}
	r.branch = r.commit(commit{}).Commit
	return r
}

func (r *repo) commit(c commit) core.Point {
	id := core.Commit("c" + strconv.Itoa(len(r.commits)))
	r.commits[id] = c
	r.committed[c.files] = true
	return r.point(id)
}

func (r *repo) point(id core.Commit) core.Point {
	return core.Point{Commit: id, Tree: r.commits[id].files.id()}
}

// history lists a commit and its ancestors, newest first.
func (r *repo) history(id core.Commit) (ids []core.Commit) {
	for ; id != ""; id = r.commits[id].parent {
		ids = append(ids, id)
	}
	return ids
}

func (r *repo) onBranch(id core.Commit) bool { return slices.Contains(r.history(r.branch), id) }

// changed lists the paths in which a commit differs from its parent.
func (r *repo) changed(id core.Commit) (names []string) {
	c := r.commits[id]
	for i, path := range paths {
		if c.files[i] != r.commits[c.parent].files[i] {
			names = append(names, path)
		}
	}
	return names
}

// snapshot commits a workspace's files, and describes the change as a worker would.
func (r *repo) snapshot(spec core.WorkspaceSpec, w *checkout) *core.Snapshot {
	s := &core.Snapshot{Point: r.commit(commit{parent: spec.Head, files: w.files})}
	for _, path := range r.changed(s.Commit) {
		s.Changes = append(s.Changes, core.Change{Path: path})
		switch w.files[slices.Index(paths[:], path)] {
		case conflictMarker:
			s.Unresolved = append(s.Unresolved, path)
		case secret:
			s.Findings = append(s.Findings, policy.Finding{Rule: policy.Secret, Path: path})
		}
	}
	return s
}

// merge makes a three-way merge of an attempt onto another commit, file by file.
func (r *repo) merge(task core.TaskID, job *core.MergeJob) (at core.Point, conflicts []string) {
	work, merged := r.commits[job.Work], r.commits[job.Onto].files
	for i, base := range r.commits[work.parent].files {
		switch ours := work.files[i]; {
		case ours == base || ours == merged[i]:
			// The attempt brings nothing new to this file.
		case merged[i] == base:
			merged[i] = ours
		default:
			merged[i] = conflictMarker
			conflicts = append(conflicts, paths[i])
		}
	}
	return r.commit(commit{parent: job.Onto, files: merged, task: task, work: job.Work}), conflicts
}

// advance moves the branch to job.To, if the branch is at job.From. It returns job.To if the branch now contains that
// commit, and otherwise the commit that the branch is at.
func (r *repo) advance(job *core.AdvanceJob) core.Point {
	if r.branch == job.From {
		r.branch = job.To
	}
	if r.onBranch(job.To) {
		return r.point(job.To)
	}
	return r.point(r.branch)
}
