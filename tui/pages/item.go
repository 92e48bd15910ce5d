package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
)

// Item writes all that a decision on an item needs. It returns how many of the page's first rows
// the person must have seen before they may allow a request. That is 0 for a proposed plan, a question,
// and a halt that shows failed attempts.
func (w Writer) Item(item *view.Item) (mustRead int) {
	task := w.Run.Task(item.Task)
	w.discussion(item)
	switch {
	case item.Kind == core.PlanItem && w.Run.Proposal != nil:
		w.Text("", draw.Bold, item.Title)
		w.plan(w.Run.Proposal)
	case item.Kind == core.PermissionItem && item.Request != nil:
		mustRead = w.permission(item)
	case item.Kind == core.PermissionItem && len(item.Paths) > 0:
		mustRead = w.scopeRequest(item)
	case item.Kind == core.QuestionItem:
		w.question(item)
	case !item.Refused.IsZero(): // The sandbox has refused something that a command needed.
		mustRead = w.sandboxOffer(item)
	case item.FailedAttempts > 0 && task != nil:
		w.Text("", draw.Bold, item.Title)
		w.attempts(task, item.FailedAttempts)
	default:
		w.titleAndDetail(item)
		mustRead = len(w.Rows)
	}
	// A conversation's task has a fixed title and objective, which would tell the person nothing.
	if task != nil && !w.Run.Talking() {
		w.Section("Task " + string(task.ID) + ": " + task.Title)
		w.Prose("", task.Objective)
		w.Fact("scope", draw.List(task.Scope))
		if item.Kind == core.HaltItem {
			w.criteria(task)
		}
	}
	return mustRead
}

// sandboxOffer writes an item that offers to open the sandbox. Its detail starts with a paragraph on what would be
// opened. The person need not read the failed command's output, which follows that.
func (w Writer) sandboxOffer(item *view.Item) (mustRead int) {
	offer, output, _ := strings.Cut(item.Detail, "\n\n")
	w.Text("", draw.Bold, item.Title)
	w.Gap()
	w.Text("", draw.Plain, offer)
	mustRead = len(w.Rows)
	w.Gap()
	w.Text("", draw.Plain, output)
	return mustRead
}

// discussion writes the questions and answers about an item. They come first on the page, with the newest on top,
// because the person is waiting for that answer.
func (w Writer) discussion(item *view.Item) {
	for _, exchange := range slices.Backward(item.Discussion) {
		w.Text(draw.Heading.Paint("› "), draw.Bold, exchange.Question)
		if exchange.Answer == "" {
			w.Add("  ", draw.Faint.Paint("The "+w.agentLabel(exchange.Agent)+" is answering…"))
		}
		w.Prose("  ", exchange.Answer)
		w.Gap()
	}
}

func (w Writer) question(item *view.Item) {
	w.Prose("", item.Detail)
	w.Gap()
	for i, answer := range item.Suggested {
		w.Text(draw.Attention.Paint(fmt.Sprintf("%2s  ", w.Keys.Nth(keys.Choose, i))), draw.Plain, string(answer))
	}
}

// titleAndDetail writes an item's title and detail, and any agents that wait for it. It is used for every kind of item
// that has no layout of its own.
func (w Writer) titleAndDetail(item *view.Item) {
	w.Text("", draw.Bold, item.Title)
	w.Gap()
	titleHasDetail := strings.HasSuffix(item.Title, strings.TrimSpace(item.Detail))
	if !titleHasDetail {
		w.Text("", draw.Plain, item.Detail)
	}
	var names, workers []string
	for _, id := range item.WaitingAgents {
		names = append(names, w.Run.History.FullName(id))
		if agent := w.Run.Agent(id); agent != nil && agent.Worker != "" && !slices.Contains(workers, agent.Worker) {
			workers = append(workers, agent.Worker)
		}
	}
	w.Gap()
	w.Fact("waiting", draw.List(names))
	if len(workers) > 0 {
		w.Fact("on", draw.List(workers)+draw.Faint.Paint(": a worker has its own log-in, to be run on that machine"))
	}
	if item.Kind == core.BudgetItem {
		w.agents()
	}
}

