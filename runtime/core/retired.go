package core

import "slices"

// bindingChecks returns the checks of merged tasks that must still pass at the end of the run.
func bindingChecks(r *Run) []string { return except(r.FinalChecks(), r.Checks) }

// retireChecks drops commands from the checks of the tasks that are merged by now.
func retireChecks(r *Run, commands []string) {
	for _, t := range r.Tasks {
		if t.Stage == TaskDone && len(commands) > 0 {
			t.Retired = union(t.Retired, filter(t.ownChecks(), func(c string) bool { return slices.Contains(commands, c) }))
		}
	}
}

// retiredChecks refuses a plan that retires anything but a check of a merged task.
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
