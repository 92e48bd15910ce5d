package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// Of builds the view of a run. It takes time in proportion to the number of tasks and agents.
func Of(r *core.Run) *Run {
	v := &Run{Progress: progressOf(r), Details: detailsOf(r), Inbox: []Item{}}
	for _, entry := range r.InboxEntries() {
		v.Inbox = append(v.Inbox, itemOf(r, entry))
	}
	agentsByTask := make(map[core.TaskID][]*core.Agent, len(r.Tasks))
	for _, a := range r.Agents {
		v.putAgent(agentOf(r, a, v.Inbox))
		agentsByTask[a.Task] = append(agentsByTask[a.Task], a)
	}
	for _, t := range r.Tasks {
		v.putTask(taskOf(r, t, agentsByTask[t.ID], v.Inbox))
	}
	if path := r.CriticalPath(); len(path) > 1 { // A single task is not marked as a chain.
		for _, t := range path {
			v.Task(t.ID).Critical = true
		}
	}
	return v
}

func progressOf(r *core.Run) Progress {
	p := Progress{
		Trace:   r.Trace,
		Seq:     r.Seq,
		State:   r.State,
		Paused:  r.Paused != "",
		Started: r.Started,
		Updated: r.Updated,
		Ended:   r.Ended,
		Diff:    r.Diff(),
		Applied: r.Applied == r.Tip.Commit,
		Flags:   r.Flags(),
		Spent:   r.Spent(),
		Waited:  r.Waited,
		Waits:   r.ProviderWaits(),
		Quotas:  r.Quotas(),
	}
	for _, t := range r.Tasks {
		if core.CountsAsMerged(t.Stage, t.Flags) {
			p.Merged++
		}
		if !core.IsHandedOver(r, t) {
			p.Total++
		}
	}
	for _, a := range r.LiveAgents() {
		p.Active = append(p.Active, a.ID)
	}
	for _, job := range r.Jobs {
		if job.RunsCommands() {
			p.Checks = append(p.Checks, checkOf(*job))
		}
	}
	p.Allowed = runActions(r, p.Merged)
	return p
}

// checkOf describes a job that runs commands. Such a job is either a check or a proof.
func checkOf(job core.Job) Check {
	if job.Check == nil {
		return Check{ID: job.ID, Task: job.Task, Proof: true}
	}
	return Check{ID: job.ID, Task: job.Task, Purpose: job.Check.Purpose, Commands: job.Check.Commands}
}

func detailsOf(r *core.Run) Details {
	d := Details{
		Goal:             r.Goal,
		Project:          r.Settings.Project,
		Branch:           r.Branch,
		Base:             r.Base,
		Workflow:         r.Settings.Workflow.Name,
		BudgetUSD:        r.Settings.Limits.BudgetUSD,
		BudgetTokens:     r.Settings.Limits.BudgetTokens,
		Providers:        slices.Sorted(maps.Keys(r.Settings.Providers)),
		Proposal:         proposalOf(r),
		Summary:          r.Summary,
		RepositoryChecks: slices.Clone(r.Checks),
		Risks:            slices.Clone(r.Risks),
		Decisions:        slices.Clone(r.Decisions),
		Notes:            maps.Clone(r.Notes),
		Artifacts:        r.ArtifactsByName(),
		Confinement:      r.Confinement,
		Chat:             chatOf(r),
		Pull:             core.PullStatusOf(r),
		Final:            finalReviewOf(r),
	}
	if r.Stopped() { // Gathering the evidence takes too long to do at every event of a large run.
		status := r.Status()
		d.Evidence, d.SummaryTitle = status.Evidence, status.SummaryTitle()
	}
	for _, name := range slices.Sorted(maps.Keys(r.Settings.Profiles)) {
		profile := r.Settings.Profiles[name]
		d.Profiles = append(d.Profiles, Profile{
			Name:     name,
			Role:     profile.Role,
			Backend:  profile.Backend,
			Commands: r.SlashCommands[name],
		})
	}
	return d
}

// proposalOf returns nil if no plan is proposed.
func proposalOf(r *core.Run) *Proposal {
	if r.Proposal == nil {
		return nil
	}
	plan := *r.Proposal
	return &Proposal{
		Plan:    plan,
		Install: cmp.Or(plan.Install, r.Install),
		Setup:   cmp.Or(plan.Setup, r.Setup),
		Checks:  core.ChecksWithPlan(r, plan),
	}
}

// finalReviewOf returns nil if the final review has not started.
func finalReviewOf(r *core.Run) *FinalReview {
	if r.Final == nil {
		return nil
	}
	final := &FinalReview{Checks: slices.Clone(r.Final.Checks), Reviews: slices.Clone(r.Final.Reviews)}
	ran := map[string]bool{}
	for _, check := range final.Checks {
		ran[check.Command] = true
	}
	passedOnTip := r.Passed[r.Tip.Tree]
	for _, command := range r.FinalChecks() {
		if !ran[command] && passedOnTip[command] {
			final.PassedEarlier = append(final.PassedEarlier, command)
		}
	}
	return final
}
