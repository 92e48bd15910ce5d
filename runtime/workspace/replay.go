package workspace

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// After a dirty start the run's branch holds the person's edits, so it is never merged. Its commits
// are copied, and each copy names its original: that tells a later apply where to go on from.
const copyTrailer = "Muster-Commit: "

var copyOf = regexp.MustCompile(`(?m)^` + copyTrailer + `([0-9a-f]+)$`)

func (r *Repo) prepareReplay(ctx context.Context, p *Prepared, base core.Commit, tip core.Point) error {
	todo, moved, err := r.findUnapplied(ctx, p, base, tip.Commit)
	if err != nil {
		return err
	}
	files, err := r.planFiles(ctx, p)
	if err != nil {
		return err
	}
	files.done()
	p.Conflicts = files.conflicts
	if len(p.Conflicts) > 0 {
		return nil
	}
	// What conflicts with HEAD but not with the files on disk is tangled with uncommitted edits.
	tree, tangled, err := r.mergeAround(ctx, p.since.Commit, p.head, tip.Commit)
	if err != nil {
		return err
	}
	p.Uncommitted = tangled
	p.Applied = tree == p.head && files.after == files.before && len(files.inTheWay) == 0
	if p.Applied {
		return nil
	}
	p.Target, err = r.replay(ctx, p, todo, tree)
	if err != nil {
		return err
	}
	p.NeedsChecks = moved && files.after != tip.Tree && len(files.inTheWay) == 0
	p.Check, err = r.commit(ctx, files.after, "The checkout after apply", fixedDate, p.Target.Commit)
	return err
}

// findUnapplied sets p.since and p.tip, and returns the commits between them. It also says whether
// anything but an earlier apply has moved HEAD since the run's start.
func (r *Repo) findUnapplied(
	ctx context.Context,
	p *Prepared,
	base, tip core.Commit,
) (todo []logEntry, moved bool, err error) {
	p.tip = tip
	p.since, err = r.Resolve(ctx, string(base))
	if err != nil {
		return nil, false, err
	}
	todo, err = r.log(ctx, "--first-parent", string(base)+".."+string(tip))
	if err != nil || p.Head == "" {
		return todo, false, err
	}
	since, err := r.log(ctx, string(base)+"^..."+string(p.Head))
	for _, entry := range since {
		matches := copyOf.FindAllStringSubmatch(entry.Message, -1)
		moved = moved || len(matches) == 0
		for _, match := range matches {
			if i := slices.IndexFunc(todo, func(e logEntry) bool { return string(e.Commit) == match[1] }); i >= 0 {
				p.since, todo = todo[i].Point, todo[i+1:]
			}
		}
	}
	return todo, moved, err
}

// replay copies commits onto HEAD. The last copy has the given tree, and is made even if it is empty.
func (r *Repo) replay(
	ctx context.Context,
	p *Prepared,
	commits []logEntry,
	final core.Tree,
) (at core.Point, err error) {
	at = core.Point{Commit: p.Head, Tree: p.head}
	for i, entry := range commits {
		tree := final
		if i < len(commits)-1 {
			tree, _, err = r.mergeAround(ctx, p.since.Commit, p.head, entry.Commit)
			if err != nil {
				return at, err
			}
			if tree == at.Tree {
				continue
			}
		}
		message := entry.Message + "\n\n" + copyTrailer + string(entry.Commit)
		at, err = r.writeCommit(
			ctx,
			newCommit{
				tree:    tree,
				parents: []core.Commit{at.Commit},
				message: message,
				author:  identity{name: entry.Author, email: entry.Email},
				when:    time.Now(),
			},
		)
		if err != nil {
			return at, err
		}
	}
	return at, nil
}

// mergeAround is mergeFrom with the conflicting paths left as ours has them.
func (r *Repo) mergeAround(
	ctx context.Context,
	base core.Commit,
	ours core.Tree,
	theirs core.Commit,
) (core.Tree, []string, error) {
	tree, conflicts, err := r.mergeFrom(ctx, base, ours, theirs)
	if err == nil {
		tree, err = r.restore(ctx, tree, ours, conflicts)
	}
	return tree, conflicts, err
}

// filePlan says what an apply after a dirty start does to the files on disk.
type filePlan struct {
	before, after core.Tree
	conflicts     []string // with the person's commits
	inTheWay      []string // uncommitted edits that the run has not seen
	git           git      // has before as its index, until done is called
	done          func()
}

func (r *Repo) planFiles(ctx context.Context, p *Prepared) (plan filePlan, err error) {
	plan.git, plan.before, plan.done, err = r.stageCheckout(ctx)
	if err != nil {
		return plan, err
	}
	defer func() {
		if err != nil {
			plan.done()
		}
	}()
	var conflicts []string
	plan.after, conflicts, err = r.mergeAround(ctx, p.since.Commit, plan.before, p.tip)
	if err != nil {
		return plan, err
	}
	var touched, uncommitted, unseen []string
	touched, err = r.differing(ctx, plan.before, plan.after)
	if err != nil {
		return plan, err
	}
	uncommitted, err = r.differing(ctx, p.head, plan.before)
	if err != nil {
		return plan, err
	}
	unseen, err = r.differing(ctx, p.since.Tree, plan.before)
	if err != nil {
		return plan, err
	}
	plan.inTheWay = intersect(slices.Concat(touched, conflicts), intersect(uncommitted, unseen))
	plan.conflicts = subtract(conflicts, plan.inTheWay)
	return plan, nil
}
