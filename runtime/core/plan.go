package core

import (
	"fmt"
	"strings"
)

// Plan is what a planner submits. Models read the jsonschema tags.
type Plan struct {
	Title         string     `json:"title,omitempty" jsonschema:"With several tasks, a title for their pull request."`
	Tasks         []TaskSpec `json:"tasks"`
	Risks         []string   `json:"risks,omitempty" jsonschema:"What could go wrong, for the person who approves."`
	Questions     []string   `json:"questions,omitempty" jsonschema:"Only what changes the plan and cannot be read from the repository. You get the answers and submit again."`
	Install       string     `json:"install,omitempty" jsonschema:"One command that installs dependencies inside a fresh checkout. It runs once, and all checkouts share the result. Ignored if one is configured."`
	Setup         string     `json:"setup,omitempty" jsonschema:"One command for what each checkout needs for itself, such as a database schema. Ignored if one is configured."`
	Checks        []string   `json:"checks,omitempty" jsonschema:"The repository's own test and lint commands, run for every task. They must pass today. Ignored if some are configured."`
	Commands      []string   `json:"commands,omitempty" jsonschema:"Patterns, such as 'npm install *', for commands that executors may run without asking. Leave it out unless your prompt asks for it."`
	RetiredChecks []string   `json:"retired_checks,omitempty" jsonschema:"Checks of merged tasks that this plan makes obsolete, exactly as written."`
}

// TaskSpec is a task as a plan gives it.
type TaskSpec struct {
	ID           TaskID   `json:"id" jsonschema:"Short and unique, without spaces."`
	Title        string   `json:"title" jsonschema:"One imperative line; it becomes the commit subject."`
	Objective    string   `json:"objective" jsonschema:"What to build and why, for someone who has read nothing else."`
	Kind         TaskKind `json:"kind,omitempty" jsonschema:"behaviour, the default, needs a test that fails without the change."`
	Constraints  string   `json:"constraints,omitempty" jsonschema:"What must stay as it is."`
	Scope        []string `json:"scope,omitempty" jsonschema:"Files, folders and globs that it may change, tests included. Empty means anywhere."`
	Criteria     []string `json:"acceptance_criteria" jsonschema:"Statements that a reviewer can judge true or false."`
	Verification []string `json:"verification_commands,omitempty" jsonschema:"Shell commands, run at the repository's root, that run the task's new tests."`
	DependsOn    []TaskID `json:"depends_on,omitempty" jsonschema:"Tasks whose merged work it needs."`
	Agent        string   `json:"agent,omitempty" jsonschema:"The executor; leave out for the default."`
	Group        string   `json:"parallel_group,omitempty" jsonschema:"A label for related tasks. It does not order them."`
}

// text returns the task's title, objective, constraints and criteria.
func (t TaskSpec) text() string {
	parts := append([]string{t.Title, t.Objective, t.Constraints}, t.Criteria...)
	return strings.Join(parts, "\n")
}

// changesChecks reports whether the plan adds to the repository's checks or gives an install or setup command.
func (p Plan) changesChecks() bool { return len(p.Checks) > 0 || p.Install != "" || p.Setup != "" }

// Describe returns the plan as text, for the person who approves it. It shows every command that the plan contains.
func (p Plan) Describe() string {
	var b strings.Builder
	for _, t := range p.Tasks {
		fmt.Fprintf(&b, "%s: %s\n", t.ID, t.Title)
		writeField(&b, "  ", t.Objective, t.Constraints)
		writeField(&b, "  kind: ", t.Kind.Describe())
		writeField(&b, "  after: ", commaList(t.DependsOn))
		writeField(&b, "  agent: ", t.Agent)
		writeField(&b, "  scope: ", commaList(t.Scope))
		writeField(&b, "  done when: ", t.Criteria...)
		writeField(&b, "  check: ", t.Verification...)
		b.WriteString("\n")
	}
	writeField(&b, "Install: ", p.Install)
	writeField(&b, "Setup: ", p.Setup)
	writeField(&b, "Check for every task: ", p.Checks...)
	writeField(&b, "May run unasked: ", p.Commands...)
	writeField(&b, "Retired check, which no longer has to pass: ", p.RetiredChecks...)
	writeField(&b, "Risk: ", p.Risks...)
	return strings.TrimRight(b.String(), "\n")
}
