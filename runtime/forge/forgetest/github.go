// Package forgetest has forges for tests. One is a stand-in for GitHub Enterprise Server, which serves one repository
// on loopback: real git over HTTP, and the part of the REST API that muster uses. With the build tag "gitea", the
// package can also start a real Gitea.
package forgetest

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-github/v93/github"

	"github.com/muster/muster/runtime/core"
)

// These name the repository, its token and its users.
const (
	Owner = "ada" // Token belongs to this account.
	Name  = "shop"
	Token = "made-up-forge-token-0123456789"

	Writer   = "wendy" // This user has write access.
	Outsider = "oscar" // This user has none.
)

// GitHub is the stand-in. Its methods do what other people and CI would do. All its pull requests share one list of
// reviews and one list of line comments.
type GitHub struct {
	URL string
	// GitDir is the bare repository.
	GitDir string

	t      testing.TB
	logURL string

	mu            sync.Mutex
	intercept     func(http.ResponseWriter, *http.Request, http.Handler)
	lastID        int64
	issues        map[int]*github.Issue
	pulls         []*github.PullRequest
	comments      map[int][]*github.IssueComment // The key is the number of an issue or a pull request.
	reviews       []*github.PullRequestReview
	lineComments  []*github.PullRequestComment
	checks        map[string][]*github.CheckRun   // The key is a commit.
	statuses      map[string][]*github.RepoStatus // The key is a commit.
	logs          map[string]string               // The key is a job's id.
	rateLimitUsed int                             // rateLimitUsed counts the requests that GitHub would count.
}

// NewGitHub starts a stand-in with an empty repository, whose default branch is trunk.
func NewGitHub(t testing.TB) *GitHub {
	t.Helper()
	root := t.TempDir()
	g := &GitHub{
		GitDir:   filepath.Join(root, Owner, Name+".git"),
		t:        t,
		issues:   map[int]*github.Issue{},
		comments: map[int][]*github.IssueComment{},
		checks:   map[string][]*github.CheckRun{},
		statuses: map[string][]*github.RepoStatus{},
		logs:     map[string]string{},
	}
	if _, err := g.git("init", "-q", "--bare", "--initial-branch=trunk", g.GitDir); err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/api/v3/", g.apiHandler())
	mux.Handle("/"+Owner+"/"+Name+".git/", g.gitHandler(root))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		intercept := g.intercept
		g.mu.Unlock()
		if intercept != nil {
			intercept(w, r, mux)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	logServer := httptest.NewServer(http.HandlerFunc(g.serveLog))
	t.Cleanup(server.Close)
	t.Cleanup(logServer.Close)
	g.URL, g.logURL = server.URL, logServer.URL
	return g
}

// Repo names the repository.
func (g *GitHub) Repo() core.ForgeRepo {
	return core.ForgeRepo{Kind: core.GitHub, URL: g.URL, Owner: Owner, Name: Name}
}

// Intercept sends every request to a function in place of the stand-in. The function may pass the request on. Nil
// removes the function.
func (g *GitHub) Intercept(handler func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.intercept = handler
}

// RateLimitUsed returns how many requests GitHub would have counted against the rate limit.
func (g *GitHub) RateLimitUsed() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rateLimitUsed
}

