package watch

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
)

// Source is what a pane shows. At most one of Agent, Check and Artifact is set.
type Source struct {
	// Stream identifies it: an agent's id, a check's id, or what [ArtifactStream] returns.
	Stream   string
	Task     core.TaskID
	Agent    *view.Agent
	Check    *view.Check
	Artifact *core.Artifact
	Running  bool // The agent or the check has not ended.
	// Outcome is set for a check that has ended.
	Outcome view.CheckOutcome
}

// Exists is false for a stream that the run does not have at this moment.
func (s Source) Exists() bool { return s.Agent != nil || s.Check != nil || s.Artifact != nil }

// ArtifactStream identifies an artifact as it is listed under a task.
func ArtifactStream(id core.ArtifactID, task core.TaskID) string {
	return string(id) + "/" + string(task)
}

// Source looks up the agent, the check or the artifact that a stream identifies.
func (r *Run) Source(stream string) Source {
	if agent := r.Agent(core.AgentID(stream)); agent != nil {
		return Source{Stream: stream, Task: agent.Task, Agent: agent, Running: !agent.Ended()}
	}
	for i, check := range r.Checks {
		if string(check.ID) == stream {
			return Source{Stream: stream, Task: check.Task, Check: &r.Checks[i], Running: true}
		}
	}
	// In a replay, the history also has the checks that start after the moment in view.
	if past := r.History.Check(core.JobID(stream)); past != nil && past.Started <= r.Seq {
		return Source{Stream: stream, Task: past.Task, Check: &past.Check, Outcome: past.Outcome}
	}
	id, task, _ := strings.Cut(stream, "/")
	return Source{Stream: stream, Task: core.TaskID(task), Artifact: r.Artifact(core.ArtifactID(id))}
}

// ArtifactsOf lists what a task has stored or handed in, and the logs of its checks. If the id is empty, it lists all
// of the run's artifacts.
func (r *Run) ArtifactsOf(id core.TaskID) []core.ArtifactID {
	var ids []core.ArtifactID
	if id == "" {
		for _, artifact := range r.Artifacts {
			ids = append(ids, artifact.ID)
		}
		return ids
	}
	task := r.Task(id)
	if task == nil {
		return nil
	}
	add := func(more ...core.ArtifactID) {
		for _, artifact := range more {
			if r.Artifact(artifact) != nil && !slices.Contains(ids, artifact) {
				ids = append(ids, artifact)
			}
		}
	}
	addLogs := func(checks []core.CheckResult) {
		for _, check := range checks {
			if check.Log != nil {
				add(check.Log.ID)
			}
		}
	}
	add(r.History.Artifacts(id)...)
	for _, attempt := range task.Attempts {
		if attempt.Report != nil {
			add(attempt.Report.Artifacts...)
		}
		addLogs(attempt.Checks)
		if attempt.Rejection != nil {
			addLogs(attempt.Rejection.Checks)
		}
	}
	return ids
}

// IsCheckLog reports whether an artifact is the log of a check. The history may still be loading, so the attempts are
// searched too.
func (r *Run) IsCheckLog(id core.ArtifactID) bool {
	hasLog := func(check core.CheckResult) bool { return check.Log != nil && check.Log.ID == id }
	for _, task := range r.Tasks {
		for _, attempt := range task.Attempts {
			if slices.ContainsFunc(attempt.Checks, hasLog) {
				return true
			}
		}
	}
	return r.History.IsCheckLog(id)
}
