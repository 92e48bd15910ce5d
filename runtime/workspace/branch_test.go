package workspace_test

import (
	"slices"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestARenamedBranchIsFound(t *testing.T) {
	// CurrentName needs the branch's reflog, so CreateNamed must start one even where git is told not to.
	f := newFixture(t, "git config core.logAllRefUpdates false")
	ctx := t.Context()
	check(f.repo.Branches().CreateNamed(ctx, "first", f.Head()))
	for _, takenOrInvalid := range []string{"first", "first/x", "-x", "a b", "HEAD", "@{-1}"} {
		refused := f.repo.Branches().CreateNamed(ctx, takenOrInvalid, f.Head()) != nil
		equal(t, refused, true)
	}
	check(f.repo.Branches().Rename(ctx, "first", "second"))
	f.Sh("git branch -m second first/third; git branch other")
	equal(t, must(f.repo.Branches().CurrentName(ctx, "first")), "first/third")
	equal(t, must(f.repo.Branches().CurrentName(ctx, "deleted")), "deleted")
}

func TestDropped(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	base := f.Head()
	taskOfCommit := map[core.Commit]string{}
	for _, task := range []string{"a", "b"} {
		message := "Task\n\nMuster-Run: r\nMuster-Task: " + task
		f.Sh("echo " + task + " | tee -a " + task + " log; git add .; git commit -qm '" + message + "'")
		taskOfCommit[f.Head()] = task
	}
	tip := f.Head()
	for script, want := range map[string][]string{
		"git commit -q --allow-empty -m More":                                    nil,
		"echo x >> b; git commit -qa --amend --no-edit":                          nil,
		"git reset -q --soft " + string(base) + "; git commit -qm Squash":        nil,
		"git reset -q --hard HEAD^":                                              {"b"},
		"git revert --no-edit HEAD":                                              {"b"},
		"git reset -q --hard HEAD^^; touch log; git add .; git commit -qm Other": {"a", "b"},
	} {
		f.Sh("git reset -q --hard " + string(tip) + ";" + script)
		var got []string
		head := must(f.repo.Resolve(ctx, "HEAD"))
		for _, commit := range must(f.repo.Branches().Dropped(ctx, tip, head)) {
			got = append(got, taskOfCommit[commit])
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("after %s: got %v, want %v", script, got, want)
		}
	}
}
