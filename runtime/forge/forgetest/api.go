package forgetest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/google/go-github/v93/github"
)

// pageSize is small whatever the client asks for, so that every list needs paging.
const pageSize = 2

// call is one request of the API.
type call struct {
	*http.Request
	github *GitHub
	w      http.ResponseWriter
}

func (g *GitHub) apiHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v3/meta", func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		reply(call{Request: r, github: g, w: w}, http.StatusOK, struct{}{})
	})
	routes := []struct {
		method, path string
		handle       func(call)
	}{
		{method: "GET", path: "/issues/{number}", handle: call.getIssue},
		{method: "GET", path: "/issues/{number}/comments", handle: call.listComments},
		{method: "POST", path: "/issues/{number}/comments", handle: call.createComment},
		{method: "GET", path: "/pulls", handle: call.listPulls},
		{method: "POST", path: "/pulls", handle: call.createPull},
		{method: "GET", path: "/pulls/{number}", handle: call.getPull},
		{method: "PATCH", path: "/pulls/{number}", handle: call.editPull},
		{method: "GET", path: "/pulls/{number}/reviews", handle: call.listReviews},
		{method: "GET", path: "/pulls/{number}/comments", handle: call.listLineComments},
		{method: "POST", path: "/pulls/{number}/comments", handle: call.createReply},
		{method: "GET", path: "/commits/{commit}/check-runs", handle: call.listCheckRuns},
		{method: "GET", path: "/commits/{commit}/status", handle: call.listStatuses},
		{method: "GET", path: "/actions/runs", handle: call.listWorkflowRuns},
		{method: "GET", path: "/actions/runs/{run}/jobs", handle: call.listWorkflowJobs},
		{method: "GET", path: "/actions/jobs/{job}/logs", handle: call.redirectToLog},
		{method: "GET", path: "/collaborators/{login}/permission", handle: call.getPermission},
	}
	for _, route := range routes {
		pattern := route.method + " /api/v3/repos/" + Owner + "/" + Name + route.path
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			c := call{Request: r, github: g, w: w}
			if r.Header.Get("Authorization") != "Bearer "+Token {
				c.refuse(http.StatusUnauthorized, "Bad credentials")
				return
			}
			route.handle(c)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		g.t.Errorf("the stand-in has no %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	return mux
}

// reply answers a call with JSON, or with the status 304 if the client has that answer already.
func reply[T any](c call, status int, value T) {
	body, err := json.Marshal(value)
	if err != nil {
		c.github.t.Error(err)
	}
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(append(body, c.w.Header().Get("Link")...)))
	if c.Method == http.MethodGet && c.Header.Get("If-None-Match") == tag {
		c.w.Header().Del("Link")
		c.w.WriteHeader(http.StatusNotModified)
		return
	}
	c.github.rateLimitUsed++
	c.w.Header().Set("ETag", tag)
	c.w.Header().Set("Content-Type", "application/json; charset=utf-8")
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // The client may have been killed.
}

func (c call) refuse(status int, message string) {
	reply(c, status, map[string]string{"message": message})
}

// pageOf returns the page of a list that the call asks for, and links to the next.
func pageOf[T any](c call, all []T) []T {
	query := c.URL.Query()
	page, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	remaining := all[min((page-1)*pageSize, len(all)):]
	if len(remaining) > pageSize {
		query.Set("page", strconv.Itoa(page+1))
		c.w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.github.URL, c.URL.Path, query.Encode()))
	}
	return append([]T{}, remaining[:min(pageSize, len(remaining))]...)
}

func decode[T any](c call) (value T) {
	if err := json.NewDecoder(c.Body).Decode(&value); err != nil {
		c.github.t.Error(err)
	}
	return value
}

func (c call) number() int {
	number, _ := strconv.Atoi(c.PathValue("number"))
	return number
}

func (c call) getIssue() {
	if issue := c.github.issues[c.number()]; issue != nil {
		reply(c, http.StatusOK, issue)
		return
	}
	c.refuse(http.StatusNotFound, "Not Found")
}

func (c call) listComments()     { reply(c, http.StatusOK, pageOf(c, c.github.comments[c.number()])) }
func (c call) listReviews()      { reply(c, http.StatusOK, pageOf(c, c.github.reviews)) }
func (c call) listLineComments() { reply(c, http.StatusOK, pageOf(c, c.github.lineComments)) }

func (c call) createComment() {
	request := decode[github.IssueCommentRequest](c)
	reply(c, http.StatusCreated, c.github.addComment(c.number(), Owner, request.Body))
}

func (c call) createReply() {
	request := decode[struct {
		Body      string `json:"body"`
		InReplyTo int64  `json:"in_reply_to"`
	}](c)
	g := c.github
	for _, first := range g.lineComments {
		if first.GetID() == request.InReplyTo && first.InReplyTo == nil {
			review := &github.PullRequestReview{ID: g.nextID(), User: user(Owner), State: new("COMMENTED")}
			g.reviews = append(g.reviews, review)
			reply(c, http.StatusCreated, g.addLineComment(*review.ID, Owner, *first.Path, *first.OriginalLine, request.Body))
			return
		}
	}
	c.refuse(http.StatusUnprocessableEntity, "Validation Failed")
}

