package pulls

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

// fixture is a repository whose origin is a folder. Its forge is GitLab, which needs no token and no API.
type fixture struct {
	gittest.Dir
	t      *testing.T
	worker *Worker
	base   core.Commit
}

func newFixture(t *testing.T) fixture {
	dir := gittest.New(t)
	dir.Commit("mkdir -p .github/workflows && echo one > .github/workflows/ci.yml")
	dir.Sh("git clone -q --bare . .git/origin && git remote add origin .git/origin && git checkout -q --detach")
	repo, err := workspace.Open(t.Context(), dir.Path)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{Dir: dir, t: t, worker: &Worker{Repo: repo}, base: dir.Head()}
}

// commitOn commits the result of a script on top of a commit.
func (f fixture) commitOn(parent core.Commit, script string) core.Commit {
	return f.Commit("git checkout -q " + string(parent) + " && " + script)
}

func (f fixture) setRemote(branch string, commit core.Commit) {
	f.Sh("git push -qf origin " + string(commit) + ":refs/heads/" + branch)
}

func perform[Result core.Command](f fixture, job core.PullJob) Result {
	f.t.Helper()
	job.Target = core.PullTarget{Repo: core.ForgeRepo{Kind: core.GitLab}, Remote: "origin", Base: "trunk"}
	job.Branch, job.Head = "run", "run"
	result := f.worker.Perform(f.t.Context(), nil, "trace", job)
	typed, ok := result.(Result)
	if !ok {
		f.t.Fatalf("got %+v, want a %T", result, typed)
	}
	return typed
}

