package core_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// pullJob returns the job that the pull request's step calls for, or nil.
func (s *scenario) pullJob() *core.PullJob {
	for _, desired := range s.run.DesiredEffects() {
		if job := desired.Effect().Pull; job != nil {
			return job
		}
	}
	return nil
}

// runPullCommand plays a command that starts with "pr":
//
//	pr open {options}, pr stop       what a person does
//	pr sees {facts, failed, comments}    what a poll finds; the head is the commit that was pushed last
//	pr fails {error, temporary}      how the job in progress ends
//	pr shows                         the pull request in the run's status
//
// Any other job of the pull request succeeds at once, unless `next update {...}` or `next compare {...}` gave its
// result.
func (s *scenario) runPullCommand(verb, args string) {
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

// finishPullJob ends the pull request's job, unless that is a poll or is held. It reports whether it ended one.
func (s *scenario) finishPullJob() bool {
	job := s.pullJob()
	if job == nil || job.Watch != nil || s.held["pull"] {
		return false
	}
	next := func(kind string) (args string) {
		if queued := s.nextResults[kind]; len(queued) > 0 {
			args = queued[0]
			s.nextResults[kind] = queued[1:]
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

// TestPullRequestRulesHoldInAnyOrder plays random things that a person, an agent and the forge might do.
func TestPullRequestRulesHoldInAnyOrder(t *testing.T) {
	for seed := range uint64(20) {
		s := &scenario{t: t}
		random := rand.New(rand.NewPCG(seed, 0))
		s.runLine("start solo {pr: {auto: [ci, comments, conflicts], target: {base: trunk}}}")
		for step := range 60 {
			choices := s.possiblePullCommands(step)
			command := choices[random.IntN(len(choices))]
			s.print("> %s", command)
			s.runLine(command)
			s.must(s.checkPullRules())
		}
		replayed, _ := json.Marshal(s.replay(s.log).PR)
		if live, _ := json.Marshal(s.run.PR); string(live) != string(replayed) {
			t.Fatalf("seed %d: the log gives\n%s\nand not\n%s", seed, replayed, live)
		}
	}
}

// possiblePullCommands returns the scenario lines that could come next. A line is repeated to make it more likely.
func (s *scenario) possiblePullCommands(step int) []string {
	commands := []string{
		"pr open {auto: [ci, comments]}", "pr stop", "revise More", "recover", "person resume", "person cancel",
		"hold pull", "free pull", "free pull",
		"next compare {cifiles: [ci.yml]}",
		"next compare {relation: diverged, join: {theirs: {commit: theirs}, marked: marked}}",
		"next update {unpushed: true}",
	}
	likely := func(command string) { commands = append(commands, command, command, command, command) }
	for _, a := range s.run.Agents {
		if a.Turn != nil {
			likely(string(a.ID) + " writes a")
			likely(string(a.ID) + " writes a")
		}
	}
	for _, item := range s.run.Inbox {
		for _, option := range item.Options {
			number := strings.TrimPrefix(string(item.ID), string(s.run.Trace)+"-")
			likely(fmt.Sprintf("answer %s %s", number, option))
		}
	}
	job := s.pullJob()
	if job != nil {
		commands = append(commands, "pr fails {error: No}", "pr fails {error: Later, temporary: true}")
	}
	if job != nil && job.Watch != nil {
		commands = append(commands, "pr sees {state: closed}", "pr sees {conflicts: [a]}")
		likely(fmt.Sprintf("pr sees {ci: failed, failed: [{id: job%d}]}", step))
		// The comment's id stays the same for ten steps, so that several polls find the same comment. The author of the
		// comment x has no write access, and checkPullRules looks for its body in the plans.
		likely(fmt.Sprintf("pr sees {comments: [{id: c%d, can_write: true}, {id: x, body: OUTSIDER}]}", step/10))
	}
	return commands
}

// checkPullRules checks what must always hold. It works from the log, and not from the core's own counts.
func (s *scenario) checkPullRules() error {
	const maxAutomaticRounds = 3 // This repeats the core's constant of the same name.
	automaticRounds := 0
	roundIsAutomatic := false
	replied := map[core.CommentID]bool{}
	for i, e := range s.log {
		switch f := e.Data.(type) {
		case core.FixRoundStarted:
			roundIsAutomatic = f.Automatic
		case core.RunRevised:
			// The revision of a round comes right after the step await_run. One that a person asks for does not.
			_, followsStep := s.log[i-1].Data.(core.PullStepped)
			if roundIsAutomatic && followsStep && e.Actor == core.Muster {
				automaticRounds++
				roundIsAutomatic = false
			}
		case core.PlanApproved:
			if strings.Contains(f.Plan.Describe(), "OUTSIDER") {
				return fmt.Errorf("event %d gives an agent a comment from someone without write access", e.Seq)
			}
		case core.FixRoundEnded:
			roundIsAutomatic = false
			for _, reply := range f.Replies {
				if replied[reply.To] {
					return fmt.Errorf("comment %s is answered twice", reply.To)
				}
				replied[reply.To] = true
			}
		}
	}
	job := s.pullJob()
	pr := s.run.PR
	switch {
	case automaticRounds > maxAutomaticRounds:
		return fmt.Errorf("there were %d automatic rounds, want at most %d", automaticRounds, maxAutomaticRounds)
	case job != nil && job.Watch == nil && !s.run.Settled():
		return fmt.Errorf("the step %s goes on while the run changes the branch", pr.Step)
	case pr.Active() && job == nil && len(s.run.Inbox) == 0:
		return fmt.Errorf("the step %s waits for nothing", pr.Step)
	case !pr.Active() && s.run.Settled() && len(s.run.Inbox) > 0:
		return fmt.Errorf("an item is left at the step %s, where the inbox would not list it", pr.Step)
	}
	return nil
}
