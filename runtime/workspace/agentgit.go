package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// agentGit reads what an agent has done with git in its workspace. The agent can write that repository's configuration
// and hooks, so git never runs in it. The refs are read as plain files. To read the objects, git runs in the user's
// repository, with the workspace's object store as an alternate.
type agentGit struct {
	slot *Slot
	dir  string // dir is the workspace's .git folder.
}

func (s *Slot) agentGit() agentGit { return agentGit{slot: s, dir: filepath.Join(s.Dir, ".git")} }

// read returns the text of a file in the git directory. It is empty unless that is an ordinary file.
func (a agentGit) read(name string) string {
	if !a.hasFile(name) {
		return ""
	}
	return readTrimmed(filepath.Join(a.dir, name))
}

// hasFile reports whether a name is an ordinary file inside the git directory, and no link leads to it.
func (a agentGit) hasFile(name string) bool {
	file := filepath.Join(a.dir, name)
	return isRegularFile(file) && filepath.IsLocal(name) && existsWithoutLinks(file)
}

// head returns the commit that is checked out. It is empty if there is none.
func (a agentGit) head() core.Commit {
	id := a.read("HEAD")
	if ref, onBranch := strings.CutPrefix(id, "ref: "); onBranch {
		id = a.readRef(ref)
	}
	if !isObjectID(core.Commit(id)) {
		return ""
	}
	return core.Commit(id)
}

// readRef returns what a ref holds, or nothing if there is no such ref. A ref's own file overrides packed-refs.
func (a agentGit) readRef(ref string) string {
	id := a.read(ref)
	for line := range strings.SplitSeq(a.read("packed-refs"), "\n") {
		packedID, name, _ := strings.Cut(line, " ")
		if id == "" && name == ref {
			id = packedID
		}
	}
	return id
}

// withObjects returns git on the user's repository, with the workspace's objects in view as well. It reports false if
// the workspace's object store is gone, or could lead git to files outside it.
func (a agentGit) withObjects() (_ git, ok bool) {
	objects := filepath.Join(a.dir, "objects")
	err := filepath.WalkDir(objects, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !entry.Type().IsRegular() {
			return errors.ErrUnsupported // The entry is a link or a special file.
		}
		return err
	})
	borrowsOnlyFromUser := a.read("objects/info/alternates") == a.slot.pool.objectsLink(topLevelPath)
	g := a.slot.pool.repo.git
	g.env = append(slices.Clip(g.env), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quoteForGit(objects))
	return g, err == nil && borrowsOnlyFromUser
}

// quoteForGit quotes a path for a list of object stores, in which a colon would otherwise end it.
func quoteForGit(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}

// SideCommit is work that an agent has stashed, or has committed and then left behind. The workspace's files do not
// have that work.
type SideCommit struct {
	Commit core.Commit
	Where  string // Where completes the sentence "The agent left work", as in "in its git stash".
}

// maxSideCommits is how many side commits of one workspace are kept.
const maxSideCommits = 20

// keepSideCommits copies the agent's side commits to the user's object store, and returns those that it copied. It
// skips a commit that is already in the history of the user's branches, remote branches or tags, of start, of the
// agent's HEAD or of a commit that it has copied. start is the commit that the workspace began with.
func (a agentGit) keepSideCommits(ctx context.Context, start core.Commit) (kept []SideCommit, err error) {
	candidates := a.sideCommits()
	if len(candidates) == 0 {
		return nil, nil
	}
	g, ok := a.withObjects()
	if !ok {
		return nil, nil
	}
	known := knownCommits(start)
	if head := a.head(); head != "" {
		known = append(known, string(head))
	}
	for _, side := range candidates {
		// Git prints a commit only if the candidate has one that is not known. The error is ignored, because a ref that
		// git cannot follow holds no work.
		args := append([]string{"rev-list", "-1", string(side.Commit), "--not"}, known...)
		firstUnknown, _ := g.text(ctx, args...)
		if firstUnknown == "" || len(kept) == maxSideCommits {
			continue
		}
		packPrefix := filepath.Join(a.slot.pool.repo.commonDir, "objects/pack/pack")
		commitsSinceStart := fmt.Sprintf("%s\n^%s\n", side.Commit, start)
		if err := g.withStdin(commitsSinceStart).run(ctx, "pack-objects", "--quiet", "--revs", packPrefix); err != nil {
			return nil, err
		}
		kept = append(kept, side)
		known = append(known, string(side.Commit))
	}
	return kept, nil
}

// sideCommits lists the entries of the stash, the branches that the agent has made or moved, and the commits that it
// has left by a checkout. It leaves out the commit that is checked out. Only the branches with a ref file of their own
// are read. That leaves out the user's branches, which muster writes to the file packed-refs.
func (a agentGit) sideCommits() (all []SideCommit) {
	for line := range strings.Lines(a.read("logs/refs/stash")) {
		// The second field of a line of the reflog is the commit that was stashed.
		if fields := strings.Fields(line); len(fields) > 1 {
			all = append(all, SideCommit{Commit: core.Commit(fields[1]), Where: "in its git stash"})
		}
	}
	branches := filepath.Join(a.dir, branchRefPrefix)
	_ = filepath.WalkDir(branches, func(file string, _ fs.DirEntry, _ error) error { // Often there is no such folder.
		branch, _ := filepath.Rel(branches, file)
		// For a folder, tip is empty, and the entry is removed below.
		tip := core.Commit(a.read(filepath.Join(branchRefPrefix, branch)))
		all = append(all, SideCommit{Commit: tip, Where: fmt.Sprintf("on its branch %q", branch)})
		return nil
	})
	for _, move := range slices.Backward(a.headMoves()) {
		if move.isCheckout {
			all = append(all, SideCommit{Commit: move.from, Where: "behind when it checked out another commit"})
		}
	}
	head := a.head()
	return slices.DeleteFunc(all, func(side SideCommit) bool { return !isObjectID(side.Commit) || side.Commit == head })
}

// forceAdded lists the ignored files that the agent has added to its index, and that the snapshot does not hold.
// The list only explains the snapshot, so errors are ignored.
func (a agentGit) forceAdded(ctx context.Context, staged *staging) []string {
	if !a.hasFile("index") {
		return nil
	}
	onAgentIndex := staged.git
	onAgentIndex.index = filepath.Join(a.dir, "index")
	listIgnored := []string{"ls-files", "-z", "--cached", "--ignored", "--exclude-standard"}
	added, _ := onAgentIndex.list(ctx, listIgnored...)
	if len(added) == 0 {
		return nil
	}
	inSnapshot, _ := staged.git.list(ctx, listIgnored...)
	isGone := func(name string) bool { return !exists(filepath.Join(a.slot.Dir, name)) }
	return slices.DeleteFunc(subtract(added, inSnapshot), isGone)
}