// openPulls returns the open pull requests from a head, which is written as OWNER:BRANCH.
func (c call) openPulls(head string) []*github.PullRequest {
	return slices.DeleteFunc(slices.Clone(c.github.pulls), func(pull *github.PullRequest) bool {
		return pull.GetState() != "open" || Owner+":"+pull.GetHead().GetRef() != head
	})
}

func (c call) listPulls() { reply(c, http.StatusOK, pageOf(c, c.openPulls(c.URL.Query().Get("head")))) }

func (c call) createPull() {
	g, request := c.github, decode[github.CreatePullRequest](c)
	_, err := g.git("rev-parse", "--verify", "refs/heads/"+request.Head)
	if err != nil || len(c.openPulls(Owner+":"+request.Head)) > 0 {
		c.refuse(http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	n := g.nextNumber()
	pull := &github.PullRequest{
		Number: &n, HTMLURL: g.webURL("pull", n), State: new("open"),
		Title: request.Title, Body: request.Body, Draft: request.Draft,
		Head: &github.PullRequestBranch{Ref: &request.Head},
		Base: &github.PullRequestBranch{Ref: &request.Base},
	}
	g.pulls = append(g.pulls, pull)
	reply(c, http.StatusCreated, pull)
}

// findPull returns the pull request with its branches as they are now. If there is none, it refuses the call and
// returns nil.
func (c call) findPull() *github.PullRequest {
	for _, pull := range c.github.pulls {
		if pull.GetNumber() != c.number() {
			continue
		}
		head, _ := c.github.git("rev-parse", "refs/heads/"+pull.GetHead().GetRef())
		base, _ := c.github.git("rev-parse", "refs/heads/"+pull.GetBase().GetRef())
		if head != pull.Head.GetSHA() || base != pull.Base.GetSHA() {
			_, mergeErr := c.github.git("merge-tree", "--write-tree", head, base)
			pull.Head.SHA, pull.Base.SHA = &head, &base
			pull.Mergeable = new(mergeErr == nil)
		}
		return pull
	}
	c.refuse(http.StatusNotFound, "Not Found")
	return nil
}

func (c call) getPull() {
	if pull := c.findPull(); pull != nil {
		reply(c, http.StatusOK, pull)
	}
}

func (c call) editPull() {
	if pull := c.findPull(); pull != nil {
		change := decode[github.PullRequest](c)
		pull.Title, pull.Body = cmp.Or(change.Title, pull.Title), cmp.Or(change.Body, pull.Body)
		reply(c, http.StatusOK, pull)
	}
}

func (c call) listCheckRuns() {
	runs := c.github.checks[c.PathValue("commit")]
	reply(c, http.StatusOK, github.ListCheckRunsResults{Total: new(len(runs)), CheckRuns: pageOf(c, runs)})
}

// listWorkflowRuns makes each job a workflow run of its own, with the same id.
func (c call) listWorkflowRuns() {
	var runs []*github.WorkflowRun
	for _, job := range c.github.checks[c.URL.Query().Get("head_sha")] {
		runs = append(runs, &github.WorkflowRun{
			ID: job.ID, WorkflowID: job.ID, CheckSuiteID: job.ID, Conclusion: job.Conclusion,
		})
	}
	reply(c, http.StatusOK, github.WorkflowRuns{TotalCount: new(len(runs)), WorkflowRuns: pageOf(c, runs)})
}

func (c call) listWorkflowJobs() {
	var jobs []*github.WorkflowJob
	for _, onCommit := range c.github.checks {
		for _, job := range onCommit {
			if fmt.Sprint(job.GetID()) == c.PathValue("run") {
				jobs = append(jobs, &github.WorkflowJob{ID: job.ID, Name: job.Name, Conclusion: job.Conclusion})
			}
		}
	}
	reply(c, http.StatusOK, github.Jobs{TotalCount: new(len(jobs)), Jobs: jobs})
}

func (c call) listStatuses() {
	statuses := c.github.statuses[c.PathValue("commit")]
	reply(c, http.StatusOK, github.CombinedStatus{TotalCount: new(len(statuses)), Statuses: pageOf(c, statuses)})
}

func (c call) redirectToLog() {
	http.Redirect(c.w, c.Request, c.github.logURL+"/"+c.PathValue("job"), http.StatusFound)
}

func (c call) getPermission() {
	permissions := map[string]string{Owner: "admin", Writer: "write", Outsider: "read"}
	permission, known := permissions[c.PathValue("login")]
	if !known {
		c.refuse(http.StatusNotFound, "Not Found")
		return
	}
	reply(c, http.StatusOK, github.RepositoryPermissionLevel{Permission: &permission})
}
