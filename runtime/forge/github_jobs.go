package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"github.com/muster/muster/runtime/core"
)

// actionsApp is the slug of the app that owns the check runs of GitHub Actions.
const actionsApp = "github-actions"

// Jobs joins the two ways in which CI reports to GitHub: check runs, and the older commit statuses.
func (g *gitHub) Jobs(ctx context.Context, commit core.Commit) ([]Job, error) {
	// The workflow runs are read first, so that a finished run is never seen without its last jobs.
	workflows, err := g.workflowRuns(ctx, commit)
	if err != nil {
		return nil, err
	}
	runs, err := g.checkRuns(ctx, commit, workflows)
	if err != nil {
		return nil, err
	}
	jobs := latestJobs(workflows, runs)
	listOptions := gitHubListOptions
	statusPages := g.api.Repositories.ListCombinedStatusIter(ctx, g.owner, g.name, string(commit), &listOptions)
	statuses, err := collectPages(statusPages)
	for _, status := range statuses {
		job := core.CIJob{
			ID:      fmt.Sprint("status-", status.GetID()),
			Name:    status.GetContext(),
			Summary: status.GetDescription(),
			URL:     status.GetTargetURL(),
		}
		jobs = append(jobs, Job{CIJob: job, Result: statusResult(status.GetState())})
	}
	return jobs, err
}

// workflowRuns lists the runs of GitHub Actions on a commit. There are none if the server has no Actions, or if the
// token may read only the check runs.
func (g *gitHub) workflowRuns(ctx context.Context, commit core.Commit) ([]*github.WorkflowRun, error) {
	if g.actionsUnavailable.Load() {
		return nil, nil
	}
	options := &github.ListWorkflowRunsOptions{HeadSHA: string(commit), ListOptions: gitHubListOptions}
	workflows, err := collectPages(g.api.Actions.ListRepositoryWorkflowRunsIter(ctx, g.owner, g.name, options))
	if status := gitHubStatus(err); status == http.StatusForbidden || status == http.StatusNotFound {
		g.actionsUnavailable.Store(true)
		return nil, nil
	}
	return workflows, err
}

// checkRuns lists the check runs on a commit. A fine-grained token may not read those of a private repository. In that
// case it builds them from the jobs of the workflow runs, which such a token may read. Most check runs are such jobs.
func (g *gitHub) checkRuns(
	ctx context.Context, commit core.Commit, workflows []*github.WorkflowRun,
) ([]*github.CheckRun, error) {
	if !g.checkRunsForbidden.Load() {
		options := &github.ListCheckRunsOptions{ListOptions: gitHubListOptions}
		runs, err := collectPages(g.api.Checks.ListCheckRunsForRefIter(ctx, g.owner, g.name, string(commit), options))
		canUseWorkflowJobs := gitHubStatus(err) == http.StatusForbidden && !g.actionsUnavailable.Load()
		if !canUseWorkflowJobs {
			return runs, err
		}
		g.checkRunsForbidden.Store(true)
	}
	var runs []*github.CheckRun
	for _, workflow := range workflows {
		options := &github.ListWorkflowJobsOptions{ListOptions: gitHubListOptions}
		jobs, err := collectPages(g.api.Actions.ListWorkflowJobsIter(ctx, g.owner, g.name, workflow.GetID(), options))
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			runs = append(runs, &github.CheckRun{
				ID:         job.ID,
				Name:       job.Name,
				Conclusion: job.Conclusion,
				HTMLURL:    job.HTMLURL,
				CheckSuite: &github.CheckSuite{ID: workflow.CheckSuiteID},
				App:        &github.App{Slug: new(actionsApp)},
			})
		}
	}
	return runs, nil
}

