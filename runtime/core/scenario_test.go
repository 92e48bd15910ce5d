package core_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
)

var update = flag.Bool("update", false, "rewrite the scenarios' expected output")

// TestScenarios plays the files in testdata. A line that starts with ">" is a
// command, and the indented lines below it are what must follow. Arguments are YAML.
//
//	start WORKFLOW {goal, plan, settings, ...}  a new run, with any fields of core.Start, on coretest.Settings
//	WHO COMMAND {...}                           any command, from an agent or "person"
//	answer N OPTION {...}                       to the Nth item that was opened
//	AGENT plans {...} | writes FILE... | reports | approves | rejects | escalates
//	                                            its closing call, and the end of its turn;
//	                                            writes is reports with these files changed
//	AGENT review {verdict, summary, criteria}   needed for a task with criteria, since approves sends none
//	AGENT ends {...}                            the end of its turn alone
//	next JOB fails CMD | flaky CMD | conflicts FILE | errors | forgets | finds COMMIT
//	next JOB edits CMD | stamps CMD | drops COMMIT
//	                                            a command that stamps makes its edit on the base too
//	next proof gives {...}                      the result of the experiments
//	hold JOB, free JOB                          any other job but a timer succeeds at once
//	recover, revise TEXT, reopen {text, task, chat}, fork {settings}, fork after EVENT
//	pr ...                                      see runPullCommand
//	show status | goal | evidence | inbox | item N | brief AGENT
//
// An agent's id is its profile and its task's number, such as code-1 or reviewer-1. Tasks start in the order of their
// urgency, which need not be the plan's order.
//
// A turn never ends by itself, even after the output says "cancel AGENT". To end it then, write
// AGENT ends {outcome: interrupted}.
func TestScenarios(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txt")
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			want, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			s := &scenario{t: t}
			for line := range strings.Lines(string(want)) {
				if !strings.HasPrefix(line, " ") {
					s.out.WriteString(line)
				}
				if command, ok := strings.CutPrefix(line, "> "); ok {
					s.runLine(strings.TrimSpace(command))
				}
			}
			if *update {
				s.must(os.WriteFile(name, []byte(s.out.String()), 0o644))
			} else if diff := udiff.Unified("want", "got", string(want), s.out.String()); diff != "" {
				t.Errorf("if this is right, run with -update:\n%s", diff)
			}
		})
	}
}

// scenario holds the state of one scenario file while its lines are run.
type scenario struct {
	t           *testing.T
	out         strings.Builder
	run         *core.Run
	log         []core.Event
	now         time.Time
	commitCount int // commitCount is how many commits have been made.

	nextResults map[string][]string   // nextResults says how the next jobs of each kind will end.
	held        map[string]bool       // Jobs of these kinds stay in progress.
	outcomes    map[core.JobID]string // outcomes has the entry of nextResults that each job was given.
}

func (s *scenario) must(err error) {
	if err != nil {
		s.t.Fatalf("%v, after:\n%s", err, s.out.String())
	}
}

// parse reads YAML into a value by its JSON names, and returns the value. Fields that the YAML lacks are left as they
// are.
func parse[T any](s *scenario, args string, into T) T {
	var value any // The YAML is decoded only to be encoded as JSON.
	s.must(yaml.Unmarshal([]byte(cmp.Or(args, "{}")), &value))
	data, err := json.Marshal(value)
	s.must(err)
	s.must(json.Unmarshal(data, &into))
	return into
}

func cutWord(line string) (first, rest string) {
	first, rest, _ = strings.Cut(line, " ")
	return first, rest
}

// runLine runs one command of a scenario, and then the jobs that follow from it.
func (s *scenario) runLine(line string) {
	verb, rest := cutWord(line)
	object, args := cutWord(rest)
	switch verb {
	case "start":
		base := core.Base{Point: core.Point{Commit: "base", Tree: "base"}}
		defaults := core.RunStarted{Goal: "Goal", Branch: "run", Base: base, Settings: coretest.Settings(object)}
		start := parse(s, args, core.Start{RunStarted: defaults})
		s.commitCount = 0
		s.begin(start)
	case "answer":
		option, args := cutWord(args)
		s.do("person", parse(s, args, core.Answer{Item: itemID(object), Option: core.Option(option)}))
	case "next":
		s.nextResults[object] = append(s.nextResults[object], args)
	case "hold", "free":
		s.held[object] = verb == "hold"
	case "recover":
		s.run = s.replay(s.log)
		s.do("", core.Recover{})
	case "revise":
		s.do("person", core.Revise{Text: rest, Head: s.commit()})
	case "pr":
		s.runPullCommand(object, args)
	case "reopen":
		s.do("person", parse(s, rest, core.Revise{Head: s.run.Tip}))
	case "fork":
		s.fork(rest)
	case "show":
		s.show(object, args)
	default:
		s.runCommandOf(core.AgentID(verb), object, args)
	}
	s.doJobs()
}

