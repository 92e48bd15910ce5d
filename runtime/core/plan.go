package core

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/muster/muster/runtime/policy"
)

// Plan is what a planner submits. The jsonschema tags are read by models.
type Plan struct {
	Tasks     []TaskSpec `json:"tasks"`
	Risks     []string   `json:"risks,omitempty" jsonschema:"What could go wrong, for the person who approves."`
	Questions []string   `json:"questions,omitempty" jsonschema:"Only what changes the plan and cannot be read from the repository. You get the answers and submit again."`
	Setup     string     `json:"setup,omitempty" jsonschema:"One command that installs dependencies in a fresh checkout. Ignored if one is configured."`
	Checks    []string   `json:"checks,omitempty" jsonschema:"The repository's own test and lint commands, run for every task. They must pass today. Ignored if some are configured."`
	Commands  []string   `json:"commands,omitempty" jsonschema:"Patterns, such as 'npm install *', for commands that executors may run without asking."`
}

// TaskSpec is a task as a plan gives it.
type TaskSpec struct {
	ID           TaskID   `json:"id" jsonschema:"Short and unique, without spaces."`
	Title        string   `json:"title" jsonschema:"One imperative line; it becomes the commit subject."`
	Objective    string   `json:"objective" jsonschema:"What to build and why, for someone who has read nothing else."`
	Constraints  string   `json:"constraints,omitempty" jsonschema:"What must stay as it is."`
	Scope        []string `json:"scope,omitempty" jsonschema:"Files, folders and globs that it may change, tests included. Empty means anywhere."`
	Criteria     []string `json:"acceptance_criteria" jsonschema:"Statements that a reviewer can judge true or false."`
	Verification []string `json:"verification_commands,omitempty" jsonschema:"Shell commands, run at the repository's root, that fail before the task and pass after it."`
	DependsOn    []TaskID `json:"depends_on,omitempty" jsonschema:"Tasks whose merged work it needs."`
	Agent        string   `json:"agent,omitempty" jsonschema:"The executor; leave out for the default."`
	Group        string   `json:"parallel_group,omitempty" jsonschema:"A label for related tasks. It does not order them."`
}

// checkPlan says what is wrong with adding a plan to this run.
func (r *Run) checkPlan(p Plan) error {
	if len(p.Tasks) == 0 && len(r.Tasks) == 0 && len(p.Questions) == 0 {
		return Invalidf("the plan has no tasks")
	}
	if p.Setup != "" && r.Setup != "" && p.Setup != r.Setup {
		return Invalidf(
			"the plan's setup is %q, and the run already has %q: leave it out of the plan, or change workspace.setup",
			p.Setup,
			r.Setup,
		)
	}
	commands := slices.Clone(p.Checks)
	if p.Setup != "" {
		commands = append(commands, p.Setup)
	}
	if err := r.checkCommands(commands); err != nil {
		return err
	}
	for _, pattern := range p.Commands {
		if err := policy.ValidPattern(pattern); err != nil {
			return Invalidf("commands: %v", err)
		}
	}
	return r.checkTasks(p.Tasks)
}

// checkTasks says what is wrong with adding these tasks, which may replace any
// that is neither in progress nor merged.
func (r *Run) checkTasks(specs []TaskSpec) error {
	deps, total := map[TaskID][]TaskID{}, len(r.Tasks)
	for _, spec := range specs {
		old := r.Task(spec.ID)
		total += count(old == nil)
		if total > MaxTasks {
			return Invalidf("a run holds at most 5,000 tasks")
		}
		if _, twice := deps[spec.ID]; twice {
			return Invalidf("the id %q is used twice", spec.ID)
		}
		if old != nil && (old.Stage == TaskDone || old.Stage.active()) {
			return Invalidf(
				"the id %q belongs to a task that is %s: leave that task out, and give new work a new id",
				spec.ID,
				old.Stage,
			)
		}
		if err := r.checkSpec(spec); err != nil {
			return Invalidf("task %q: %v", spec.ID, err)
		}
		deps[spec.ID] = spec.DependsOn
	}
	for _, spec := range specs {
		for _, id := range spec.DependsOn {
			_, planned := deps[id]
			switch old := r.Task(id); {
			case planned:
			case old == nil:
				return Invalidf("task %q depends on %q, which is not a task", spec.ID, id)
			case old.Stage.abandoned():
				return Invalidf(
					"task %q depends on %q, which is %s: drop the dependency or plan that task again",
					spec.ID,
					id,
					old.Stage,
				)
			}
		}
	}
	return r.checkCycles(specs, deps)
}

