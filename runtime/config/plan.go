package config

import (
	"regexp"
	"strings"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// MaxPlan is the size of the largest plan file, in bytes.
const MaxPlan = 16 << 20

// maxSeparators limits the line breaks and commas in a plan. Counting them bounds the number of values before the plan
// is parsed. Each parsed value takes about 300 bytes of memory.
const maxSeparators = 200 * core.MaxTasks

// plan holds the keys of a plan file. Package [form] explains the tags.
type plan struct {
	Title         string    `key:"title"`
	Tasks         []task    `key:"tasks"`
	Risks         []string  `key:"risks"`
	Questions     []string  `key:"questions"`
	Install       string    `key:"install"`
	Setup         string    `key:"setup"`
	Checks        []check   `key:"checks"`
	Commands      []pattern `key:"commands"`
	RetiredChecks []check   `key:"retired_checks"`
}

type task struct {
	form.Pos
	ID           core.TaskID   `key:"id"`
	Title        string        `key:"title,desc"`
	Objective    string        `key:"objective,description"`
	Kind         core.TaskKind `key:"kind"`
	Constraints  []string      `key:"constraints"`
	Scope        []glob        `key:"scope"`
	Criteria     []string      `key:"acceptance_criteria,criteria"`
	Verification []check       `key:"verification_commands,checks"`
	DependsOn    []core.TaskID `key:"depends_on"`
	Agent        string        `key:"agent"`
	Group        string        `key:"parallel_group"`
}

// ParsePlan reads a plan, or a bare list of tasks, from JSON or YAML. The name is used in errors. The core checks
// later whether the plan's dependencies and agents are valid for a run.
func ParsePlan(name string, data []byte) (core.Plan, error) {
	if len(data) > MaxPlan {
		return core.Plan{}, core.Invalidf("%s is over the limit of 16 MiB for a plan", name)
	}
	content := text.Decode(data)
	if strings.Count(content, "\n")+strings.Count(content, ",") > maxSeparators {
		return core.Plan{}, core.Invalidf(
			"%s is over the limit of a million lines and commas for a plan: a run holds at most 5,000 tasks",
			name,
		)
	}
	root, err := form.Parse(name, content)
	if err != nil {
		return core.Plan{}, err
	}
	var p plan
	if root.Kind == form.List {
		err = form.Decode(root, &p.Tasks)
	} else {
		err = form.Decode(root, &p)
	}
	if err != nil {
		return core.Plan{}, err
	}
	if len(p.Tasks) == 0 {
		return core.Plan{}, root.Errorf("the plan has no tasks: list them under `tasks`, each with an id and a title")
	}
	specs, err := specsOf(p.Tasks)
	return core.Plan{
		Title:         p.Title,
		RetiredChecks: commands(p.RetiredChecks),
		Tasks:         specs,
		Risks:         p.Risks,
		Questions:     p.Questions,
		Install:       p.Install,
		Setup:         p.Setup,
		Checks:        commands(p.Checks),
		Commands:      toStrings(p.Commands),
	}, err
}

// specsOf converts the tasks for the core. Each must have a title and an id of its own.
func specsOf(tasks []task) ([]core.TaskSpec, error) {
	if len(tasks) > core.MaxTasks {
		return nil, tasks[core.MaxTasks].Errorf("a run holds at most 5,000 tasks: split the plan")
	}
	specs := make([]core.TaskSpec, len(tasks))
	lineOf := map[core.TaskID]int{}
	for i, t := range tasks {
		switch id := form.Quote(string(t.ID)); {
		case t.ID == "":
			return nil, t.Errorf("a task has no id: give it one")
		case lineOf[t.ID] > 0:
			return nil, t.Errorf("the id %s is also used on line %d: give each task its own", id, lineOf[t.ID])
		case strings.TrimSpace(t.Title) == "":
			return nil, t.Errorf("the task %s has no title: give it one", id)
		}
		lineOf[t.ID] = t.Line
		specs[i] = core.TaskSpec{
			ID:           t.ID,
			Title:        strings.TrimSpace(t.Title),
			Objective:    t.Objective,
			Kind:         t.Kind,
			Constraints:  strings.Join(t.Constraints, "\n"),
			Scope:        toStrings(t.Scope),
			Criteria:     t.Criteria,
			Verification: commands(t.Verification),
			DependsOn:    t.DependsOn,
			Agent:        core.CanonicalName(t.Agent),
			Group:        t.Group,
		}
	}
	return specs, nil
}

// amendment holds the keys of an `edit` answer. A nil field was not given.
type amendment struct {
	Checks   []check  `key:"checks,verification_commands"`
	Scope    []glob   `key:"scope"`
	Criteria []string `key:"criteria,acceptance_criteria"`
	Install  *string  `key:"install"`
	Setup    *string  `key:"setup"`
}

// startsMapping matches text that starts like a mapping, such as `checks: [a]`. It does not match a command such as
// `grep "a: b" c`, which YAML alone would also read as a mapping.
var startsMapping = regexp.MustCompile(
	`^(?:\s|#.*\n|---)*(?:\{\s*["']?[\w-]+["']?\s*:|["']?[\w-]+["']?:(?:\s|\[|$)|\{\s*\})`,
)

// ParseAmendment reads the text of an `edit` answer. The text is either a mapping of what to change, in YAML or JSON,
// or one command that becomes the only check.
func ParseAmendment(answer string) (core.Amendment, error) {
	if len(answer) > core.MaxText {
		return core.Amendment{}, core.Invalidf("the edit is over the limit of 1 MiB")
	}
	answer = text.Decode([]byte(answer))
	var a amendment
	if startsMapping.MatchString(answer) {
		if err := parse("the edit", answer, &a); err != nil {
			return core.Amendment{}, err
		}
	} else if command := strings.TrimSpace(answer); command != "" {
		a.Checks = []check{{command: command}}
	}
	change := core.Amendment{
		Checks:   optionalList(a.Checks, commands),
		Scope:    optionalList(a.Scope, toStrings),
		Criteria: optionalList(a.Criteria, toStrings),
		Install:  a.Install,
		Setup:    a.Setup,
	}
	if change == (core.Amendment{}) {
		return change, core.Invalidf(
			"the edit changes nothing: give a check command, or a mapping of checks, scope, criteria, install or setup",
		)
	}
	return change, nil
}

// optionalList returns nil for a list that is absent, and a pointer for one that is given. An empty list clears the
// setting. It is returned as a non-nil slice, because JSON would write a nil one as null, which means absent.
func optionalList[T any](list []T, convert func([]T) []string) *[]string {
	if list == nil {
		return nil
	}
	return new(append([]string{}, convert(list)...))
}
