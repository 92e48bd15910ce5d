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
	page := gitHubPage
	statuses, err := collect(g.api.Repositories.ListCombinedStatusIter(ctx, g.owner, g.name, string(commit), &page))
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
	options := &github.ListWorkflowRunsOptions{HeadSHA: string(commit), ListOptions: gitHubPage}
	workflows, err := collect(g.api.Actions.ListRepositoryWorkflowRunsIter(ctx, g.owner, g.name, options))
	if status := gitHubStatus(err); status == http.StatusForbidden || status == http.StatusNotFound {
		g.actionsUnavailable.Store(true)
		return nil, nil
	}
	return workflows, err
}

// checkRuns lists the check runs on a commit. A fine-grained token may not read those of a private repository, but it
// may read the jobs of GitHub Actions, which are the most common kind.
func (g *gitHub) checkRuns(
	ctx context.Context, commit core.Commit, workflows []*github.WorkflowRun,
) ([]*github.CheckRun, error) {
	if !g.checksForbidden.Load() {
		options := &github.ListCheckRunsOptions{ListOptions: gitHubPage}
		runs, err := collect(g.api.Checks.ListCheckRunsForRefIter(ctx, g.owner, g.name, string(commit), options))
		if gitHubStatus(err) != http.StatusForbidden || g.actionsUnavailable.Load() {
			return runs, err
		}
		g.checksForbidden.Store(true)
	}
	var runs []*github.CheckRun
	for _, workflow := range workflows {
		options := &github.ListWorkflowJobsOptions{ListOptions: gitHubPage}
		jobs, err := collect(g.api.Actions.ListWorkflowJobsIter(ctx, g.owner, g.name, workflow.GetID(), options))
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

// latestJobs leaves out the check runs that newer ones replace. It adds a job for each workflow whose check runs do not
// show that it is unfinished or has failed. A job that waits for others has no check run yet, and a workflow whose file
// is invalid never has one.
func latestJobs(workflows []*github.WorkflowRun, runs []*github.CheckRun) []Job {
	bySuite := map[int64]*github.WorkflowRun{}
	for _, workflow := range workflows {
		bySuite[workflow.GetCheckSuiteID()] = workflow
	}
	var jobs []Job
	for _, run := range runs {
		if !isSuperseded(run, runs, bySuite) {
			jobs = append(jobs, fromCheckRun(run))
		}
	}
	for _, workflow := range workflows {
		job := fromWorkflowRun(workflow)
		shownByCheckRun := slices.ContainsFunc(runs, func(run *github.CheckRun) bool {
			return bySuite[run.GetCheckSuite().GetID()] == workflow && conclusionResult(run.GetConclusion()) == job.Result
		})
		repeated := slices.ContainsFunc(workflows, func(other *github.WorkflowRun) bool { return repeats(other, workflow) })
		if (job.Result == JobPending || job.Result == JobFailed) && !shownByCheckRun && !repeated {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// repeats reports whether newer is a later run of the same workflow for the same kind of event. Either may be nil.
func repeats(newer, older *github.WorkflowRun) bool {
	return older != nil && newer.GetID() > older.GetID() &&
		newer.GetWorkflowID() == older.GetWorkflowID() && newer.GetEvent() == older.GetEvent()
}

// isSuperseded reports whether a newer check run of the same name replaces this one. That is so if this one was
// cancelled, as when two events start the same workflow. It is also so if the workflow has run again, as after an edit
// of the title. GitHub goes on listing the old check run in both cases.
func isSuperseded(run *github.CheckRun, all []*github.CheckRun, bySuite map[int64]*github.WorkflowRun) bool {
	return slices.ContainsFunc(all, func(other *github.CheckRun) bool {
		if other.GetName() != run.GetName() || other.GetID() <= run.GetID() {
			return false
		}
		return run.GetConclusion() == "cancelled" ||
			repeats(bySuite[other.GetCheckSuite().GetID()], bySuite[run.GetCheckSuite().GetID()])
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
	const redirects = 2
	address, _, err := g.api.Actions.GetWorkflowJobLogs(ctx, g.owner, g.name, job.actionsID, redirects)
	if err != nil {
		return nil, gitHubError(err)
	}
	return download(ctx, address)
}
