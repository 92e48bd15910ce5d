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
	runs, err := g.checkRuns(ctx, commit)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	for _, run := range runs {
		if !isSuperseded(run, runs) {
			jobs = append(jobs, fromCheckRun(run))
		}
	}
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

// checkRuns lists the check runs on a commit. A fine-grained token may not read those of a private repository, but it
// may read the jobs of GitHub Actions, which are the most common kind.
func (g *gitHub) checkRuns(ctx context.Context, commit core.Commit) ([]*github.CheckRun, error) {
	if !g.checksForbidden.Load() {
		options := &github.ListCheckRunsOptions{ListOptions: gitHubPage}
		runs, err := collect(g.api.Checks.ListCheckRunsForRefIter(ctx, g.owner, g.name, string(commit), options))
		if gitHubStatus(err) != http.StatusForbidden {
			return runs, err
		}
		g.checksForbidden.Store(true)
	}
	options := &github.ListWorkflowRunsOptions{HeadSHA: string(commit), ListOptions: gitHubPage}
	workflows, err := collect(g.api.Actions.ListRepositoryWorkflowRunsIter(ctx, g.owner, g.name, options))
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
				App:        &github.App{Slug: new(actionsApp)},
			})
		}
	}
	return runs, err
}

// isSuperseded reports whether a check run was cancelled in favour of a newer one, as when two events start the same
// workflow. It would otherwise count as pending for ever.
func isSuperseded(run *github.CheckRun, all []*github.CheckRun) bool {
	return run.GetConclusion() == "cancelled" && slices.ContainsFunc(all, func(other *github.CheckRun) bool {
		return other.GetName() == run.GetName() && other.GetID() > run.GetID()
	})
}

func fromCheckRun(run *github.CheckRun) Job {
	output := run.GetOutput()
	job := Job{CIJob: core.CIJob{
		ID:      fmt.Sprint("check-", run.GetID()),
		Name:    run.GetName(),
		Summary: strings.TrimSpace(output.GetTitle() + "\n" + output.GetSummary() + "\n" + output.GetText()),
		URL:     run.GetHTMLURL(),
	}}
	switch run.GetConclusion() {
	case "success", "neutral", "skipped":
		job.Result = JobPassed
	case "failure", "timed_out":
		job.Result = JobFailed
	}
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
