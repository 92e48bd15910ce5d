package pulls

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/forge"
	"github.com/muster/muster/runtime/internal/wait"
)

// replyGap is the pause between two replies. GitHub asks for a second between requests that post.
const replyGap = time.Second

// publish pushes the branch, and opens or updates the pull request. Except on GitLab, it reads the forge before it
// writes, so that it repeats nothing that an interrupted try has done. If it finds the pull request merged or closed,
// it pushes nothing and only reports that.
func (j *job) publish(ctx context.Context) (core.PullPublished, error) {
	description, err := j.describe(ctx, j.trace, j.env, j.Base, j.Publish.Issue)
	if err != nil {
		return core.PullPublished{}, err
	}
	description.Title = j.mask(cmp.Or(j.Publish.Title, description.Title))
	description.Report = j.mask(description.Report)
	if isGitLab := j.forge == nil; isGitLab {
		return j.publishToGitLab(ctx, description)
	}
	pull, err := j.findPull(ctx)
	if err != nil || pull.State == core.PullMerged || pull.State == core.PullClosed {
		return j.publishResult(pull), err
	}
	if j.Publish.Commit != "" {
		if _, err := j.remote.Push(ctx, j.Publish.Commit, j.Head, nil); err != nil {
			return core.PullPublished{}, err
		}
	}
	if pull.Number == 0 {
		pull, err = j.forge.OpenPull(ctx, j.newPull(description))
		return j.publishResult(pull), err
	}
	body := description.update(pull.Body)
	if body != pull.Body || j.Publish.Title != "" {
		if err := j.forge.EditPull(ctx, pull, j.mask(j.Publish.Title), body); err != nil {
			return core.PullPublished{}, err
		}
	}
	return j.publishResult(pull), j.postReplies(ctx, pull.Number)
}

func (j *job) publishResult(pull forge.Pull) core.PullPublished {
	return core.PullPublished{Job: j.ID, Number: pull.Number, URL: pull.URL, State: pull.State}
}

func (j *job) newPull(d Description) forge.NewPull {
	return forge.NewPull{Head: j.Head, Base: j.Target.Base, Title: d.Title, Body: d.body(), Draft: j.Publish.Draft}
}

// findPull returns the run's pull request. Its number is 0 if there is none yet.
func (j *job) findPull(ctx context.Context) (forge.Pull, error) {
	if j.Number != 0 {
		return j.forge.Pull(ctx, j.Number)
	}
	number, err := j.forge.FindPull(ctx, j.Head)
	if number == 0 {
		return forge.Pull{}, err
	}
	return j.forge.Pull(ctx, number)
}

// publishToGitLab opens or updates the merge request with the options of the push. If there is nothing to push, GitLab
// never gets those options, and prints no address. The number is read only from the output of a push, so a merge
// request that an interrupted try has opened stays unknown until the next push of new commits.
func (j *job) publishToGitLab(ctx context.Context, description Description) (core.PullPublished, error) {
	pull := forge.Pull{Number: j.Number, State: core.PullOpen}
	if j.Publish.Commit != "" {
		request := j.newPull(description)
		if j.Number != 0 {
			// An open merge request keeps its title unless one was given, and is not made a draft again.
			// The title needs no masking, because muster has no token for GitLab.
			request.Title, request.Draft = j.Publish.Title, false
		}
		output, err := j.remote.Push(ctx, j.Publish.Commit, j.Head, forge.GitLabPushOptions(request))
		if err != nil {
			return core.PullPublished{}, err
		}
		if number, url := forge.FindMergeRequest(output); number != 0 {
			pull.Number, pull.URL = number, url
		}
	}
	if pull.Number == 0 {
		return core.PullPublished{}, fmt.Errorf(
			"branch %s is on GitLab, which names a merge request only during a push of new commits, and named none. "+
				"An earlier push may have opened one: look at %s/-/merge_requests", j.Head, j.Target.Repo)
	}
	return j.publishResult(pull), nil
}

// postReplies posts the replies that are not on the forge yet. A comment that has been deleted gets none.
func (j *job) postReplies(ctx context.Context, number int) error {
	if len(j.Publish.Replies) == 0 {
		return nil
	}
	comments, err := j.forge.Comments(ctx, number)
	if err != nil {
		return err
	}
	var pause time.Duration // The first reply needs no pause.
	for _, reply := range j.Publish.Replies {
		marker := replyMarker(j.trace, reply.To)
		commentIndex := slices.IndexFunc(comments, func(c forge.Comment) bool { return c.ID == reply.To })
		posted, err := j.isPosted(ctx, comments, marker)
		if err != nil {
			return err
		}
		if commentIndex < 0 || posted {
			continue
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
		if err := j.forge.Reply(ctx, number, comments[commentIndex], reply.Text+"\n\n"+marker); err != nil {
			return err
		}
		if j.Target.Repo.Kind == core.GitHub {
			pause = replyGap
		}
	}
	return nil
}

// isPosted reports whether a reply is among the comments. Anyone could copy a marker, so the author must be an app or
// have write access.
func (j *job) isPosted(ctx context.Context, comments []forge.Comment, marker string) (bool, error) {
	for _, c := range comments {
		if lastLine(c.Body) != marker {
			continue
		}
		if c.Bot {
			return true, nil
		}
		canWrite, err := j.forge.CanWrite(ctx, c.Author)
		if canWrite || err != nil {
			return canWrite, err
		}
	}
	return false, nil
}

// replyMarkerStart starts the invisible last line of each reply. muster posts from the person's own account, so only
// this marker tells its replies from the person's comments.
const replyMarkerStart = "<!-- muster reply "

func replyMarker(trace core.TraceID, to core.CommentID) string {
	return fmt.Sprintf("%s%s %s -->", replyMarkerStart, trace.Short(), to)
}

// isReply reports whether a comment's last line starts with the marker of muster's replies. In a person's quotation of
// a reply, that line starts with ">".
func isReply(c forge.Comment) bool { return strings.HasPrefix(lastLine(c.Body), replyMarkerStart) }

func lastLine(s string) string {
	s = strings.TrimSpace(s)
	return s[strings.LastIndex(s, "\n")+1:]
}
