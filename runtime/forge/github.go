package forge

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/muster/muster/runtime/core"
)

// gitHub is a repository on github.com or on GitHub Enterprise.
type gitHub struct {
	api         *github.Client
	owner, name string
	// checkRunsForbidden remembers that the token may not read check runs, so that no request is wasted on them.
	checkRunsForbidden atomic.Bool
	// actionsUnavailable does the same for the runs of GitHub Actions.
	actionsUnavailable atomic.Bool
}

// gitHubDraftPrefix starts the title of a draft in a repository that cannot have drafts.
const gitHubDraftPrefix = "Draft: "

var gitHubListOptions = github.ListOptions{PerPage: 100}

func newGitHub(repo core.ForgeRepo, token string) (*gitHub, error) {
	base := gitHubAPI(repo.URL)
	api, err := github.NewClient(
		github.WithHTTPClient(newHTTPClient()),
		github.WithURLs(&base, nil),
		github.WithAuthToken(token),
		github.WithUserAgent("muster"),
	)
	return &gitHub{api: api, owner: repo.Owner, name: repo.Name}, err
}

// gitHubAPI returns the address of the API. GitHub's own services have it on a separate host, and an Enterprise Server
// has it under a path.
func gitHubAPI(webAddress string) string {
	if host := hostOf(webAddress); hostedByGitHub(host) {
		return "https://api." + host + "/"
	}
	return webAddress + "/api/v3/"
}

func hostedByGitHub(host string) bool {
	return host == "github.com" || strings.HasSuffix(host, ".ghe.com")
}

// gitHubError turns the library's errors for a rate limit into a [*TemporaryError]. It returns any other unchanged.
func gitHubError(err error) error {
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return rateLimited(limit.Rate.Reset.Time)
	}
	if limit, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return rateLimited(time.Now().Add(cmp.Or(limit.GetRetryAfter(), rateLimitPause)))
	}
	return err
}

// gitHubStatus returns the HTTP status with which GitHub refused a request, and 0 for nil or any other error.
func gitHubStatus(err error) int {
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

// collectPages reads every page of a list.
func collectPages[T any](pages iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range pages {
		if err != nil {
			return nil, gitHubError(err)
		}
		all = append(all, item)
	}
	return all, nil
}

func (g *gitHub) Issue(ctx context.Context, number int) (Issue, error) {
	issue, _, err := g.api.Issues.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return Issue{}, gitHubError(err)
	}
	comments, err := g.conversation(ctx, number)
	return Issue{
		Number:   number,
		URL:      issue.GetHTMLURL(),
		Title:    issue.GetTitle(),
		Author:   issue.GetUser().GetLogin(),
		Body:     issue.GetBody(),
		Comments: comments,
	}, err
}

func (g *gitHub) FindPull(ctx context.Context, branch string) (int, error) {
	options := &github.PullRequestListOptions{
		State:       "open",
		Head:        g.owner + ":" + branch,
		ListOptions: gitHubListOptions,
	}
	pulls, err := collectPages(g.api.PullRequests.ListIter(ctx, g.owner, g.name, options))
	for _, pull := range pulls {
		// GitHub ignores a filter that it cannot resolve, as after the owner was renamed, and then lists them all.
		sameRepository := pull.GetHead().GetRepo().GetID() == pull.GetBase().GetRepo().GetID()
		if sameRepository && pull.GetHead().GetRef() == branch {
			return pull.GetNumber(), nil
		}
	}
	return 0, err
}

func (g *gitHub) Pull(ctx context.Context, number int) (Pull, error) {
	pull, _, err := g.api.PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return Pull{}, gitHubError(err)
	}
	return fromGitHubPull(pull), nil
}

func fromGitHubPull(p *github.PullRequest) Pull {
	pull := Pull{
		Number:     p.GetNumber(),
		URL:        p.GetHTMLURL(),
		Title:      p.GetTitle(),
		Body:       p.GetBody(),
		State:      pullState(p.GetState(), p.GetMerged()),
		Head:       core.Commit(p.GetHead().GetSHA()),
		Base:       p.GetBase().GetRef(),
		BaseCommit: core.Commit(p.GetBase().GetSHA()),
	}
	// Mergeable is nil while GitHub is still working it out.
	if p.GetMergeable() {
		pull.Mergeable = MergeClean
	} else if p.Mergeable != nil {
		pull.Mergeable = MergeConflicts
	}
	return pull
}

func (g *gitHub) OpenPull(ctx context.Context, p NewPull) (Pull, error) {
	request := github.CreatePullRequest{Title: &p.Title, Body: &p.Body, Head: p.Head, Base: p.Base, Draft: &p.Draft}
	pull, _, err := g.api.PullRequests.Create(ctx, g.owner, g.name, request)
	if p.Draft && lacksDrafts(err) {
		p.Draft = false
		p.Title = gitHubDraftPrefix + p.Title
		return g.OpenPull(ctx, p)
	}
	if err != nil {
		return Pull{}, gitHubError(err)
	}
	return fromGitHubPull(pull), nil
}