// plan writes a proposed plan. The commands come first, because the tasks could push them out of sight.
func (w Writer) plan(proposal *view.Proposal) {
	plan := proposal.Plan
	if len(plan.Risks) > 0 {
		w.Section("Risks")
		w.Text(draw.Yellow.Paint("▲ "), draw.Plain, plan.Risks...)
	}
	if proposal.Install != "" || proposal.Setup != "" || len(proposal.Checks) > 0 || len(plan.Commands) > 0 {
		w.Section("Commands")
		w.Commands(draw.Faint.Paint("install      "), proposal.Install)
		w.Commands(draw.Faint.Paint("setup        "), proposal.Setup)
		w.Commands(draw.Faint.Paint("every task   "), proposal.Checks...)
		w.Commands(draw.Faint.Paint("runs unasked "), plan.Commands...)
	}
	if len(plan.RetiredChecks) > 0 {
		w.Section("Checks that would no longer have to pass")
		w.Commands(draw.Yellow.Paint("▲ "), plan.RetiredChecks...)
	}
	for _, task := range plan.Tasks {
		w.Gap()
		id := draw.Cut(draw.Line(task.ID), w.Width/3)
		w.Add(draw.Heading.Paint(id)+"  ", draw.Bold.Paint(draw.Clean(task.Title)))
		w.Prose("  ", draw.Join("\n", task.Objective, task.Constraints))
		w.Fact("  kind", kindOf(task))
		w.Fact("  after", draw.List(task.DependsOn))
		w.Fact("  scope", cmp.Or(draw.List(task.Scope), "anywhere"))
		w.Fact("  agent", label.Profile(w.Run.Run, task.Agent))
		w.Text("  "+label.TaskMark(core.TaskPending)+" ", draw.Plain, task.Criteria...)
		w.Commands("  ", task.Verification...)
	}
}

// asker names who has made a request, as the start of a sentence.
func (w Writer) asker(item *view.Item) string {
	if item.Agent == "" {
		return "A check"
	}
	return "The " + w.agentLabel(item.Agent)
}

func (w Writer) scopeRequest(item *view.Item) (mustRead int) {
	w.Add("", w.asker(item)+" wants to change files outside its scope:")
	w.Gap()
	for _, path := range item.Paths {
		w.Code("  ", draw.Cyan.Paint(draw.ShowInvisible(path)))
	}
	mustRead = len(w.Rows)
	w.Gap()
	// The agent's reason follows the first paragraph of the detail.
	_, reason, _ := strings.Cut(item.Detail, "\n\n")
	w.Prose("", reason)
	return mustRead
}

func (w Writer) permission(item *view.Item) (mustRead int) {
	request := item.Request.String()
	w.Add("", w.asker(item)+" asks for this:")
	w.Gap()
	w.Code("  ", draw.Bold.Paint(draw.Cyan.Paint(draw.ShowInvisible(request))))
	mustRead = len(w.Rows)
	w.Gap()
	// The detail may start with the request, which is already written.
	detail := strings.TrimSpace(strings.TrimPrefix(item.Detail, strings.TrimSpace(request)))
	for line := range strings.Lines(detail) {
		line = strings.TrimSuffix(line, "\n")
		line = strings.ReplaceAll(line, "\t", "    ")
		w.Code("", draw.Language("diff").Paint(draw.ShowInvisible(line)))
	}
	w.Gap()
	if dir := item.Request.Dir; dir != "" && dir != item.Request.Root {
		w.Fact("in", draw.ShowInvisible(dir))
	}
	w.Add(draw.Faint.Paint("“allow” would "), item.MeaningOfAllow())
	for _, pattern := range item.Patterns {
		w.Add(draw.Faint.Paint("“always” would allow "), draw.ShowInvisible(pattern))
	}
	return mustRead
}