func (g *GitHub) git(args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Env = []string{"GIT_DIR=" + g.GitDir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

func (g *GitHub) gitHandler(root string) http.Handler {
	program, err := exec.LookPath("git")
	if err != nil {
		g.t.Fatal(err)
	}
	backend := &cgi.Handler{
		Path: program,
		Args: []string{"http-backend"},
		Env: []string{
			"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "REMOTE_USER=" + Owner,
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != Token {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
}

// serveLog is the separate host that has the logs. It must never be sent the token.
func (g *GitHub) serveLog(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		g.t.Error("the token was sent to the host of the logs")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	fmt.Fprint(w, g.logs[strings.TrimPrefix(r.URL.Path, "/")])
}

func (g *GitHub) nextID() *int64 {
	g.lastID++
	return new(g.lastID)
}

// nextNumber returns the number for a new issue or pull request. The two share one sequence.
func (g *GitHub) nextNumber() int { return len(g.issues) + len(g.pulls) + 1 }

// webURL returns the web address of an issue or a pull request.
func (g *GitHub) webURL(kind string, number int) *string {
	return new(fmt.Sprintf("%s/%s/%d", g.Repo(), kind, number))
}

func user(login string) *github.User { return &github.User{Login: &login, Type: new("User")} }

// AddIssue files an issue and returns its number.
func (g *GitHub) AddIssue(author, title, body string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.nextNumber()
	g.issues[n] = &github.Issue{
		Number: &n, User: user(author), Title: &title, Body: &body, HTMLURL: g.webURL("issues", n),
	}
	return n
}

// AddComment comments on an issue, or below a pull request's description.
func (g *GitHub) AddComment(number int, author, body string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.addComment(number, author, body)
}

func (g *GitHub) addComment(number int, author, body string) *github.IssueComment {
	comment := &github.IssueComment{ID: g.nextID(), User: user(author), Body: &body}
	comment.HTMLURL = new(fmt.Sprintf("%s#issuecomment-%d", *g.webURL("issues", number), *comment.ID))
	g.comments[number] = append(g.comments[number], comment)
	return comment
}

// AddReview adds a review in a state such as APPROVED or PENDING, and returns its id.
func (g *GitHub) AddReview(author, state, body string) int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	review := &github.PullRequestReview{ID: g.nextID(), User: user(author), State: &state, Body: &body}
	g.reviews = append(g.reviews, review)
	return *review.ID
}

// AddLineComment adds a comment at a line to a review. A comment at a line that already has one joins that thread.
func (g *GitHub) AddLineComment(review int64, author, path string, line int, body string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.addLineComment(review, author, path, line, body)
}

func (g *GitHub) addLineComment(review int64, author, path string, line int, body string) *github.PullRequestComment {
	comment := &github.PullRequestComment{
		ID: g.nextID(), PullRequestReviewID: &review, User: user(author), Body: &body,
		Path: &path, OriginalLine: &line, Side: new("RIGHT"), SubjectType: new("line"),
	}
	for _, first := range g.lineComments {
		if first.GetPath() == path && first.GetOriginalLine() == line && first.InReplyTo == nil {
			comment.InReplyTo = first.ID
		}
	}
	g.lineComments = append(g.lineComments, comment)
	return comment
}

// AddJob adds a GitHub Actions job to a commit. The conclusion is empty for a job that is still running.
func (g *GitHub) AddJob(commit, name, conclusion, log string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	run := &github.CheckRun{ID: g.nextID(), Name: &name, App: &github.App{Slug: new("github-actions")}}
	run.CheckSuite = &github.CheckSuite{ID: run.ID}
	if conclusion != "" {
		run.Conclusion = &conclusion
	}
	g.checks[commit] = append(g.checks[commit], run)
	g.logs[fmt.Sprint(*run.ID)] = log
}

// AddStatus adds a commit status, as CI outside GitHub does.
func (g *GitHub) AddStatus(commit, context, state, description string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	status := &github.RepoStatus{ID: g.nextID(), Context: &context, State: &state, Description: &description}
	g.statuses[commit] = append(g.statuses[commit], status)
}

// EditNewestPull calls a function with the newest pull request, which it may read or change.
func (g *GitHub) EditNewestPull(change func(*github.PullRequest)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(g.pulls[len(g.pulls)-1])
}

// CountPulls returns how many pull requests were opened.
func (g *GitHub) CountPulls() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.pulls)
}

// Posted returns the text of each comment that the token's account has posted on a pull request.
func (g *GitHub) Posted(number int) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var bodies []string
	for _, comment := range g.comments[number] {
		if comment.GetUser().GetLogin() == Owner {
			bodies = append(bodies, comment.GetBody())
		}
	}
	for _, comment := range g.lineComments {
		if comment.GetUser().GetLogin() == Owner {
			bodies = append(bodies, comment.GetBody())
		}
	}
	return bodies
}
