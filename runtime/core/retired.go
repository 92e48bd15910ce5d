package core

import "slices"

// The checks of a merged task must still pass at the end of the run. A later plan can retire those that it makes
// obsolete, and this file has the code for that.

// mergedTaskChecks returns the checks of merged tasks that must still pass at the end of the run.
func mergedTaskChecks(r *Run) []string { return except(r.FinalChecks(), r.Checks) }

// retireChecks stops requiring these commands as checks of the tasks that have been merged so far.
func retireChecks(r *Run, commands []string) {
	isRetired := func(command string) bool { return slices.Contains(commands, command) }
	for _, t := range r.Tasks {
		if t.Stage == TaskDone && len(commands) > 0 {
			t.Retired = union(t.Retired, filter(t.ownChecks(), isRetired))
		}
	}
}

// retiredChecks validates the checks that a plan retires.
// It refuses a plan that retires anything but a check of a merged task.
func (v validator) retiredChecks(commands []string) error {
	for _, command := range commands {
		isRetirable := slices.ContainsFunc(v.graph.Tasks, func(t *Task) bool {
			return t.Stage == TaskDone && slices.Contains(union(t.ownChecks(), t.Retired), command)
		})
		if !isRetirable {
			return Invalidf("retired_checks: %q is not a check of a merged task. Give the command exactly as it was "+
				"written; the repository's own checks cannot be retired", command)
		}
	}
	return nil
}
