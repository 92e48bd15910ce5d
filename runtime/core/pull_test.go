package core_test

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
)

// pullJob returns the job that the pull request's step calls for, or nil.
func (s *scene) pullJob() *core.PullJob {
	for _, desired := range s.run.DesiredEffects() {
		if job := desired.Effect().Pull; job != nil {
			return job
		}
	}
	return nil
}

// playPull plays a command that starts with "pr":
//
//	pr open {options}, pr stop       what a person does
//	pr sees {facts, failed, comments}    what a poll finds; the head is the commit that was pushed last
//	pr fails {error, temporary}      how the job in progress ends
//	pr shows                         the pull request in the run's status
//
// Any other job of the pull request succeeds at once, unless `next update {...}` or `next compare {...}` gave its result.
func (s *scene) playPull(verb, args string) {
	switch verb {
	case "open":
		options := parse(s, args, core.PullOptions{Target: core.PullTarget{Remote: "origin", Base: "trunk"}})
		s.do("person", core.RequestPull{PullOptions: options, Commit: s.run.Tip.Commit})
	case "stop":
		s.do("person", core.StopFollowing{})
	case "sees":
		facts := core.PullFacts{State: core.PullOpen, Head: s.run.PR.Pushed}
		s.do("", parse(s, args, core.PullObserved{Job: s.pullJob().ID, PullFacts: facts}))
	case "fails":
		s.do("", parse(s, args, core.PullJobFailed{Job: s.pullJob().ID}))
		if job := s.pullJob(); job != nil {
			s.print("again after %s", job.NotBefore.Sub(s.now))
		}
	case "shows":
		status := s.run.Status().PR
		s.print("%s, %d ignored. %s", status.Label(), len(status.Ignored), status.Note)
	}
}

// finishPullJob ends the pull request's job, unless that is a poll or is held. It reports whether there was one.
func (s *scene) finishPullJob() bool {
	job := s.pullJob()
	if job == nil || job.Watch != nil || s.held["pull"] {
		return false
	}
	next := func(kind string) (args string) {
		if queued := s.rigged[kind]; len(queued) > 0 {
			args, s.rigged[kind] = queued[0], queued[1:]
		}
		return args
	}
	switch {
	case job.Update != nil:
		s.do("", parse(s, next("update"), core.PullBranchUpdated{Job: job.ID, Head: s.run.Tip}))
	case job.Compare != nil:
		ahead := core.PullCompared{Job: job.ID, Relation: core.BranchAhead, Remote: job.Pushed, Head: s.run.Tip}
		s.do("", parse(s, next("compare"), ahead))
	default:
		push := fmt.Sprintf("push %q", job.Publish.Commit)
		for _, reply := range job.Publish.Replies {
			push += fmt.Sprintf("\nreply to %s: %s", reply.To, reply.Text)
		}
		s.print("%s", push)
		s.do("", core.PullPublished{Job: job.ID, Number: 7, URL: "url", State: core.PullOpen})
	}
	return true
}
