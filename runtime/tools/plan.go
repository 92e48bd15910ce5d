package tools

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// This file has the handlers of the tools that submit a plan, manage tasks and subscribe to events.

func submitPlan(c *call, plan core.Plan) (string, error) {
	submission := core.SubmitPlan{Plan: plan}
	switch {
	case len(plan.Questions) > 0:
		advice := "End your turn; the answers will be your next prompt. Then submit the whole plan."
		return c.doAndReply(submission, c.withAdvice("The questions go to the person.", advice))
	case plan.Tasks == nil:
		// The schema cannot require tasks, because a plan may have only questions. The core counts this refusal too.
		submission.Malformed = "tasks is missing: give the tasks, or questions"
	}
	next := "End your turn now; you will be prompted if it needs changes."
	if c.Delegates {
		next = "End your turn now. Once it is approved its tasks start, with no need to delegate them, and you are " +
			"woken when all have ended."
	}
	return c.doAndReply(submission, c.withAdvice("The plan is valid.", next))
}

// refusePlan passes a plan that broke the schema to the core, because the core counts refused plans.
func refusePlan(c *call, problem error) error {
	_, err := c.do(core.SubmitPlan{Malformed: problem.Error()})
	return cmp.Or(err, problem)
}

func createTask(c *call, task core.CreateTask) (string, error) {
	next := "It starts once its dependencies are merged."
	if c.Delegates {
		next = "It waits for delegate_task_to_agent."
	}
	return c.doAndReply(task, fmt.Sprintf("Task %s is created. %s", task.ID, next))
}

func updateTask(c *call, update core.UpdateTask) (string, error) {
	return c.doAndReply(update, fmt.Sprintf("Task %s is updated.", update.ID))
}

func cancelTask(c *call, cancel core.CancelTask) (string, error) {
	return c.doAndReply(cancel, fmt.Sprintf("Task %s is given up, with any that depend on it.", cancel.ID))
}

func delegate(c *call, d core.Delegate) (string, error) {
	result := fmt.Sprintf("Task %s is delegated.", d.Task)
	advice := "Delegate any others, then end your turn; the outcome will be your next prompt."
	return c.doAndReply(d, c.withAdvice(result, advice))
}

func subscribe(c *call, s core.Subscribe) (string, error) {
	reply, err := c.do(s)
	if err != nil {
		return "", err
	}
	return idResult(reply.ID)
}

func unsubscribe(c *call, u core.Unsubscribe) (string, error) {
	return c.doAndReply(u, "The subscription has ended.")
}

type tasksRequest struct {
	ID core.TaskID `json:"id,omitempty" jsonschema:"Only this task, in full."`
	pageRequest
}

func listTasks(c *call, request tasksRequest) (string, error) {
	if request.ID == "" {
		return c.pageOfLines("tasks", request.Offset, func(r *core.Run) (lines []string) {
			for _, t := range r.Tasks {
				lines = append(lines, taskLine(t))
			}
			if len(lines) == 0 {
				return []string{"The run has no tasks yet."}
			}
			return lines
		})
	}
	var task string
	err := c.view(func(r *core.Run) error {
		t, err := r.NamedTask(request.ID)
		if err != nil {
			return err
		}
		task, err = asJSON(r.Handover(t))
		return err
	})
	if err != nil {
		return "", err
	}
	return pageOf(strings.NewReader(task), request.Offset)
}

// maxTitle limits the length of a task's title in the list of tasks.
const maxTitle = 200

// taskLine returns a task's line in the result of list_tasks.
func taskLine(t *core.Task) string {
	status := string(t.Status())
	if t.Held && t.Stage == core.TaskPending {
		status += ", not delegated"
	}
	if n := len(t.Attempts); n > 1 {
		status += fmt.Sprintf(", attempt %d", n)
	}
	if len(t.DependsOn) > 0 {
		status += fmt.Sprintf(", after %s", t.DependsOn)
	}
	return fmt.Sprintf("%s (%s): %s", t.ID, status, text.Line(t.Title, maxTitle))
}
