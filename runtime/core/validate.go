package core

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/muster/muster/runtime/policy"
)

// validator says what is wrong with a plan, a task or a command that is to be added to a run. Each method returns nil
// if nothing is.
type validator struct {
	settings *Settings
	graph    *TaskGraph
	// install and setup are the run's commands of those names.
	install, setup string
}

func (r *Run) validator() validator {
	return validator{settings: &r.Settings, graph: &r.TaskGraph, install: r.Install, setup: r.Setup}
}

func (v validator) plan(p Plan) error {
	if len(p.Tasks) == 0 && len(v.graph.Tasks) == 0 && len(p.Questions) == 0 {
		return Invalidf("the plan has no tasks")
	}
	if len(p.Questions) > maxItemsPerAgent {
		return Invalidf("a plan asks at most %d questions", maxItemsPerAgent)
	}
	commands := slices.Clone(p.Checks)
	setupSteps := []struct{ name, planned, current string }{
		{name: "install", planned: p.Install, current: v.install},
		{name: "setup", planned: p.Setup, current: v.setup},
	}
	for _, step := range setupSteps {
		if step.planned == "" {
			continue
		}
		if step.current != "" && step.planned != step.current {
			return Invalidf("the plan's %[1]s is %[2]q, and the run already has %[3]q: "+
				"leave it out of the plan, or change workspace.%[1]s", step.name, step.planned, step.current)
		}
		commands = append(commands, step.planned)
	}
	if err := v.commands(commands); err != nil {
		return err
	}
	for _, pattern := range p.Commands {
		if err := policy.ValidPattern(pattern); err != nil {
			return Invalidf("commands: %v", err)
		}
	}
	if err := v.retiredChecks(p.RetiredChecks); err != nil {
		return err
	}
	return v.tasks(p.Tasks)
}

// tasks checks tasks that are added together. Each may replace a task that is neither in progress nor merged.
func (v validator) tasks(specs []TaskSpec) error {
	dependencies, total := map[TaskID][]TaskID{}, len(v.graph.Tasks)
	for _, spec := range specs {
		old := v.graph.Task(spec.ID)
		total += oneIf(old == nil)
		if total > MaxTasks {
			return Invalidf("a run holds at most 5,000 tasks")
		}
		if _, twice := dependencies[spec.ID]; twice {
			return Invalidf("the id %q is used twice", spec.ID)
		}
		if old != nil && (old.Stage == TaskDone || old.Stage.active()) {
			return Invalidf("the id %q belongs to a task that is %s: leave that task out, and give new work a new id",
				spec.ID, old.Stage)
		}
		if err := v.task(spec); err != nil {
			return Invalidf("task %q: %v", spec.ID, err)
		}
		dependencies[spec.ID] = spec.DependsOn
	}
	for _, spec := range specs {
		for _, id := range spec.DependsOn {
			_, added := dependencies[id]
			old := v.graph.Task(id)
			switch {
			case added:
				// The dependency is one of the tasks that are being added.
			case old == nil:
				return Invalidf("task %q depends on %q, which is not a task", spec.ID, id)
			case old.Stage.abandoned():
				return Invalidf("task %q depends on %q, which is %s: drop the dependency or plan that task again",
					spec.ID, id, old.Stage)
			}
		}
	}
	return v.noCycles(specs, dependencies)
}

// task checks one task, apart from its dependencies.
func (v validator) task(spec TaskSpec) error {
	switch {
	case !isValidTaskID(spec.ID):
		return Invalidf("an id is 1 to 200 bytes with no spaces, and not just a dash")
	case strings.TrimSpace(spec.Title) == "":
		return Invalidf("the title is empty")
	case spec.Agent != "" && !v.settings.Profiles[spec.Agent].Role.Writes():
		return Invalidf(
			"%q is not an executor; choose from %s",
			spec.Agent,
			commaList(v.settings.Workflow.Steps[firstStep].Agents),
		)
	}
	if err := spec.Kind.validate(); err != nil {
		return err
	}
	for _, entry := range spec.Scope {
		if err := policy.ValidScope(entry); err != nil {
			return fmt.Errorf("scope: %w", err)
		}
	}
	return v.commands(spec.Verification)
}

func isValidTaskID(id TaskID) bool {
	const maxBytes = 200
	// A prompt uses "-" as the task's id of an agent that has no task.
	if id == "" || id == "-" || len(id) > maxBytes {
		return false
	}
	isInvisible := func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsPrint(c) }
	return !strings.ContainsFunc(string(id), isInvisible)
}

// commands refuses a check that is blank, or that a deny rule forbids.
func (v validator) commands(commands []string) error {
	if slices.ContainsFunc(commands, func(c string) bool { return strings.TrimSpace(c) == "" }) {
		return Invalidf("a check is empty: give a command or leave it out")
	}
	for _, command := range commands {
		if pattern, denied := policy.Denied(v.settings.Permissions.Deny, command); denied {
			return Invalidf("the command %q is forbidden by the rule %q in permissions.deny: use another", command, pattern)
		}
	}
	return nil
}

// noCycles refuses tasks whose dependencies would form a cycle. It searches depth first from each new task. The map
// added has the dependencies of the new tasks.
func (v validator) noCycles(specs []TaskSpec, added map[TaskID][]TaskID) error {
	// An existing task can depend on a new one only if the new one replaces a task. If none does, no cycle can lead
	// through an existing task, so the search stops at those.
	replaces := slices.ContainsFunc(specs, func(spec TaskSpec) bool { return v.graph.Task(spec.ID) != nil })
	finished := map[TaskID]bool{} // A task's entry is false while the task is on the path.
	var path []string
	var visit func(id TaskID) error
	visit = func(id TaskID) error {
		done, seen := finished[id]
		if done {
			return nil
		}
		if seen {
			cycle := path[slices.Index(path, string(id)):]
			return Invalidf("the dependencies form a cycle: %s → %s", strings.Join(cycle, " → "), id)
		}
		dependencies, isNew := added[id]
		if !isNew && replaces {
			dependencies = v.graph.Task(id).DependsOn
		}
		finished[id], path = false, append(path, string(id))
		for _, dependency := range dependencies {
			err := visit(dependency)
			if err != nil {
				return err
			}
		}
		finished[id], path = true, path[:len(path)-1]
		return nil
	}
	for _, spec := range specs {
		err := visit(spec.ID)
		if err != nil {
			return err
		}
	}
	return nil
}