func itemID(n string) core.ItemID { return core.ItemID("r-" + n) }

// begin replaces the scenario's run with a new one.
func (s *scenario) begin(start core.Start) {
	s.run = core.New("r")
	s.log = nil
	s.nextResults = map[string][]string{}
	s.held = map[string]bool{"timer": true}
	s.outcomes = map[core.JobID]string{}
	if start.Plan != nil {
		start.Plan = new(withTitles(*start.Plan))
	}
	s.do("person", start)
}

// withTitles gives each task its id in upper case as a title if it has none, so that a scenario need not write one.
func withTitles(p core.Plan) core.Plan {
	for i := range p.Tasks {
		p.Tasks[i].Title = cmp.Or(p.Tasks[i].Title, strings.ToUpper(string(p.Tasks[i].ID)))
	}
	return p
}

// fork replaces the run with a fork of it. args is either "after EVENT" or the fork's settings.
func (s *scenario) fork(args string) {
	past := s.run
	if event, ok := strings.CutPrefix(args, "after "); ok {
		index := slices.IndexFunc(s.log, func(e core.Event) bool { return string(e.Type) == event })
		past = s.replay(s.log[:index+1])
		args = ""
	}
	settings := parse(s, args, past.Settings)
	s.begin(core.Start{RunStarted: past.Fork(past.Options, settings)})
}

// replay is like replayLog, and fails the test on an error.
func (s *scenario) replay(log []core.Event) *core.Run {
	r, err := replayLog(log)
	s.must(err)
	return r
}

// replayLog rebuilds a run from its events. It first passes them through JSON, as storing them would.
func replayLog(log []core.Event) (*core.Run, error) {
	var stored []core.Event
	data, err := json.Marshal(log)
	err = cmp.Or(err, json.Unmarshal(data, &stored))
	r := core.New(log[0].Trace)
	for _, e := range stored {
		err = cmp.Or(err, r.Apply(e))
	}
	return r, err
}

// do gives the core a command, and prints what follows. who is an agent's id, "person", or "" for muster itself.
func (s *scenario) do(who core.AgentID, c core.Command) {
	s.now = s.now.Add(time.Second)
	in := core.Input{Time: s.now, Agent: who, Command: c}
	if who == "person" {
		in.Agent = ""
		in.Actor = core.Person("ada")
	}
	events, reply, err := s.run.Decide(in)
	if err != nil {
		s.print("refused: %v", err)
	} else if reply.Granted {
		s.print("granted")
	}
	s.log = append(s.log, events...)
	for _, e := range events {
		s.printEvent(e)
	}
}

// runCommandOf runs a line that starts with an agent's id or with "person".
func (s *scenario) runCommandOf(who core.AgentID, verb, args string) {
	verdicts := map[string]core.Verdict{"approves": core.Approved, "rejects": core.Rejected, "escalates": core.Escalated}
	switch verb {
	case "plans":
		s.do(who, core.SubmitPlan{Plan: withTitles(parse(s, args, core.Plan{}))})
		s.endTurn(who, "")
	case "writes", "reports":
		s.do(who, core.Report{Summary: string(who) + " did it", Success: true})
		changes := "{path: " + strings.ReplaceAll(args, " ", "}, {path: ") + "}"
		s.endTurn(who, "{snapshot: {changes: ["+changes+"]}}")
	case "approves", "rejects", "escalates":
		if args != "" {
			s.must(fmt.Errorf("%s takes no arguments: use the command review, and then ends", verb))
		}
		s.do(who, core.Review{Verdict: verdicts[verb], Summary: string(who) + " " + verb})
		s.endTurn(who, "")
	case "ends":
		s.endTurn(who, args)
	default:
		input := fmt.Sprintf("{type: %s, command: %s}", verb, cmp.Or(args, "{}"))
		s.do(who, parse(s, input, core.Input{}).Command)
	}
}