// lacksDrafts reports whether GitHub refused a draft because the repository's billing plan has no drafts.
func lacksDrafts(err error) bool {
	return gitHubStatus(err) == http.StatusUnprocessableEntity &&
		strings.Contains(err.Error(), "Draft pull requests are not supported")
}

func (g *gitHub) EditPull(ctx context.Context, pull Pull, title, body string) error {
	change := &github.PullRequest{Body: &body}
	if title != "" {
		if strings.HasPrefix(pull.Title, gitHubDraftPrefix) {
			title = gitHubDraftPrefix + strings.TrimPrefix(title, gitHubDraftPrefix)
		}
		change.Title = &title
	}
	_, _, err := g.api.PullRequests.Edit(ctx, g.owner, g.name, pull.Number, change)
	return gitHubError(err)
}

func (g *gitHub) Comments(ctx context.Context, number int) ([]Comment, error) {
	comments, err := g.conversation(ctx, number)
	if err != nil {
		return nil, err
	}
	listOptions := gitHubListOptions
	reviews, err := collectPages(g.api.PullRequests.ListReviewsIter(ctx, g.owner, g.name, number, &listOptions))
	if err != nil {
		return nil, err
	}
	submitted := map[int64]bool{}
	for _, review := range reviews {
		state := review.GetState()
		submitted[review.GetID()] = state != "PENDING"
		if review.GetBody() != "" && (state == "COMMENTED" || state == "CHANGES_REQUESTED") {
			comments = append(comments, fromGitHubComment(core.ReviewComment, review))
		}
	}
	options := &github.PullRequestListCommentsOptions{ListOptions: gitHubListOptions}
	lineComments, err := collectPages(g.api.PullRequests.ListCommentsIter(ctx, g.owner, g.name, number, options))
	for _, c := range lineComments {
		// If a review was submitted after the reviews were listed, its comments are left for the next poll. They then
		// arrive together with the review's text.
		if c.PullRequestReviewID == nil || submitted[c.GetPullRequestReviewID()] {
			comments = append(comments, fromGitHubLineComment(c))
		}
	}
	return comments, err
}

// conversation returns the comments below an issue or a pull request's description.
func (g *gitHub) conversation(ctx context.Context, number int) ([]Comment, error) {
	options := &github.IssueListCommentsOptions{ListOptions: gitHubListOptions}
	listed, err := collectPages(g.api.Issues.ListCommentsIter(ctx, g.owner, g.name, number, options))
	var comments []Comment
	for _, c := range listed {
		comments = append(comments, fromGitHubComment(core.ConversationComment, c))
	}
	return comments, err
}

// gitHubComment is what GitHub's three kinds of comment have in common.
type gitHubComment interface {
	GetID() int64
	GetUser() *github.User
	GetBody() string
	GetHTMLURL() string
}

func fromGitHubComment(kind core.CommentKind, c gitHubComment) Comment {
	comment := newComment(kind, c.GetID(), c.GetUser().GetLogin(), c.GetBody(), c.GetHTMLURL())
	comment.Bot = c.GetUser().GetType() == "Bot"
	return comment
}

// fromGitHubLineComment takes the comment's original position, which unlike the current one never becomes null.
func fromGitHubLineComment(c *github.PullRequestComment) Comment {
	comment := fromGitHubComment(core.LineComment, c)
	comment.Path, comment.Hunk = c.GetPath(), c.GetDiffHunk()
	comment.Commit = core.Commit(c.GetOriginalCommitID())
	if c.GetSubjectType() != "file" {
		comment.Line = cmp.Or(c.GetOriginalLine(), c.GetLine())
		comment.Removed = c.GetSide() == "LEFT" // The left side of a diff is the old one.
	}
	// GitHub takes replies only to a thread's first comment.
	comment.replyToID = cmp.Or(c.GetInReplyTo(), c.GetID())
	return comment
}

func (g *gitHub) CanWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := g.api.Repositories.GetPermissionLevel(ctx, g.owner, g.name, url.PathEscape(login))
	if gitHubStatus(err) == http.StatusNotFound {
		return false, nil
	}
	// The role "maintain" is reported as "write", and "triage" as "read".
	return level.GetPermission() == "admin" || level.GetPermission() == "write", gitHubError(err)
}

func (g *gitHub) Reply(ctx context.Context, number int, to Comment, body string) error {
	if to.Kind == core.LineComment {
		_, _, err := g.api.PullRequests.CreateCommentInReplyTo(ctx, g.owner, g.name, number, body, to.replyToID)
		// GitHub refuses a reply in a thread while the same account has a review that it has not submitted.
		if gitHubStatus(err) != http.StatusUnprocessableEntity {
			return gitHubError(err)
		}
	}
	comment := github.IssueCommentRequest{Body: replyOutsideThread(to, body)}
	_, _, err := g.api.Issues.CreateComment(ctx, g.owner, g.name, number, comment)
	return gitHubError(err)
}
