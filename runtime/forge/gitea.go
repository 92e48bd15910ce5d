package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// gitea is a repository on Gitea or Forgejo.
type gitea struct {
	client   giteaClient
	webURL   string // webURL is the repository's web address.
	owner    string
	repoPath string // repoPath is the repository's path in the API.
}

// giteaDraftPrefix starts the title of a draft. Gitea has no other way to mark one.
const giteaDraftPrefix = "WIP: "

func newGitea(repo core.ForgeRepo, token string) *gitea {
	return &gitea{
		client:   giteaClient{http: newHTTPClient(), base: repo.URL + "/api/v1", token: token},
		owner:    repo.Owner,
		webURL:   repo.String(),
		repoPath: "/repos/" + url.PathEscape(repo.Owner) + "/" + url.PathEscape(repo.Name),
	}
}

func (g *gitea) issuePath(number int) string { return fmt.Sprintf("%s/issues/%d", g.repoPath, number) }
func (g *gitea) pullPath(number int) string  { return fmt.Sprintf("%s/pulls/%d", g.repoPath, number) }

type giteaUser struct {
	Login string `json:"login"`
}

// giteaPost is what issues, pull requests, reviews and comments have in common. The runs and jobs of Actions are
// decoded into it too, for their ID and URL.
type giteaPost struct {
	ID    int64     `json:"id"`
	User  giteaUser `json:"user"`
	Title string    `json:"title"`
	Body  string    `json:"body"`
	URL   string    `json:"html_url"`
}

func (p giteaPost) toComment(kind core.CommentKind) Comment {
	return newComment(kind, p.ID, p.User.Login, p.Body, p.URL)
}

// giteaText is the request that posts a comment or edits a pull request.
type giteaText struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body"`
}

func (g *gitea) Issue(ctx context.Context, number int) (Issue, error) {
	post, err := giteaGet[giteaPost](ctx, g.client, g.issuePath(number))
	if err != nil {
		return Issue{}, err
	}
	issue := Issue{Number: number, URL: post.URL, Title: post.Title, Author: post.User.Login, Body: post.Body}
	issue.Comments, err = g.conversation(ctx, number)
	return issue, err
}

type giteaBranch struct {
	Name   string      `json:"ref"`
	Commit core.Commit `json:"sha"`
	RepoID int64       `json:"repo_id"`
}

type giteaPull struct {
	giteaPost
	Number    int         `json:"number"`
	State     string      `json:"state"`
	Merged    bool        `json:"merged"`
	Mergeable bool        `json:"mergeable"`
	Head      giteaBranch `json:"head"`
	Base      giteaBranch `json:"base"`
}

func (p giteaPull) toPull() Pull {
	pull := Pull{
		Number:     p.Number,
		URL:        p.URL,
		Title:      p.Title,
		Body:       p.Body,
		State:      pullState(p.State, p.Merged),
		Head:       p.Head.Commit,
		Base:       p.Base.Name,
		BaseCommit: p.Base.Commit,
	}
	// Gitea calls every draft unmergeable, so false does not mean that there is a conflict. It is left as MergeUnknown.
	if p.Mergeable {
		pull.Mergeable = MergeClean
	}
	return pull
}

// FindPull implements [Forge]. It relies on the list holding only open pull requests, which is the default.
func (g *gitea) FindPull(ctx context.Context, branch string) (int, error) {
	pulls, err := giteaList[giteaPull](ctx, g.client, g.repoPath+"/pulls")
	for _, p := range pulls {
		isFromFork := p.Head.RepoID != p.Base.RepoID
		if p.Head.Name == branch && !isFromFork {
			return p.Number, nil
		}
	}
	return 0, err
}

func (g *gitea) Pull(ctx context.Context, number int) (Pull, error) {
	p, err := giteaGet[giteaPull](ctx, g.client, g.pullPath(number))
	return p.toPull(), err
}

func (g *gitea) OpenPull(ctx context.Context, p NewPull) (Pull, error) {
	request := struct {
		giteaText
		Head string `json:"head"`
		Base string `json:"base"`
	}{giteaText: giteaText{Title: p.Title, Body: p.Body}, Head: p.Head, Base: p.Base}
	if p.Draft {
		request.Title = giteaDraftPrefix + p.Title
	}
	opened, err := giteaSend[giteaPull](ctx, g.client, http.MethodPost, g.repoPath+"/pulls", request)
	return opened.toPull(), err
}

func (g *gitea) EditPull(ctx context.Context, pull Pull, title, body string) error {
	if title != "" && strings.HasPrefix(pull.Title, giteaDraftPrefix) {
		title = giteaDraftPrefix + title
	}
	change := giteaText{Title: title, Body: body}
	_, err := giteaSend[giteaPull](ctx, g.client, http.MethodPatch, g.pullPath(pull.Number), change)
	return err
}

