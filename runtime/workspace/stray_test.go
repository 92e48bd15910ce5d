package workspace_test

import (
	"os"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/workspace"
)

// strayFiles returns the rule and the path of each stray file that an agent leaves by running script.
func (f *fixture) strayFiles(script string) (found []string) {
	ctx := f.t.Context()
	head := f.Head()
	slot, dir := f.slot(workspace.ForAgent, head)
	dir.Sh(script)
	work := core.Span{From: head, To: must(slot.Snapshot(ctx, head, "Work")).Commit}
	changes := must(f.repo.Changes(ctx, work.From, work.To))
	for _, finding := range must(slot.StrayFiles(ctx, work, changes)) {
		found = append(found, string(finding.Rule)+" "+finding.Path)
	}
	return found
}

func TestOnlyANewLargeFileIsStray(t *testing.T) {
	f := newFixture(t, "touch old")
	check(os.Truncate(f.Path+"/old", policy.MaxNewFile+1))
	f.Commit(":")
	equal(t, f.strayFiles("mv old moved; cat moved README.md > new; touch small"), []string{"large new"})
}

func TestALinkOutOfTheRepositoryIsStray(t *testing.T) {
	f := newFixture(t, "ln -s /etc old; git add .; git commit -qm Link")
	found := f.strayFiles(`mkdir in; ln -s ../README.md in/fine; ln -s ../../up in/up; ln -s "$PWD/README.md" absolute`)
	equal(t, found, []string{"link_out absolute", "link_out in/up"})
}

func TestAFileOfTheUsersThatIsNoLongerIgnoredIsStray(t *testing.T) {
	f := newFixture(t, `printf '.env\r\nbuild/\n*.log\nunused\n' > .gitignore; git add .; git commit -qm Ignore
		mkdir build logs; touch .env build/a logs/a.log logs/b.log mine; echo mine >> .gitignore`)
	// Only the first file of each lost rule is reported, so logs/b.log never is. The rule for the file "mine" is not
	// committed, so the agent cannot have removed it.
	for script, want := range map[string][]string{
		"echo '*.tmp' > .gitignore":                           {"unignored .env", "unignored build", "unignored logs/a.log"},
		"echo '!.env' >> .gitignore":                          {"unignored .env"},
		"mkdir logs; echo '!a.log' > logs/.gitignore":         {"unignored logs/a.log"},
		"echo '*.tmp' >> .gitignore":                          nil,
		"rm .gitignore":                                       {"unignored .env", "unignored build", "unignored logs/a.log"},
		"printf '.env*\n/build\nlogs\n' > .gitignore":         nil,
		"printf '.env\nbuild/\n' > .gitignore; ln -s in logs": nil,
	} {
		equal(t, f.strayFiles(script), want)
	}
}
