package workspace_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

const (
	// addNumbers commits the file n, which has the numbers 1 to 20 on its lines.
	addNumbers = "seq 20 > n; echo '*.log' > .gitignore; git add .; git commit -qm Numbers\n"
	// defineEdit defines the shell function `edit SED-SCRIPT FILE`.
	defineEdit = `edit() { sed "$1" "$2" > "$2.new"; mv "$2.new" "$2"; }` + "\n"
	// fingerprint prints the state of HEAD, of the index and of every file.
	fingerprint = "git rev-parse HEAD; git ls-files -s; find . -name .git -prune -o -type f -exec cksum {} + | sort"
)

// apply applies a run that went from start to tip to the user's checkout. The result describes the checkout before
// that, so its field Applied is true only if there was nothing to do.
func (f *fixture) apply(start workspace.Start, tip core.Commit) workspace.Prepared {
	request := workspace.ApplyRequest{Base: start.Commit, Tip: tip, Dirty: start.Dirty}
	prepared := must(f.repo.Applier().Prepare(f.t.Context(), request))
	check(f.repo.Applier().Apply(f.t.Context(), prepared))
	return prepared
}

func TestApplyAfterHeadMoved(t *testing.T) {
	f := newFixture(t, addNumbers)
	start := must(f.repo.Start(t.Context(), "", cleanStart))
	tip := f.attempt(start.Commit, defineEdit+"edit s/^20/run/ n")
	f.Commit(defineEdit + "edit s/^1$/mine/ n")
	f.Sh("echo staged > README.md; git add README.md; echo unstaged >> README.md; touch untracked n")
	equal(t, f.apply(start, tip).NeedsChecks, true)
	equal(t, f.Sh("grep '[a-z]' n; git status --porcelain"), "mine\nrun\nMM README.md\n?? untracked")

	revised := f.attempt(tip, defineEdit+"edit s/run/revised/ n")
	f.apply(start, revised)
	equal(t, f.Sh("grep '[a-z]' n"), "mine\nrevised")
	equal(t, f.apply(start, revised).Applied, true)
}

func TestApplyToAnotherHistoryBringsOnlyTheRunsChanges(t *testing.T) {
	f := newFixture(t, addNumbers)
	start := must(f.repo.Start(t.Context(), "", cleanStart))
	tip := f.attempt(start.Commit, defineEdit+"edit s/^20/run/ n")
	f.Sh("git checkout -q --orphan other; git rm -qf README.md")
	f.Commit(defineEdit + "edit s/^1$/mine/ n")
	equal(t, f.apply(start, tip).NeedsChecks, true)
	equal(t, f.Sh("grep '[a-z]' n; ls"), "mine\nrun\nn")
	equal(t, f.apply(start, tip).Applied, true)
}

func TestApplyRefusesAndChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ local, says string }{
		"unstaged":                  {"echo mine >> n", `changes to "n" would`},
		"staged":                    {"echo mine >> n; git add n", `changes to "n" would`},
		"hidden from status":        {"git update-index --assume-unchanged n; echo mine >> n", `'n' not uptodate`},
		"untracked":                 {"echo mine > new", `changes to "new" would`},
		"ignored":                   {"echo mine > kept.log", `changes to "kept.log" would`},
		"ignored file for a folder": {"echo mine > dir.log", `changes to "dir.log" would`},
		"ignored below a file":      {"mkdir new; echo mine > new/a.log", `changes to "new/a.log" would`},
		"conflict":                  {"echo mine >> n; git commit -qam Mine", `conflicts with HEAD in "n"`},
		"merge in progress":         {"git rev-parse HEAD > .git/MERGE_HEAD", "merge is in progress"},
		"held index":                {"touch .git/index.lock", "index.lock"},
	} {
		for _, dirty := range []bool{false, true} {
			t.Run(subtestName(name, dirty), func(t *testing.T) {
				f := newFixture(t, addNumbers+"echo edited > README.md")
				ctx := t.Context()
				start := must(f.repo.Start(ctx, "", dirty))
				tip := f.attempt(start.Commit, "mkdir dir.log; rm .gitignore; echo run | tee -a n new kept.log dir.log/f")
				before := f.Sh(c.local + "\n" + fingerprint)
				p, err := f.repo.Applier().Prepare(ctx,
					workspace.ApplyRequest{Base: start.Commit, Tip: tip, Dirty: dirty})
				if err == nil {
					err = f.repo.Applier().Apply(ctx, p)
				}
				if err == nil || !strings.Contains(err.Error(), c.says) {
					t.Fatalf("got %v, want %s", err, c.says)
				}
				equal(t, f.Sh(fingerprint), before)
			})
		}
	}
}