func (r *Run) checkSpec(spec TaskSpec) error {
	blank := func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsPrint(c) }
	switch {
	case spec.ID == "" || spec.ID == "-" || len(spec.ID) > 200 || strings.ContainsFunc(string(spec.ID), blank):
		return Invalidf("an id is 1 to 200 bytes with no spaces, and not just a dash")
	case strings.TrimSpace(spec.Title) == "":
		return Invalidf("the title is empty")
	case spec.Agent != "" && !r.Settings.Profiles[spec.Agent].Role.Writes():
		return Invalidf(
			"%q is not an executor; choose from %s",
			spec.Agent,
			strings.Join(r.Settings.Workflow.Steps[0].Agents, ", "),
		)
	}
	for _, entry := range spec.Scope {
		if err := policy.ValidScope(entry); err != nil {
			return fmt.Errorf("scope: %w", err)
		}
	}
	return r.checkCommands(spec.Verification)
}

// checkPools refuses an agent's choice of an executor that has no step in the workflow, since only
// those had their providers and prices checked at the start. A person may name any executor.
func (d *decision) checkPools(specs ...TaskSpec) error {
	pooled := d.Settings.Workflow.Agents()
	for _, spec := range specs {
		old := d.Task(spec.ID)
		if d.caller != nil && spec.Agent != "" && !slices.Contains(pooled, spec.Agent) &&
			(old == nil || old.Agent != spec.Agent) {
			return Invalidf(
				"task %q: %q has no step in the workflow; choose from %s",
				spec.ID,
				spec.Agent,
				join(d.Settings.Workflow.Steps[0].Agents),
			)
		}
	}
	return nil
}

func (r *Run) checkCycles(specs []TaskSpec, planned map[TaskID][]TaskID) error {
	finished := map[TaskID]bool{} // false while on the path
	// Only a task that is replaced can have others depend on it already.
	replaces := slices.ContainsFunc(specs, func(spec TaskSpec) bool { return r.Task(spec.ID) != nil })
	var path []string
	var visit func(id TaskID) error
	visit = func(id TaskID) error {
		if done, seen := finished[id]; done {
			return nil
		} else if seen {
			loop := path[slices.Index(path, string(id)):]
			return Invalidf("the dependencies form a cycle: %s → %s", strings.Join(loop, " → "), id)
		}
		deps, ok := planned[id]
		if !ok && replaces {
			deps = r.Task(id).DependsOn
		}
		finished[id], path = false, append(path, string(id))
		for _, dep := range deps {
			if err := visit(dep); err != nil {
				return err
			}
		}
		finished[id], path = true, path[:len(path)-1]
		return nil
	}
	for _, spec := range specs {
		if err := visit(spec.ID); err != nil {
			return err
		}
	}
	return nil
}

// Describe is the plan as the person who approves it reads it, with every command in it.
func (p Plan) Describe() string {
	var b strings.Builder
	for _, t := range p.Tasks {
		fmt.Fprintf(&b, "%s: %s\n", t.ID, t.Title)
		field(&b, "  ", t.Objective, t.Constraints)
		field(&b, "  after: ", join(t.DependsOn))
		field(&b, "  agent: ", t.Agent)
		field(&b, "  scope: ", join(t.Scope))
		field(&b, "  done when: ", t.Criteria...)
		field(&b, "  check: ", t.Verification...)
		b.WriteString("\n")
	}
	field(&b, "Setup: ", p.Setup)
	field(&b, "Check for every task: ", p.Checks...)
	field(&b, "May run unasked: ", p.Commands...)
	field(&b, "Risk: ", p.Risks...)
	return strings.TrimRight(b.String(), "\n")
}
