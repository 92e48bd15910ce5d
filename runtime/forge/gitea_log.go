package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// Log returns the log of the Gitea Actions job that job.URL links to. It follows no other link, since that could lead
// anywhere.
func (g *gitea) Log(ctx context.Context, job Job) (io.ReadCloser, error) {
	jobPath := regexp.MustCompile(`/actions/runs/\d+/jobs/\d+$`).FindString(job.URL)
	if jobPath == "" {
		return emptyLog(), nil
	}
	log, err := g.logFromAPI(ctx, job, jobPath)
	if giteaStatus(err) == 0 { // The API did not refuse the request.
		return log, err
	}
	// Some versions list runs only for the repository's owner, and some have no such API. The job's web page has the
	// log too, but takes no token, so this works only for a public repository.
	address, parseErr := url.Parse(g.webURL + jobPath + "/logs")
	if parseErr != nil {
		return nil, parseErr
	}
	if log, downloadErr := download(ctx, address); downloadErr == nil {
		return log, nil
	}
	return nil, err
}

// logFromAPI returns the log of the Actions job whose web address ends in jobPath. It searches only the first page of
// the commit's runs, and returns an empty log if the job is not found there.
func (g *gitea) logFromAPI(ctx context.Context, job Job, jobPath string) (io.ReadCloser, error) {
	type runList struct {
		Runs []giteaPost `json:"workflow_runs"`
	}
	path := fmt.Sprintf("%s/actions/runs?limit=%d&head_sha=%s", g.repoPath, giteaPageSize, string(job.commit))
	runs, err := giteaGet[runList](ctx, g.client, path)
	if err != nil {
		return nil, err
	}
	for _, run := range runs.Runs {
		id, err := g.findActionsJob(ctx, run.ID, jobPath)
		if err != nil {
			return nil, err
		}
		if id == 0 {
			continue
		}
		resp, err := g.client.request(ctx, http.MethodGet, fmt.Sprintf("%s/actions/jobs/%d/logs", g.repoPath, id), nil)
		if err != nil {
			return nil, err
		}
		return resp.Body, nil
	}
	return emptyLog(), nil
}

// findActionsJob returns the id of the run's job whose web address ends in jobPath, or 0.
func (g *gitea) findActionsJob(ctx context.Context, run int64, jobPath string) (int64, error) {
	type jobList struct {
		Jobs  []giteaPost `json:"jobs"`
		Total int         `json:"total_count"`
	}
	seen := 0
	for page := 1; ; page++ {
		path := fmt.Sprintf("%s/actions/runs/%d/jobs?limit=%d&page=%d", g.repoPath, run, giteaPageSize, page)
		reply, err := giteaGet[jobList](ctx, g.client, path)
		for _, job := range reply.Jobs {
			if strings.HasSuffix(job.URL, jobPath) {
				return job.ID, nil
			}
		}
		seen += len(reply.Jobs)
		if len(reply.Jobs) == 0 || seen >= reply.Total {
			return 0, err
		}
	}
}
