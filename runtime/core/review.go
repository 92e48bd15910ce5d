package core

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file has the reviews that reviewers and guardians submit, and the rules that act on them.

// Verdict is a reviewer's answer.
type Verdict string

// The verdicts.
const (
	Approved  Verdict = "approve"
	Rejected  Verdict = "reject"
	Escalated Verdict = "escalate"
)

// Review is the closing call of a reviewer or guardian. Models read the jsonschema tags.
type Review struct {
	Verdict  Verdict     `json:"verdict" jsonschema:"escalate asks a person: use it when another attempt cannot help."`
	Summary  string      `json:"summary"`
	Criteria []Criterion `json:"criteria,omitempty" jsonschema:"One for each acceptance criterion, in order."`
	Findings []Finding   `json:"findings,omitempty" jsonschema:"What must change. Needed to reject."`
}

// Criterion is a judgement of one acceptance criterion.
type Criterion struct {
	Met      bool   `json:"met"`
	Evidence string `json:"evidence" jsonschema:"The file and line, or the command and its output."`
}

// Finding is one fault.
type Finding struct {
	Problem   string `json:"problem" jsonschema:"What is wrong, and how to see it."`
	Path      string `json:"path,omitempty"`
	Line      int    `json:"line,omitempty"`
	Task      TaskID `json:"task_id,omitempty"`
	Reproduce string `json:"reproduce,omitempty" jsonschema:"A shell command that fails because of this fault. muster runs it, with any test files that you wrote."`
}

func (f Finding) String() string {
	where := f.Path
	if f.Line > 0 && f.Path != "" {
		where += ":" + strconv.Itoa(f.Line)
	}
	if f.Task != "" {
		where = strings.TrimSpace(fmt.Sprintf("(%s) %s", f.Task, where))
	}
	problem := f.Problem + textIf(f.Reproduce != "", " To reproduce: `"+f.Reproduce+"`.")
	if where == "" {
		return problem
	}
	return where + ": " + problem
}

// StepReview is a review with who gave it, and at which step.
type StepReview struct {
	Review
	Agent AgentID `json:"agent"`
	Step  int     `json:"step"`
}

// ReviewSubmitted records a [Review]. It takes effect when the agent's turn ends.
type ReviewSubmitted Review

func (f ReviewSubmitted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.MadeClosingCall = true
	a.Trial.restart()
	reviews, step := r.reviewsOf(r.Task(a.Task))
	// The review replaces any earlier one by the same agent.
	*reviews = filter(*reviews, func(v StepReview) bool { return v.Agent != a.ID })
	*reviews = append(*reviews, StepReview{Review: Review(f), Agent: a.ID, Step: step})
}

// reviewsOf returns the reviews of a task's latest attempt, and the step that the attempt is at. If t is nil, it
// returns those of the final review. The list is returned as a pointer, so that an event can change it.
func (r *Run) reviewsOf(t *Task) (*[]StepReview, int) {
	if t == nil {
		return &r.Final.Reviews, r.Final.Step
	}
	return &t.Attempt().Reviews, t.Attempt().Step
}

func (c Review) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if roles[a.Role].product != productReview {
		return Invalidf("only a reviewer or the guardian can submit a review")
	}
	if !slices.Contains([]Verdict{Approved, Rejected, Escalated}, c.Verdict) {
		return Invalidf("the verdict is approve, reject or escalate, not %q", c.Verdict)
	}
	if err := checkText("the summary", c.Summary); err != nil {
		return err
	}
	if t := d.run.Task(a.Task); t != nil && c.Verdict == Approved {
		if err := c.checkApproval(criteriaNeedingEvidence(d.run, t, c)); err != nil {
			return err
		}
	}
	if a.Role.reviewsAttempt() {
		if err := d.trials.checkAndReplace(a, "reproduce", c.reproduceCommands()); err != nil {
			return err
		}
	}
	d.emitForAgent(a, ReviewSubmitted(c))
	return nil
}

// criteriaNeedingEvidence returns the criteria for which an approval must give evidence. A revision that keeps the
// criteria of the work that it revises needs none, because an earlier reviewer has given it. If the review of such a
// revision judges the criteria anyway, it must judge all of them.
func criteriaNeedingEvidence(r *Run, t *Task, review Review) []string {
	revisesOneTask := t.Revises != "" && len(t.DependsOn) == 1
	keepsCriteria := revisesOneTask && slices.Equal(r.Task(t.DependsOn[0]).Criteria, t.Criteria)
	if keepsCriteria && len(review.Criteria) == 0 {
		return nil
	}
	return t.Criteria
}

// checkApproval refuses an approval that does not show every criterion to be met.
func (c Review) checkApproval(criteria []string) error {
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

// reviewRules start the reviewers or guardians of a step, and act on their verdicts.
type reviewRules struct {
	*decision
	agents        *agentRules
	attempts      *attemptRules
	final         *finalRules
	reproductions *reproductionRules
}

// start starts the agents of a step that reviews a task's attempt, or the whole run if t is nil.
func (rr *reviewRules) start(step Step, t *Task) {
	for _, name := range step.Agents {
		rr.agents.start(name, t, noParent)
	}
}

// reviewerClosed acts on a reviewer or guardian that has given its verdict. The step is decided only when all of its
// agents have done so, so that the executor gets all their findings at once.
func (rr *reviewRules) reviewerClosed(a *Agent) {
	if a.Role.reviewsAttempt() {
		trialIsOver := rr.reproductions.tryFindings(a)
		if !trialIsOver {
			return
		}
	}
	rr.agents.end(a)
	stillReviews := func(other *Agent) bool { return other.Role == a.Role && other.Task == a.Task && other.Live() }
	if slices.ContainsFunc(rr.run.live, stillReviews) {
		return
	}
	t, workflow := rr.run.Task(a.Task), rr.run.Settings.Workflow
	reviews, step := rr.run.reviewsOf(t)
	against := filter(*reviews, func(r StepReview) bool { return r.Step == step && r.Verdict != Approved })
	switch {
	case len(against) == 0 && t == nil:
		rr.final.startGuard(step + 1)
	case len(against) == 0:
		rr.attempts.nextStep(t)
	case t == nil:
		var noCriteria []string // Only a task has acceptance criteria.
		why, then := objections(against, noCriteria, workflow.Guards[step].OnFail)
		rr.final.fail(why, then)
	default:
		why, then := objections(against, t.Criteria, workflow.Steps[step].OnFail)
		rr.attempts.reject(t, why, then)
	}
}

// objections combines the reviews that did not approve into one rejection. It also returns what should follow, which is
// onFail unless one of the reviewers asked for a person.
func objections(against []StepReview, criteria []string, onFail OnFail) (Rejection, OnFail) {
	why := Rejection{By: ByReview}
	for _, v := range against {
		why.Summary = strings.TrimSpace(why.Summary + "\n" + v.Summary)
		why.Findings = append(why.Findings, v.Findings...)
		for i, judged := range v.Criteria {
			if i < len(criteria) && !judged.Met {
				problem := fmt.Sprintf("Not met: %s (%s)", criteria[i], judged.Evidence)
				why.Findings = append(why.Findings, Finding{Problem: problem})
			}
		}
		if v.Verdict == Escalated {
			onFail = FailAsk
		}
	}
	return why, onFail
}
