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

// Log returns the log of the Actions job whose page the status links to. Any other link is not followed, since it could
// lead anywhere.
func (g *gitea) Log(ctx context.Context, job Job) (io.ReadCloser, error) {
	page := regexp.MustCompile(`/actions/runs/\d+/jobs/\d+$`).FindString(job.URL)
	if page == "" {
		return emptyLog(), nil
	}
	log, err := g.logFromAPI(ctx, job, page)
	if giteaStatus(err) == 0 { // The API did not refuse the request.
		return log, err
	}
	// Some versions list runs only for the repository's owner, and some have no such API. The job's web page has the
	// log too, but takes no token, so this works only for a public repository.
	address, parseErr := url.Parse(g.web + page + "/logs")
	if parseErr != nil {
		return nil, parseErr
	}
	if log, downloadErr := download(ctx, address); downloadErr == nil {
		return log, nil
	}
	return nil, err
}

// logFromAPI returns the log of the Actions job whose web address ends in page.
func (g *gitea) logFromAPI(ctx context.Context, job Job, page string) (io.ReadCloser, error) {
	runs, err := giteaGet[struct {
		Runs []giteaPost `json:"workflow_runs"`
	}](ctx, g.client, g.path+"/actions/runs?limit=50&head_sha="+string(job.commit))
	if err != nil {
		return nil, err
	}
	for _, run := range runs.Runs {
		id, err := g.findActionsJob(ctx, run.ID, page)
		if err != nil {
			return nil, err
		}
		if id == 0 {
			continue
		}
		resp, err := g.client.request(ctx, http.MethodGet, fmt.Sprintf("%s/actions/jobs/%d/logs", g.path, id), nil)
		if err != nil {
			return nil, err
		}
		return resp.Body, nil
	}
	return emptyLog(), nil
}

// findActionsJob returns the id of the run's job that has this web page, or 0.
func (g *gitea) findActionsJob(ctx context.Context, run int64, webPage string) (int64, error) {
	for page, seen := 1, 0; ; page++ {
		reply, err := giteaGet[struct {
			Jobs  []giteaPost `json:"jobs"`
			Total int         `json:"total_count"`
		}](ctx, g.client, fmt.Sprintf("%s/actions/runs/%d/jobs?limit=50&page=%d", g.path, run, page))
		for _, job := range reply.Jobs {
			if strings.HasSuffix(job.URL, webPage) {
				return job.ID, nil
			}
		}
		seen += len(reply.Jobs)
		if len(reply.Jobs) == 0 || seen >= reply.Total {
			return 0, err
		}
	}
}