// latestJobs returns a job for each check run that no newer one replaces.
//
// It also returns a job for a workflow run that is pending or has failed, if none of its check runs shows that. A job
// that waits for others has no check run yet, and a workflow whose file is invalid never has one.
func latestJobs(workflows []*github.WorkflowRun, runs []*github.CheckRun) []Job {
	workflowBySuite := map[int64]*github.WorkflowRun{}
	for _, workflow := range workflows {
		workflowBySuite[workflow.GetCheckSuiteID()] = workflow
	}
	var jobs []Job
	for _, run := range runs {
		if !isSuperseded(run, runs, workflowBySuite) {
			jobs = append(jobs, fromCheckRun(run))
		}
	}
	for _, workflow := range workflows {
		job := fromWorkflowRun(workflow)
		shownByCheckRun := slices.ContainsFunc(runs, func(run *github.CheckRun) bool {
			belongsToWorkflow := workflowBySuite[run.GetCheckSuite().GetID()] == workflow
			return belongsToWorkflow && conclusionResult(run.GetConclusion()) == job.Result
		})
		hasRerun := slices.ContainsFunc(workflows, func(other *github.WorkflowRun) bool {
			return isRerun(other, workflow)
		})
		isPendingOrFailed := job.Result == JobPending || job.Result == JobFailed
		if isPendingOrFailed && !shownByCheckRun && !hasRerun {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// isRerun reports whether newer is a later run of the same workflow for the same kind of event. Either may be nil.
func isRerun(newer, older *github.WorkflowRun) bool {
	return older != nil && newer.GetID() > older.GetID() &&
		newer.GetWorkflowID() == older.GetWorkflowID() && newer.GetEvent() == older.GetEvent()
}

// isSuperseded reports whether a newer check run of the same name replaces this one. That is so if this one was
// cancelled, as when two events start the same workflow. It is also so if the workflow has run again, as after an edit
// of the title. GitHub goes on listing the old check run in both cases.
func isSuperseded(run *github.CheckRun, all []*github.CheckRun, workflowBySuite map[int64]*github.WorkflowRun) bool {
	return slices.ContainsFunc(all, func(other *github.CheckRun) bool {
		if other.GetName() != run.GetName() || other.GetID() <= run.GetID() {
			return false
		}
		workflow := workflowBySuite[run.GetCheckSuite().GetID()]
		otherWorkflow := workflowBySuite[other.GetCheckSuite().GetID()]
		return run.GetConclusion() == "cancelled" || isRerun(otherWorkflow, workflow)
	})
}

// conclusionResult reads the conclusion of a check run or a workflow run, which is empty until that ends.
func conclusionResult(conclusion string) JobResult {
	switch conclusion {
	case "success", "neutral", "skipped":
		return JobPassed
	case "failure", "timed_out", "startup_failure":
		return JobFailed
	case "cancelled", "stale":
		return JobCancelled
	}
	return JobPending
}

func fromWorkflowRun(workflow *github.WorkflowRun) Job {
	job := Job{Result: conclusionResult(workflow.GetConclusion()), CIJob: core.CIJob{
		ID:   fmt.Sprint("workflow-", workflow.GetID()),
		Name: workflow.GetName(),
		URL:  workflow.GetHTMLURL(),
	}}
	if job.Result == JobFailed {
		job.Summary = "The workflow failed, and none of its jobs did. Its file may be invalid: " + workflow.GetPath()
	}
	return job
}

func fromCheckRun(run *github.CheckRun) Job {
	output := run.GetOutput()
	job := Job{Result: conclusionResult(run.GetConclusion()), CIJob: core.CIJob{
		ID:      fmt.Sprint("check-", run.GetID()),
		Name:    run.GetName(),
		Summary: strings.TrimSpace(output.GetTitle() + "\n" + output.GetSummary() + "\n" + output.GetText()),
		URL:     run.GetHTMLURL(),
	}}
	if run.GetApp().GetSlug() == actionsApp {
		job.actionsID = run.GetID() // An Actions job has the same id as its check run.
	}
	return job
}

func (g *gitHub) Log(ctx context.Context, job Job) (io.ReadCloser, error) {
	if job.actionsID == 0 {
		return emptyLog(), nil
	}
	// GitHub redirects the requests for a repository that was renamed.
	const maxRenameRedirects = 2
	address, _, err := g.api.Actions.GetWorkflowJobLogs(ctx, g.owner, g.name, job.actionsID, maxRenameRedirects)
	if err != nil {
		return nil, gitHubError(err)
	}
	return download(ctx, address)
}
