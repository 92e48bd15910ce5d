package worker

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
)

// This file works out the environment variables of the processes that run in a workspace.

// environ returns the environment of every process in the workspace, before the sandbox takes the secrets out.
func (ws *activeWorkspace) environ() []string {
	e := ws.currentRequest()
	env := slices.DeleteFunc(slices.Clone(e.env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(gitLocationVariables, name) || slices.Contains(e.Environment.Withheld, name)
	})
	return append(env, ws.variables()...)
}

// gitLocationVariables are set by a git that started muster, from an alias or a hook. They would lead a process to the
// user's repository.
var gitLocationVariables = []string{
	"GIT_DIR",
	"GIT_WORK_TREE",
	"GIT_COMMON_DIR",
	"GIT_INDEX_FILE",
	"GIT_OBJECT_DIRECTORY",
	"GIT_PREFIX",
}

// expand fills in each ${NAME} in the values of some settings. It uses the user's whole environment, including the
// variables that are withheld from processes.
func (ws *activeWorkspace) expand(values map[string]string) map[string]string {
	env := slices.Concat(ws.currentRequest().env, ws.environ())
	lookUp := func(name string) string { return proc.Getenv(env, name) }
	expanded := map[string]string{}
	for key, value := range values {
		expanded[key] = core.Expand(value, lookUp)
	}
	return expanded
}
