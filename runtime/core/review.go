package core

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Verdict is a reviewer's answer.
type Verdict string

// The rulings.
const (
	Approved  Verdict = "approve"
	Rejected  Verdict = "reject"
	Escalated Verdict = "escalate"
)

// Review is the closing call of a reviewer or guardian. The jsonschema tags are read by models.
type Review struct {
	Verdict  Verdict     `json:"verdict" jsonschema:"escalate asks a person: use it when another attempt cannot help."`
	Summary  string      `json:"summary"`
	Criteria []Criterion `json:"criteria,omitempty" jsonschema:"One for each acceptance criterion, in order. The guardian gives none."`
	Findings []Finding   `json:"findings,omitempty" jsonschema:"What must change. Needed to reject."`
}

// Criterion is a judgement of one acceptance criterion.
type Criterion struct {
	Met      bool   `json:"met"`
	Evidence string `json:"evidence" jsonschema:"The file and line, or the command and its output."`
}

// Finding is one fault.
type Finding struct {
	Problem string `json:"problem" jsonschema:"What is wrong, and how to see it."`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Task    TaskID `json:"task_id,omitempty"`
}

func (f Finding) String() string {
	where := f.Path
	if f.Line > 0 && f.Path != "" {
		where += ":" + strconv.Itoa(f.Line)
	}
	if f.Task != "" {
		where = strings.TrimSpace(fmt.Sprintf("(%s) %s", f.Task, where))
	}
	if where == "" {
		return f.Problem
	}
	return where + ": " + f.Problem
}

// StepReview is a review with who gave it, and at which step.
type StepReview struct {
	Review
	Agent AgentID `json:"agent"`
	Step  int     `json:"step"`
}

// ReviewSubmitted records a [Review]. It counts once the agent's turn has ended.
type ReviewSubmitted Review

func (f ReviewSubmitted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Closed = true
	verdicts, step := r.verdictsOf(r.Task(a.Task))
	*verdicts = filter(*verdicts, func(v StepReview) bool { return v.Agent != a.ID })
	*verdicts = append(*verdicts, StepReview{Review(f), a.ID, step})
}

// verdictsOf finds the reviews of a task's attempt, or with no task those of
// the whole run, and the step that it is at.
func (r *Run) verdictsOf(t *Task) (*[]StepReview, int) {
	if t == nil {
		return &r.Final.Reviews, r.Final.Step
	}
	return &t.Attempt().Reviews, t.Step
}

func (c Review) decide(d *decision) error {
	a, err := d.agent()
	if err != nil {
		return err
	}
	if a.Role != Reviewer && a.Role != Guardian {
		return Invalidf("only a reviewer or the guardian can submit a review")
	}
	if !slices.Contains([]Verdict{Approved, Rejected, Escalated}, c.Verdict) {
		return Invalidf("the verdict is approve, reject or escalate, not %q", c.Verdict)
	}
	if err := checkText("the summary", c.Summary); err != nil {
		return err
	}
	if t := d.Task(a.Task); t != nil && c.Verdict == Approved {
		if err := c.supports(t.Criteria); err != nil {
			return err
		}
	}
	d.onAgent(a, ReviewSubmitted(c))
	return nil
}

// supports refuses an approval that does not show every criterion to be met.
func (c Review) supports(criteria []string) error {
	if len(criteria) > 0 && len(c.Criteria) != len(criteria) {
		return Invalidf(
			"an approval needs one entry in criteria for each acceptance criterion, in order: the task has %d and you gave %d",
			len(criteria),
			len(c.Criteria),
		)
	}
	for i, judged := range c.Criteria {
		if !judged.Met {
			return Invalidf("criterion %d is not met, so the verdict cannot be approve: reject, with a finding", i+1)
		}
		if strings.TrimSpace(judged.Evidence) == "" {
			return Invalidf("criterion %d has no evidence: say where you saw it met", i+1)
		}
	}
	return nil
}

// convene hires the agents of a step that judges a task, or the whole run.
func (d *decision) convene(step Step, t *Task) {
	for _, name := range step.Agents {
		d.onAgent(d.startAgent(name, t, ""), AgentDue{Assignment})
	}
}

// closeReviewer acts on a reviewer or guardian that has given its verdict. The
// last of a step to do so concludes it, so that one rework has every finding.
func (d *decision) closeReviewer(a *Agent, t *Task) {
	d.endAgent(a)
	if slices.ContainsFunc(d.live, func(b *Agent) bool { return b.Role == a.Role && b.Task == a.Task && b.Live() }) {
		return
	}
	verdicts, step := d.verdictsOf(t)
	against := filter(*verdicts, func(v StepReview) bool { return v.Step == step && v.Verdict != Approved })
	switch {
	case len(against) == 0 && t == nil:
		d.nextGuard(step + 1)
	case len(against) == 0:
		d.nextStep(t)
	case t == nil:
		d.failFinal(objections(against, nil, d.Settings.Workflow.Guards[step].OnFail))
	default:
		why, then := objections(against, t.Criteria, d.Settings.Workflow.Steps[step].OnFail)
		d.reject(t, why, then)
	}
}

func objections(against []StepReview, criteria []string, then OnFail) (Rejection, OnFail) {
	why := Rejection{By: ByReview}
	for _, v := range against {
		why.Summary = strings.TrimSpace(why.Summary + "\n" + v.Summary)
		why.Findings = append(why.Findings, v.Findings...)
		for i, judged := range v.Criteria[:min(len(v.Criteria), len(criteria))] {
			if !judged.Met {
				why.Findings = append(why.Findings, Finding{Problem: fmt.Sprintf("Not met: %s (%s)", criteria[i], judged.Evidence)})
			}
		}
		if v.Verdict == Escalated {
			then = FailAsk
		}
	}
	return why, then
}