func TestHowACommitStandsToTheRemoteBranch(t *testing.T) {
	f := newFixture(t)
	pushed := f.commitOn(f.base, "touch pushed")
	ours := f.commitOn(pushed, "touch ours")
	theirs := f.commitOn(pushed, "touch theirs")
	amended := f.commitOn(f.base, "touch amended")
	f.Sh("git branch run " + string(ours))
	for _, c := range []struct {
		name                  string
		local, remote, pushed core.Commit
		want                  core.BranchRelation
	}{
		// This case must come first, because the remote branch stays once a case has made it.
		{name: "no remote branch", local: ours, want: core.BranchAhead},
		{name: "pushed by hand", local: ours, remote: pushed, want: core.BranchAhead},
		{name: "someone's old branch", local: ours, remote: f.base, want: core.BranchUnrelated},
		{name: "someone's own work", local: ours, remote: amended, want: core.BranchUnrelated},
		{name: "they added", local: pushed, remote: theirs, pushed: pushed, want: core.BranchBehind},
		{name: "both added", local: ours, remote: theirs, pushed: pushed, want: core.BranchDiverged},
		{name: "they amended", local: ours, remote: amended, pushed: pushed, want: core.BranchRewritten},
		{name: "they dropped", local: ours, remote: f.base, pushed: pushed, want: core.BranchRewritten},
		{name: "we amended", local: amended, remote: pushed, pushed: pushed, want: core.BranchRewritten},
	} {
		if c.remote != "" {
			f.setRemote("run", c.remote)
		}
		job := core.PullJob{Base: f.base, Pushed: c.pushed, Compare: &core.CompareJob{Commit: c.local}}
		if got := perform[core.PullCompared](f, job).Relation; got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWhichCIFilesNeedApproval(t *testing.T) {
	f := newFixture(t)
	const file = ".github/workflows/ci.yml"
	remote := f.commitOn(f.base, "echo two > "+file)
	f.setRemote("run", remote)
	changed := f.commitOn(remote, "echo three > "+file)
	for _, c := range []struct {
		name             string
		commit, approved core.Commit
		want             []string
	}{
		{name: "someone else's change", commit: f.commitOn(remote, "touch code")},
		{name: "a change", commit: changed, want: []string{file}},
		{name: "an approved change", commit: f.commitOn(changed, "touch code"), approved: changed},
		{name: "a change after approval", commit: f.commitOn(changed, "echo four > "+file), approved: changed, want: []string{file}},
		{name: "a revert to the base", commit: f.commitOn(remote, "echo one > "+file), want: []string{file}},
		{name: "a link", commit: f.commitOn(remote, "ln -s elsewhere .gitea"), want: []string{".gitea"}},
	} {
		job := core.PullJob{Base: f.base, Pushed: remote, Compare: &core.CompareJob{Commit: c.commit, Approved: c.approved}}
		if got := perform[core.PullCompared](f, job).CIFiles; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCIFilesInTheCommitsThatARunBeganFrom(t *testing.T) {
	f := newFixture(t)
	const file = ".github/workflows/ci.yml"
	start := f.commitOn(f.base, "echo two > "+file)
	result := f.commitOn(start, "touch code")
	job := core.PullJob{Base: start, Compare: &core.CompareJob{Commit: result}}
	if got := perform[core.PullCompared](f, job).CIFiles; !slices.Equal(got, []string{file}) {
		t.Errorf("when the run began from an unpushed change, got %q, want %q", got, file)
	}
	f.setRemote("trunk", start)
	if got := perform[core.PullCompared](f, job).CIFiles; len(got) > 0 {
		t.Errorf("when the base branch has the change, got %q, want no files", got)
	}
	job.Pushed = f.commitOn(f.base, "touch pushed")
	f.setRemote("run", job.Pushed)
	job.Compare.Commit = f.commitOn(job.Pushed, "git merge -q --no-edit "+string(start)+" && touch more")
	if got := perform[core.PullCompared](f, job); got.Relation != core.BranchAhead || len(got.CIFiles) > 0 {
		t.Errorf("when the change came with a merge of the base branch, got %+v, want ahead and no CI files", got)
	}
}

func TestTheRunsBranchFollowsARebaseOnTheForge(t *testing.T) {
	f := newFixture(t)
	pushed, newBase := f.commitOn(f.base, "touch work"), f.commitOn(f.base, "touch newer")
	rebased, unpushed := f.commitOn(newBase, "touch work"), f.commitOn(pushed, "touch unpushed")
	f.setRemote("trunk", newBase)
	f.setRemote("run", rebased)
	job := core.PullJob{Base: f.base, Pushed: pushed, Update: &core.UpdateBranchJob{MergeBase: true}}

	f.Sh("git branch run " + string(unpushed))
	if got := perform[core.PullBranchUpdated](f, job); got.Head.Commit != unpushed || !got.Unpushed {
		t.Errorf("with unpushed work, got %+v, want the head to stay at %s", got, unpushed)
	}
	// Without unpushed work the branch follows, even though it has been renamed.
	f.Sh("git branch -f run " + string(pushed) + " && git branch -m run renamed")
	// Repeating the job must give the same result.
	for range 2 {
		got := perform[core.PullBranchUpdated](f, job)
		if got.Head.Commit != rebased || got.Base.Commit != newBase || got.Unpushed || got.Join != nil {
			t.Errorf("got %+v, want the head %s on the base %s, all pushed and no join", got, rebased, newBase)
		}
	}
	moved := f.Sh("git for-each-ref --format='%(refname:short)' --points-at " + string(rebased) + " refs/heads")
	if moved != "renamed" {
		t.Errorf("these branches were moved: %q, want only the renamed one", moved)
	}
}

func TestARepeatedPublishToGitLabSaysThatAMergeRequestMayBeOpen(t *testing.T) {
	f := newFixture(t)
	f.worker.Report = func(context.Context, core.TraceID, []string) (string, string, error) {
		return "Title", "Report", nil
	}
	pushed := f.commitOn(f.base, "touch work")
	f.setRemote("run", pushed) // This stands for an earlier publish, so the job has no new commit to push.
	job := core.PullJob{Base: f.base, Publish: &core.PublishJob{Commit: pushed}}
	f.Sh("git -C .git/origin config receive.advertisePushOptions true")
	if got := perform[core.PullJobFailed](f, job).Error; !strings.Contains(got, "may have opened one") {
		t.Errorf("got %q, want it to say that a merge request may be open", got)
	}
}

func TestADescriptionKeepsWhatPeopleWrote(t *testing.T) {
	// The first report quotes the end marker, which must not be taken for its end.
	first := Description{Report: "One " + reportEnd, Template: "- [ ] Tested"}
	edited := "Intro\r\n" + strings.Replace(first.body(), "[ ]", "[x]", 1)
	second := Description{Report: "Two", Template: first.Template}
	want := "Intro\r\n" + reportStart + "\nTwo\n\n" + reportEnd + "\n\n- [x] Tested"
	if got := second.update(edited); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	withoutEnd := strings.Replace(edited, reportEnd, "", 1)
	if got := second.update(second.update(withoutEnd)); got != withoutEnd+"\n\n"+second.markedReport() {
		t.Errorf("after the end marker was deleted, got %q, want the old text and then one new report", got)
	}
	if got := second.update("By hand"); !strings.HasPrefix(got, "By hand\n\n"+reportStart) {
		t.Errorf("got %q, want the report after the text that was there", got)
	}
}

func TestALogIsCutToItsFailure(t *testing.T) {
	line := func(text string) string { return "2027-01-02T03:04:05.1234567Z " + text + "\n" }
	log := strings.Repeat(line("downloading"), 5000) + line("total_test.go:9: got 99") +
		line("##[error]Process completed with exit code 1.") + line("Post job cleanup.") +
		strings.Repeat(line("tidying"), 500)
	const maxBytes = 1000
	got, err := excerptLog(strings.NewReader(log), maxBytes)
	if err != nil || !strings.Contains(got, "\ntotal_test.go:9: got 99\n") || strings.Contains(got, "tidying") {
		t.Errorf("got %q and the error %v, want the failure without the clean-up", got, err)
	}
}

func TestAnUpdatedDescriptionFitsAndKeepsWhatPeopleWrote(t *testing.T) {
	theirs := strings.Repeat("Their notes.\n", 3000)
	d := Description{Report: strings.Repeat("A line of the report.\n", 2500)}
	updated := d.update(d.update(theirs))
	if len(updated) > maxBody || !strings.HasPrefix(updated, theirs) || strings.Count(updated, truncationNotice) != 1 {
		t.Errorf("got %d bytes that end in %q, want at most %d, with the notes and one shortened report",
			len(updated), updated[len(updated)-200:], maxBody)
	}
}

func TestATitleFromAnIssueNotifiesNobodyAndClosesNothing(t *testing.T) {
	got := quoteReferences("Crash, `cc @ada/all, closes #3 and fixes ada/shop#4")
	if want := "Crash, 'cc `@ada/all`, closes `#3` and fixes `ada/shop#4`"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