func TestApplyWhenHeadMovesMeanwhile(t *testing.T) {
	for _, move := range []string{"git commit -q --allow-empty -m Mine", "git switch -qc other"} {
		f := newFixture(t, "")
		request := workspace.ApplyRequest{Base: f.Head(), Tip: f.attempt(f.Head(), "touch a"), Dirty: false}
		p := must(f.repo.Applier().Prepare(t.Context(), request))
		f.Sh(move)
		equal(t, errors.Is(f.repo.Applier().Apply(t.Context(), p), workspace.ErrHeadMoved), true)
	}
}

func TestApplyKilledBeforeHeadMoved(t *testing.T) {
	for _, dirty := range []bool{false, true} {
		f := newFixture(t, addNumbers+"touch mine")
		head := f.Head()
		start := must(f.repo.Start(t.Context(), "", dirty))
		tip := f.attempt(start.Commit, "echo run | tee -a n new")
		f.apply(start, tip)
		f.Sh("git reset -q --soft " + string(head)) // The files and the index stay applied, as after such a kill.
		f.apply(start, tip)
		equal(t, f.Sh("git status --porcelain"), "?? mine")
	}
}

func TestApplyAfterADirtyStart(t *testing.T) {
	// report prints three parts, with dashes between them: the edited lines of n at HEAD, those on disk, and the
	// status.
	const report = "git show HEAD:n | grep '[a-z]' || :; echo -; grep '[a-z]' n; echo -; git status --porcelain"
	for name, c := range map[string]struct {
		before, run, meanwhile, want string
		needsChecks                  bool
	}{
		"apart in one file": {before: "edit s/^1$/mine/ n", run: "edit s/^20/run/ n", want: "run - mine run - M n"},
		"staged":            {before: "edit s/^1$/mine/ n; git add n", run: "edit s/^20/run/ n", want: "run - mine run - M n"},
		"on the same line":  {before: "edit s/^1$/mine/ n", run: "edit s/mine/run/ n", want: "- run - M n"},
		"in an untracked file": {before: "echo mine > u", run: "echo run >> u; edit s/^20/run/ n",
			want: "run - run - ?? u"},
		"committed since": {before: "edit s/^1$/mine/ n", run: "edit s/mine/run/ n", meanwhile: "git commit -qam Mine",
			want: "run - run -"},
		"discarded since": {before: "edit s/^1$/mine/ n", run: "edit s/^20/run/ n", meanwhile: "git checkout -q n",
			want: "run - run -"},
		"HEAD moved": {before: "edit s/^1$/mine/ n", run: "edit s/^20/run/ n", meanwhile: "touch x; git add x; git commit -qm X",
			want: "run - mine run - M n", needsChecks: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, addNumbers+defineEdit+c.before)
			start := must(f.repo.Start(t.Context(), "", dirtyStart))
			tip := f.attempt(f.attempt(start.Commit, defineEdit+c.run), "touch second")
			f.Sh(c.meanwhile)
			equal(t, f.apply(start, tip).NeedsChecks, c.needsChecks)
			equal(t, strings.Join(strings.Fields(f.Sh(report)), " "), c.want)
			equal(t, f.apply(start, tip).Applied, true)

			f.apply(start, f.attempt(tip, defineEdit+"edit s/run/revised/ n"))
			equal(t, strings.Join(strings.Fields(f.Sh(report)), " "), strings.ReplaceAll(c.want, "run", "revised"))
		})
	}
}

