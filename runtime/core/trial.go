package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
)

// maxTrialCommands bounds the commands that one closing call can have muster run.
const maxTrialCommands = 20

// Trial is muster's run of the commands in a tester's or a reviewer's closing call, on the files that the agent wrote.
type Trial struct {
	// Files is the agent's workspace at the end of its latest turn, compared with the commit that it started from.
	Files *Snapshot `json:"files,omitempty"`
	// Allowed and Refused are the commands that a person has allowed or refused to have run.
	Allowed []string `json:"allowed,omitempty"`
	Refused []string `json:"refused,omitempty"`
	// At is the commit that the commands run on, and Results is how they went. A new closing call clears both.
	At      *Point        `json:"at,omitempty"`
	Results []CheckResult `json:"results,omitempty"`
	// Reported says that the agent has been told that its commands did not fail as they should. It is told only once.
	Reported bool `json:"reported,omitempty"`
}

// restart makes the trial run again for a new closing call. The person's answers still hold.
func (t *Trial) restart() { t.At, t.Results = nil, nil }

// TrialCommandAnswered records a person's answer about one command of a trial.
type TrialCommandAnswered struct {
	Command string `json:"command"`
	Allowed bool   `json:"allowed"`
}

func (f TrialCommandAnswered) apply(r *Run, e Event) {
	trial := &r.Agent(e.Agent).Trial
	if f.Allowed {
		trial.Allowed = append(trial.Allowed, f.Command)
	} else {
		trial.Refused = append(trial.Refused, f.Command)
	}
}

// TrialReported records that an agent is told that its commands did not fail as they should.
type TrialReported struct{}

func (TrialReported) apply(r *Run, e Event) { r.Agent(e.Agent).Trial.Reported = true }

// trialRules run the commands that a tester or a reviewer hands in, as far as the permission rules allow.
type trialRules struct {
	*decision
	inbox       *inboxRules
	jobs        *jobRules
	mail        *mailRules
	permissions *permissionRules
}

// checkAndReplace checks the commands of an agent's new closing call, and returns an error if one of them can never be
// run. Otherwise it drops the jobs and the inbox items of the agent's earlier trial. The parameter field is the name of
// the tool's argument that holds the commands, for use in the error.
func (r *trialRules) checkAndReplace(a *Agent, field string, commands []string) error {
	if len(commands) > maxTrialCommands {
		return Invalidf("%s: muster runs at most %d commands", field, maxTrialCommands)
	}
	if err := r.run.validator().commands(commands); err != nil {
		return Invalidf("%s: %v", field, err)
	}
	for _, command := range commands {
		decided := r.permissions.evaluate(a, r.permissions.checkRequest(command))
		if decided.Verdict == policy.Deny {
			return Invalidf("%s: `%s` is not allowed: %s", field, command, decided.Reason)
		}
	}
	r.jobs.drop(func(j *Job) bool { return j.Agent == a.ID })
	r.inbox.withdraw(filter(a.items, func(item *Item) bool { return item.Trial }))
	return nil
}

// advance takes an agent's trial one step further: it asks for permissions, makes the commit, or runs the commands.
// It reports whether the trial is over. The commit has the files of base, with the agent's version of paths.
func (r *trialRules) advance(a *Agent, commands []string, base Commit, paths []string) (over bool) {
	trial, t := &a.Trial, r.run.Task(a.Task)
	commands = except(distinct(commands), trial.Refused)
	switch {
	case len(commands) == 0 || trial.Files == nil || trial.Results != nil:
		return true
	case r.run.Jobs.has(func(j *Job) bool { return j.Agent == a.ID }):
		// The trial's previous step has not ended.
	case trial.At != nil:
		r.jobs.start(t, Job{Agent: a.ID, Check: &CheckJob{Purpose: OnTrial, At: *trial.At, Commands: commands}})
	default:
		asked := r.askPerson(a, commands)
		if !asked {
			layers := []Layer{{From: trial.Files.Commit, Paths: paths}}
			overlay := &OverlayJob{Purpose: ForTrial, Base: base, Onto: base, Layers: layers}
			r.jobs.start(t, Job{Agent: a.ID, Overlay: overlay})
		}
	}
	return false
}

// askPerson opens an item for each command that the rules do not allow, and reports whether there were any.
func (r *trialRules) askPerson(a *Agent, commands []string) (asked bool) {
	for _, command := range except(commands, a.Trial.Allowed) {
		request := r.permissions.checkRequest(command)
		if r.permissions.evaluate(a, request).Verdict == policy.Allow {
			continue
		}
		detail := fmt.Sprintf("The %s of task %s wants muster to run this as a test.", a.Role, a.Task)
		item := permissionItem(r.permissions.policyFor(a), request, detail)
		item.Task, item.Agent, item.Trial = a.Task, a.ID, true
		r.inbox.open(item)
		asked = true
	}
	return asked
}

// report tells an agent that its commands did not fail as they should. If the agent has been told that before, report
// does nothing and returns false.
func (r *trialRules) report(a *Agent, results []CheckResult, advice string) (told bool) {
	if a.Trial.Reported {
		return false
	}
	r.emitForAgent(a, TrialReported{})
	r.mail.post(a, Mail{Reason: ForEvent, Text: strings.TrimSpace(describeResults(results) + "\n\n" + advice)})
	return true
}

func describeResults(results []CheckResult) string {
	parts := make([]string, len(results))
	for i, c := range results {
		parts[i] = c.Describe()
	}
	return strings.Join(parts, "\n\n")
}

// trialCommands returns the commands of a task's tester, and those with which its reviewers have shown faults.
func (t *Task) trialCommands() []string {
	var commands []string
	if t.Tests != nil {
		commands = slices.Clone(t.Tests.Commands)
	}
	for _, reproduction := range t.Reproductions {
		commands = append(commands, commandsOf(reproduction.Failures)...)
	}
	return commands
}