type giteaCommitStatus struct {
	ID          int64  `json:"id"`
	Context     string `json:"context"`
	State       string `json:"status"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

func (g *gitea) Jobs(ctx context.Context, commit core.Commit) ([]Job, error) {
	statuses, err := giteaList[giteaCommitStatus](ctx, g.client, g.repoPath+"/statuses/"+string(commit))
	// The list has every status that was ever set. A status's context is the name of its job, and only the newest status
	// of each job counts.
	slices.SortFunc(statuses, func(a, b giteaCommitStatus) int {
		return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(b.ID, a.ID))
	})
	statuses = slices.CompactFunc(statuses, func(a, b giteaCommitStatus) bool { return a.Context == b.Context })
	var jobs []Job
	for _, s := range statuses {
		job := core.CIJob{
			ID:      fmt.Sprintf("status-%.12s-%d", commit, s.ID),
			Name:    s.Context,
			Summary: s.Description,
			URL:     s.URL,
		}
		jobs = append(jobs, Job{CIJob: job, Result: statusResult(s.State), commit: commit})
	}
	return jobs, err
}

type giteaReview struct {
	giteaPost
	State            string `json:"state"`
	Dismissed        bool   `json:"dismissed"`
	LineCommentCount int    `json:"comments_count"`
}

func (r giteaReview) pending() bool { return r.State == "PENDING" }

// giteaLineComment is a review's comment at a line. Gitea uses GitHub's names for the fields, but "position" and
// "original_position" hold the line's number in the new file and in the old one.
type giteaLineComment struct {
	giteaPost
	Path     string      `json:"path"`
	NewLine  int         `json:"position"`
	OldLine  int         `json:"original_position"`
	Commit   core.Commit `json:"commit_id"`
	Hunk     string      `json:"diff_hunk"`
	Resolver *giteaUser  `json:"resolver"`
}

func (g *gitea) Comments(ctx context.Context, number int) ([]Comment, error) {
	comments, err := g.conversation(ctx, number)
	if err != nil {
		return nil, err
	}
	reviews, err := giteaList[giteaReview](ctx, g.client, g.pullPath(number)+"/reviews")
	if err != nil {
		return nil, err
	}
	submitted := slices.DeleteFunc(reviews, giteaReview.pending)
	for _, review := range submitted {
		mayAskForChanges := review.State == "COMMENT" || review.State == "REQUEST_CHANGES"
		if review.Body != "" && mayAskForChanges && !review.Dismissed {
			comments = append(comments, review.toComment(core.ReviewComment))
		}
		lineComments, err := g.lineComments(ctx, number, review)
		if err != nil {
			return nil, err
		}
		comments = append(comments, lineComments...)
	}
	return comments, nil
}

// conversation returns the comments below an issue or a pull request's description. It makes one request, since Gitea
// does not divide them into pages.
func (g *gitea) conversation(ctx context.Context, number int) ([]Comment, error) {
	posts, err := giteaGet[[]giteaPost](ctx, g.client, g.issuePath(number)+"/comments")
	var comments []Comment
	for _, post := range posts {
		comments = append(comments, post.toComment(core.ConversationComment))
	}
	return comments, err
}

func (g *gitea) lineComments(ctx context.Context, number int, review giteaReview) ([]Comment, error) {
	if review.LineCommentCount == 0 {
		return nil, nil
	}
	path := fmt.Sprintf("%s/reviews/%d/comments", g.pullPath(number), review.ID)
	listed, err := giteaGet[[]giteaLineComment](ctx, g.client, path)
	// Gitea lists them in no fixed order.
	slices.SortFunc(listed, func(a, b giteaLineComment) int { return cmp.Compare(a.ID, b.ID) })
	var comments []Comment
	for _, c := range listed {
		comment := c.toComment(core.LineComment)
		comment.Path = c.Path
		comment.Commit = c.Commit
		comment.Hunk = c.Hunk
		comment.Line = cmp.Or(c.NewLine, c.OldLine)
		comment.Removed = c.OldLine != 0
		comment.Resolved = c.Resolver != nil
		comments = append(comments, comment)
	}
	return comments, err
}

// Reply implements [Forge]. It answers a line comment with a review at the same line, which Gitea shows in the same
// thread.
func (g *gitea) Reply(ctx context.Context, number int, to Comment, body string) error {
	if to.Kind == core.LineComment {
		reviews, err := giteaList[giteaReview](ctx, g.client, g.pullPath(number)+"/reviews")
		if err != nil {
			return err
		}
		// Submitting a review would also publish one that the account's owner is still writing.
		if !slices.ContainsFunc(reviews, giteaReview.pending) {
			return g.replyAtLine(ctx, number, to, body)
		}
	}
	comment := giteaText{Body: replyOutsideThread(to, body)}
	_, err := giteaSend[giteaPost](ctx, g.client, http.MethodPost, g.issuePath(number)+"/comments", comment)
	return err
}

func (g *gitea) replyAtLine(ctx context.Context, number int, to Comment, body string) error {
	type lineComment struct {
		Path    string `json:"path"`
		Body    string `json:"body"`
		NewLine int    `json:"new_position,omitempty"`
		OldLine int    `json:"old_position,omitempty"`
	}
	comment := lineComment{Path: to.Path, Body: body, NewLine: to.Line}
	if to.Removed {
		comment.NewLine, comment.OldLine = 0, to.Line
	}
	review := struct {
		Event    string        `json:"event"`
		Comments []lineComment `json:"comments"`
	}{Event: "COMMENT", Comments: []lineComment{comment}}
	_, err := giteaSend[giteaPost](ctx, g.client, http.MethodPost, g.pullPath(number)+"/reviews", review)
	return err
}
