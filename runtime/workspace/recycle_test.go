package workspace_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

// Each of these scripts works on the path $p, and may fail. $n is a random number. The scripts in treeChanges make
// changes that can be committed. Those in leftovers do what an agent or a check might do to its workspace.
var (
	treeChanges = []string{
		`rm -rf $p; mkdir -p $(dirname $p); echo $n > $p`,
		`rm -rf $p; mkdir -p $p; echo $n > $p/file`,
		`rm -rf $p; ln -s README.md $p`,
		`chmod +x $p`,
		`rm -rf $p`,
		`echo $p >> .gitignore`,
		`rm .gitignore`,
		`echo '* text eol=crlf' > .gitattributes`,
		`echo '* text eol=crlf' > a/.gitattributes`,
		`rm .gitattributes`,
	}
	leftovers = append([]string{
		`mkdir -p $p/empty`,
		`rm -rf $p; mkfifo $p`,
		`chmod 000 $p`,
		`chmod a-w $p`,
		`ln $p ../scratch/link$n`,
		`git init -q $p`,
		`echo '*' > $p/.gitignore`,
		`git add -A; git commit -qm Mine; git tag t$n; git stash -u`,
		`git config core.autocrlf true; echo 'exit 1' > .git/hooks`,
		`git update-index --assume-unchanged $p; echo x >> $p`,
		`rm -rf .git; echo 'gitdir: /nowhere' > .git`,
		`echo junk > deps/junk`,
		`echo spoiled > deps/lib`,
	}, treeChanges...)
	somePaths = []string{"a", "b", "a/a", "a/b", "b/a", "a/a/a", "README.md"}
)

// randomScript joins one to five of the scripts, each with a random path and number. The result never fails.
func randomScript(random *rand.Rand, scripts []string) string {
	script := "set +e\n"
	for range 1 + random.IntN(5) {
		path := somePaths[random.IntN(len(somePaths))]
		number := random.IntN(100)
		step := scripts[random.IntN(len(scripts))]
		script += fmt.Sprintf("p=%s n=%d; (%s) 2>/dev/null\n", path, number, step)
	}
	return script + "true"
}

// describeFolder lists everything in a checkout but its .git, with the mode, the link count and the content.
func describeFolder(dir string) string {
	var all strings.Builder
	check(filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		if name == filepath.Join(dir, ".git") {
			return fs.SkipDir
		}
		info := must(entry.Info())
		target, _ := os.Readlink(name)
		fmt.Fprintf(&all, "%s %s %s", name[len(dir):], info.Mode(), target)
		if info.Mode().IsRegular() {
			fmt.Fprintf(&all, "%d %q", info.Sys().(*syscall.Stat_t).Nlink, must(os.ReadFile(name)))
		}
		all.WriteString("\n")
		return nil
	}))
	return all.String()
}

func TestARecycledWorkspaceEqualsAFreshClone(t *testing.T) {
	const install = "mkdir deps; echo lib > deps/lib"
	const gitState = "git rev-parse HEAD; git status --porcelain; git tag; git stash list; git config core.autocrlf || :"
	for seed, kind := range []workspace.Kind{workspace.ForAgent, workspace.ForCheck} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		f := newFixture(t, "")
		var commits []core.Commit
		var clones []string // clones[i] describes a fresh clone of commits[i].
		for range 4 {
			commits = append(commits, f.Commit(randomScript(random, treeChanges)))
			clone := gittest.Folder(t)
			state := clone.Sh("git clone -q " + f.Path + " .;" + install + ";" + gitState)
			clones = append(clones, describeFolder(clone.Path)+state)
		}
		script := ""
		for range 10 {
			i := random.IntN(len(commits))
			slot, dir := f.slot(kind, commits[i])
			if slot.Steps().Result(workspace.InstallStep).Stamp == "" {
				f.step(slot, workspace.InstallStep, "one", install)
			}
			if got := describeFolder(slot.Dir) + dir.Sh(gitState); got != clones[i] {
				t.Fatalf("with seed %d, after:\n%s\nthe workspace holds:\n%s\nand a clone:\n%s", seed, script, got, clones[i])
			}
			slot.MarkUsed()
			script = randomScript(random, leftovers)
			dir.Sh(script)
		}
		f.slot(kind, commits[0]) // This makes the folders removable again.
	}
}
