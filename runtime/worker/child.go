package worker

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
)

// environ is the environment of every child that runs here.
func (b *activeWorkspace) environ() []string {
	e := b.currentRequest()
	env := slices.DeleteFunc(slices.Clone(e.env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locatingRepository, name) || slices.Contains(e.Environment.Withheld, name)
	})
	return append(env, b.variables()...)
}

// locatingRepository are set by a git that started muster, from an alias or a hook. They would lead children to the user's repository.
var locatingRepository = []string{
	"GIT_DIR",
	"GIT_WORK_TREE",
	"GIT_COMMON_DIR",
	"GIT_INDEX_FILE",
	"GIT_OBJECT_DIRECTORY",
	"GIT_PREFIX",
}

// expand fills in each ${NAME} in settings' values, from a child's environment or what is withheld from it.
func (b *activeWorkspace) expand(values map[string]string) map[string]string {
	env, expanded := slices.Concat(b.currentRequest().env, b.environ()), map[string]string{}
	for key, value := range values {
		expanded[key] = core.Expand(value, func(name string) string { return proc.Getenv(env, name) })
	}
	return expanded
}

// confinement keeps a child that runs here from writing anything of the user's or of muster's.
func (b *activeWorkspace) confinement() *proc.Confinement {
	e := b.currentRequest()
	if e.Environment.Unconfined {
		return nil
	}
	c := proc.Standard(e.env)
	c.Protected = append(slices.Concat(c.Protected, b.w.Protected), b.w.Repo.CommonDir())
	if root := b.w.Repo.Root(); root != "" {
		c.Protected = append(c.Protected, root)
	}
	// Under Landlock this would also close the file's folder, which could be any, to new entries.
	if mechanism, _ := proc.Mechanism(); e.Environment.Config != "" && mechanism == proc.Namespace {
		c.Protected = append(c.Protected, e.Environment.Config)
	}
	c.Writable = append(c.Writable, b.slot.Dir, b.slot.Tmp)
	return c
}

// shell describes a command that runs here.
func (b *activeWorkspace) shell(command string) proc.Spec {
	return proc.Spec{
		Argv:        []string{"sh", "-c", "--", command},
		Dir:         b.slot.Dir,
		Env:         b.environ(),
		Confinement: b.confinement(),
	}
}
