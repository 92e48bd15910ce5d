package cluster

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/worker"
)

// workspaceOf returns the workspace that an effect works in. A check has no lasting workspace, so it gets an owner
// that is unique to it.
func workspaceOf(e core.Effect) core.WorkspaceSpec {
	switch {
	case e.Process != nil:
		return e.Process.Workspace
	case e.Job.Snapshot != nil:
		return e.Job.Snapshot.Workspace
	}
	commit := e.Job.Check.At.Commit
	return core.WorkspaceSpec{Owner: string(e.Trace) + " " + string(e.Job.ID), Head: commit, Files: commit}
}

// pinNameOf returns the name under which an effect's snapshot is pinned.
func pinNameOf(e core.Effect) string {
	if e.Prompt != nil {
		return worker.StreamOf(e) + "." + strconv.Itoa(e.Prompt.Turn)
	}
	return worker.StreamOf(e)
}

// commitsOf lists the commits that an effect reads.
func commitsOf(e core.Effect) []core.Commit {
	spec := workspaceOf(e)
	commits := []core.Commit{spec.Head, spec.Files}
	if e.Prompt != nil && e.Prompt.Brief.Diff != nil {
		commits = append(commits, e.Prompt.Brief.Diff.From, e.Prompt.Brief.Diff.To)
	}
	slices.Sort(commits)
	return slices.DeleteFunc(slices.Compact(commits), func(c core.Commit) bool { return c == "" })
}

func requirementsOf(e core.Effect) requirements {
	if e.Process == nil {
		return requirements{Protocol: protocol}
	}
	return requirements{
		Protocol: protocol,
		Provider: e.Process.Backend.Provider,
		// No environment is passed, so that the result is the program's plain name, and not a path on this machine.
		Program: programOf(nil, e.Process.Provider),
	}
}

// discardEffect returns an effect that tears down and frees the workspace of e.
func discardEffect(e core.Effect) core.Effect {
	job := &core.SnapshotJob{Workspace: workspaceOf(e), Release: true, Discard: true}
	return core.Effect{Trace: e.Trace, Environment: e.Environment, Job: &core.Job{ID: "discard", Snapshot: job}}
}

// withoutSecrets returns a copy of an effect without the settings that must stay on this machine. It also returns the
// names of the MCP server settings that it left out. recipient describes the worker that will get the effect.
func withoutSecrets(e core.Effect, recipient claim) (_ core.Effect, withheld []string) {
	e.Environment.Copy = nil
	e.Environment.Config = ""
	e.Environment.Cluster = core.Cluster{}
	if e.Process == nil {
		return e, nil
	}
	process := *e.Process // The caller's Process must not change.
	e.Process = &process
	process.Provider.Env = nil
	process.MCPServers = slices.Clone(process.MCPServers)
	if slices.Contains(recipient.Providers, process.Backend.Provider) {
		process.Provider = core.Provider{} // The worker uses its own definition.
	}
	for i, server := range process.MCPServers {
		onlyReferences := func(values map[string]string) map[string]string {
			references := map[string]string{}
			for _, name := range slices.Sorted(maps.Keys(values)) {
				if isReference(values[name]) {
					references[name] = values[name]
				} else {
					withheld = append(withheld, name+" of "+server.Name)
				}
			}
			return references
		}
		process.MCPServers[i].Env = onlyReferences(server.Env)
		process.MCPServers[i].Headers = onlyReferences(server.Headers)
	}
	return e, withheld
}

// isReference reports whether a value only names a variable, which the worker fills in from its own environment. An
// authentication scheme may come first, as in "Bearer ${TOKEN}".
func isReference(value string) bool {
	// Every ${NAME} becomes the same placeholder, so that one suffix matches them all.
	const placeholder = "${_}"
	normalized := core.Expand(value, func(string) string { return placeholder })
	scheme, endsInVariable := strings.CutSuffix(normalized, placeholder)
	return endsInVariable && slices.Contains([]string{"", "bearer ", "basic ", "token "}, strings.ToLower(scheme))
}
