package worker

import (
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/proc"
)

// environ is the environment of every child that runs here.
func (b *bench) environ() []string {
	e := b.site()
	// A git that started muster, from an alias or a hook, must not lead children to the user's repository.
	env := slices.DeleteFunc(slices.Clone(e.env), locatesRepository)
	return append(env, "MUSTER_TRACE_ID="+string(e.Trace), "MUSTER_SLOT="+strconv.Itoa(b.slot.Number), "TMPDIR="+b.slot.Tmp, "PWD="+b.slot.Dir)
}

func locatesRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}, name)
}

// confinement keeps a child that runs here from writing anything of the user's or of muster's.
func (b *bench) confinement() *proc.Confinement {
	e := b.site()
	if e.Site.Unconfined {
		return nil
	}
	c := proc.Standard(e.env)
	c.Protected = append(slices.Concat(c.Protected, b.w.Protected), b.w.Repo.CommonDir())
	if root := b.w.Repo.Root(); root != "" {
		c.Protected = append(c.Protected, root)
	}
	// Under Landlock this would also close the file's folder, which could be any, to new entries.
	if mechanism, _ := proc.Mechanism(); e.Site.Config != "" && mechanism == proc.Namespace {
		c.Protected = append(c.Protected, e.Site.Config)
	}
	c.Writable = append(c.Writable, b.slot.Dir, b.slot.Tmp)
	return c
}

// shell describes a command that runs here.
func (b *bench) shell(command string) proc.Spec {
	return proc.Spec{Argv: []string{"sh", "-c", "--", command}, Dir: b.slot.Dir, Env: b.environ(), Confinement: b.confinement()}
}