func TestApplyKeepsEditsToAFileThatTheRunRenamed(t *testing.T) {
	f := newFixture(t, addNumbers+"echo mine >> n")
	start := must(f.repo.Start(t.Context(), "", dirtyStart))
	f.apply(start, f.attempt(start.Commit, "mv n m"))
	equal(t, f.Sh("tail -1 m; git show HEAD:m | tail -1; git status --porcelain"), "mine\n20\n M m")
}

func TestApplyRefusesEditsMadeAfterADirtyStart(t *testing.T) {
	f := newFixture(t, addNumbers+"echo mine >> n")
	ctx := t.Context()
	start := must(f.repo.Start(ctx, "", dirtyStart))
	tip := f.attempt(start.Commit, defineEdit+"edit s/^1$/run/ n")
	f.Sh("echo later >> n")
	request := workspace.ApplyRequest{Base: start.Commit, Tip: tip, Dirty: true}
	prepared := must(f.repo.Applier().Prepare(ctx, request))
	err := f.repo.Applier().Apply(ctx, prepared)
	equal[error](t, err, &workspace.LocalChangesError{Paths: []string{"n"}})
}

func TestApplyStyles(t *testing.T) {
	// This program stands in for gpg.
	const signing = `printf '#!/bin/sh\ncat >/dev/null; echo >&2; echo "[GNUPG:] SIG_CREATED " >&2; echo $SIGNATURE' > ~/gpg
		chmod +x ~/gpg; git config gpg.program ~/gpg; git config commit.gpgSign true`
	const mine = "touch mine; git add .; git commit -qm Mine"
	for name, c := range map[string]struct {
		request          workspace.ApplyRequest
		meanwhile, check string
		want             string // want lists the subjects of the commits, following first parents.
	}{
		"merge":   {meanwhile: mine, want: "Merge branch 'run'|Merge branch 'run'|Mine|Oops|Start"},
		"rebase":  {request: workspace.ApplyRequest{Rebase: true}, meanwhile: mine, want: "C|B|A|Mine|Oops|Start"},
		"squash":  {request: workspace.ApplyRequest{Squash: true}, want: "C|A, and 1 more|Oops|Start"},
		"dropped": {meanwhile: "git reset -q --hard HEAD^", check: "test ! -e dump; ! git log --format=%s | grep Oops", want: "C|B|A|Start"},
		"signed":  {meanwhile: signing, check: "git cat-file commit HEAD~2 | grep 'gpgsig by-the-caller'", want: "C|B|A|Oops|Start"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `touch dump; git add .; git commit -qm Oops; git switch -qc run
				for f in A B C; do echo $f | tee $f log; git add .; git commit -qm $f; done; git switch -q trunk`)
			ctx := t.Context()
			c.request.Base = f.Head()
			c.request.Branch = "run"
			f.Sh(c.meanwhile)
			repo := must(f.repo.As(ctx, []string{"SIGNATURE=by-the-caller"}))
			// The run is applied twice: first its commits A and B, and then C.
			for _, tip := range []core.Commit{"run^", "run"} {
				c.request.Tip = tip
				prepared := must(repo.Applier().Prepare(ctx, c.request))
				check(repo.Applier().Apply(ctx, prepared))
				equal(t, must(repo.Applier().Prepare(ctx, c.request)).Applied, true)
			}
			f.Sh("test -e A -a -e B; grep C log; git diff --quiet HEAD\n" + c.check)
			equal(t, strings.ReplaceAll(f.Sh("git log --first-parent --format=%s"), "\n", "|"), c.want)
		})
	}
}

func TestTheUsersHistoryStaysTheFirstParentLine(t *testing.T) {
	f := newFixture(t, `git switch -qc run; touch a; git add .; git commit -qm A; git switch -q trunk
		touch mine; git add .; git commit -qm Mine; git switch -q run; git merge -q --no-edit trunk; git switch -q trunk`)
	request := workspace.ApplyRequest{Base: f.Head(), Tip: "run", Branch: "run"}
	prepared := must(f.repo.Applier().Prepare(t.Context(), request))
	check(f.repo.Applier().Apply(t.Context(), prepared))
	equal(t, prepared.NeedsChecks, false)
	equal(t, f.Sh("git log --first-parent --format=%s"), "Merge branch 'run'\nMine\nStart")
}