// endTurn ends an agent's turn. Unless a snapshot is given, its workspace is as it was.
func (s *scenario) endTurn(who core.AgentID, args string) {
	a := s.run.Agent(who)
	if a == nil || a.Turn == nil {
		s.must(fmt.Errorf("%s is in no turn", who))
		return
	}
	s.do(who, core.AgentStarted{Launch: a.Turn.Launch, Session: "session", Dir: "dir"})
	end := parse(s, args, core.TurnEnded{Turn: a.Turn.N, Outcome: core.Finished})
	switch {
	case a.Role.HasTrial() && end.Snapshot != nil:
		end.Snapshot.Point = s.commit()
	case !a.Role.Writes():
		end.Snapshot = nil
	case end.Snapshot == nil:
		end.Snapshot = s.run.Task(a.Task).Attempt().Work
	default:
		made := s.commit()
		end.Snapshot.Point = core.Point{Commit: made.Commit, Tree: cmp.Or(end.Snapshot.Tree, made.Tree)}
		// The verb "reports" names no file, which gives one change with an empty path.
		end.Snapshot.Changes = slices.DeleteFunc(end.Snapshot.Changes, func(c core.Change) bool { return c.Path == "" })
	}
	s.do(who, end)
}

// commit returns a new made-up commit. The commits are named c1, c2 and so on.
func (s *scenario) commit() core.Point {
	s.commitCount++
	return point(fmt.Sprint("c", s.commitCount))
}

// doJobs ends every job that the run wants and that the scenario does not hold. Each line `free timer` lets one timer
// expire.
func (s *scenario) doJobs() {
	for again := true; again; {
		again = s.finishPullJob()
		for _, desired := range s.run.DesiredEffects() {
			if job := desired.Effect().Job; job != nil && !s.held[job.Kind()] {
				if job.Timer != nil {
					s.held["timer"] = true
				}
				again = true
				s.do("", s.result(job))
				break
			}
		}
	}
}

// result returns how a job ends. It succeeds, unless a `next` line has said otherwise.
func (s *scenario) result(job *core.Job) core.JobEnded {
	if job.Round.N == 0 { // The later rounds of a job keep the outcome that its first round was given.
		s.outcomes[job.ID] = ""
		if nextResults := s.nextResults[job.Kind()]; len(nextResults) > 0 {
			s.outcomes[job.ID] = nextResults[0]
			s.nextResults[job.Kind()] = nextResults[1:]
		}
	}
	how, what := cutWord(s.outcomes[job.ID])
	end := core.JobEnded{Job: job.ID, Round: job.Round.N}
	switch {
	case how == "errors":
		end.Error = "disk full"
	case how == "forgets":
		// The worker gives an empty result.
	case how == "finds":
		end.Point = core.Point{Commit: core.Commit(what), Tree: core.Tree(what)}
	case how == "drops":
		end.Point = core.Point{Commit: "base", Tree: "base"}
		end.Branch.Dropped = []core.Commit{core.Commit(what)}
	case how == "fails" && (what == job.Setup || what == job.Install):
		end.Checks = []core.CheckResult{{Command: what, Setup: true, Install: what == job.Install, Exit: 1}}
	case job.Check != nil:
		for _, c := range job.Check.Commands {
			fails := how == "fails" || (how == "flaky" && job.Round.N == 0)
			edits := how == "stamps" || (how == "edits" && job.Round.Reason != core.FilesEdited)
			failed := c == what && fails
			result := core.CheckResult{Command: c, Passed: !failed, Exit: 1, Output: "its output"}
			if c == what && edits {
				result.Edits = &core.Edits{Changes: []core.Change{{Path: how, Added: 1}}, Diff: "+its change"}
			}
			end.Checks = append(end.Checks, result)
		}
	case job.Proof != nil || job.Overlay != nil || job.NetDiff != nil:
		s.proofResult(job, what, &end)
	case job.Merge != nil:
		end.Point = s.commit()
		end.Conflicts = strings.Fields(what)
		// As in git, merging an attempt onto its own base gives the attempt's tree.
		if attempt := s.run.Task(job.Task).Attempt(); attempt.Base == job.Merge.Onto {
			end.Point.Tree = attempt.Work.Tree
		}
	case job.Advance != nil:
		end.Point.Commit = job.Advance.To
	case job.Snapshot != nil && !job.Snapshot.Discard:
		end.Snapshot = &core.Snapshot{Point: s.commit(), Changes: []core.Change{{Path: "found"}}}
	}
	return end
}
