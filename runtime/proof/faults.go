package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proof/filekind"
	"github.com/muster/muster/runtime/proof/internal/source"
)

// A faultyLine is a changed line, with the faults that are still to be tried in it.
type faultyLine struct {
	path     string
	text     string // text is the whole file, as the attempt has it.
	faults   []source.Fault
	tried    bool // At least one fault has been put in.
	untested bool // The tests have failed to notice one of the faults.
}

// tryFaults is the third experiment. It puts small faults into the changed lines, one at a time, and runs the commands
// that failed on the old code. If the new tests are embedded in source files, it runs every command.
func (e *experiments) tryFaults(ctx context.Context) error {
	commands := slices.Clone(e.result.FailedOnOldCode)
	if len(e.result.EmbeddedTests) > 0 {
		commands = e.commands()
	}
	if len(commands) == 0 || e.job.FaultTime <= 0 {
		return nil
	}
	lines, err := e.faultyLines(ctx)
	if err != nil || len(lines) == 0 {
		return err
	}
	if !e.workspace.CanIsolate() {
		e.result.Faults.Incomplete = "there is no sandbox here that makes it safe to run broken code"
		return nil
	}
	// The quickest command runs first. It probably runs only the tests that are about this change.
	slices.SortStableFunc(commands, func(a, b string) int { return cmp.Compare(e.job.Took[a], e.job.Took[b]) })
	if err := e.workspace.Reset(ctx, e.job.At.Commit); err != nil {
		return err
	}
	trial := &faultTrial{workspace: e.workspace, deadline: time.Now().Add(e.job.FaultTime)}
	err = trial.calibrate(ctx, commands, e.job.Took)
	if err == nil && len(trial.commands) > 0 {
		err = trial.tryAll(ctx, lines)
	}
	e.result.Faults = trial.result
	return err
}

// faultyLines returns the added lines of the product's code into which a fault can be put.
func (e *experiments) faultyLines(ctx context.Context) ([]*faultyLine, error) {
	var perFile [][]*faultyLine
	for _, f := range e.change.filesOfKind(filekind.Source) {
		added := map[int]bool{} // It is true for the number of each added line.
		for _, line := range f.lines {
			if line.Added {
				added[line.Number] = true
			}
		}
		if len(f.lines) == 0 || e.configuresTests(f) {
			continue
		}
		after, err := e.change.read(ctx, e.job.At.Commit, f.path)
		if err != nil {
			return nil, err
		}
		var lines []*faultyLine
		for _, faults := range source.Faults(f.path, after.text, func(number int) bool { return added[number] }) {
			lines = append(lines, &faultyLine{path: f.path, text: after.text, faults: faults})
		}
		perFile = append(perFile, lines)
	}
	return interleave(perFile), nil
}

// interleave takes one line from each file in turn, so that a short time is shared among the files.
func interleave(perFile [][]*faultyLine) []*faultyLine {
	var all []*faultyLine
	for i := 0; ; i++ {
		lengthBefore := len(all)
		for _, lines := range perFile {
			if i < len(lines) {
				all = append(all, lines[i])
			}
		}
		if len(all) == lengthBefore { // No file has a line left.
			return all
		}
	}
}

// A faultTrial tries faults until none is left or its deadline has passed.
type faultTrial struct {
	workspace Workspace
	deadline  time.Time
	// commands pass without a fault. The one that last noticed a fault comes first.
	commands []Command
	result   core.FaultResult
}

// calibrate keeps the commands that pass in isolation when there is no fault, and gives each a time limit. A command
// that needs one of the host's services fails there, and would seem to notice every fault.
func (t *faultTrial) calibrate(ctx context.Context, commands []string, tookAsCheck map[string]time.Duration) error {
	for _, command := range commands {
		// A command may take half of the time that is left, so that some remains for the faults.
		allowed := time.Until(t.deadline) / 2
		result := core.CheckResult{TimedOut: true} // This stands if there is no time left to run the command.
		if allowed > 0 {
			var err error
			result, err = t.workspace.Run(ctx, Command{Line: command, Timeout: allowed, Isolated: true})
			if err != nil {
				return err
			}
		}
		switch {
		case result.Passed:
			// A test cache may have made this run quick, so the time that the command took as a check counts too.
			limit := 5*time.Second + 3*max(result.Took, tookAsCheck[command])
			t.commands = append(t.commands, Command{Line: command, Timeout: limit, Isolated: true})
		case result.TimedOut:
			t.result.Incomplete = fmt.Sprintf("`%s` takes too long for limits.proof", command)
		default:
			t.result.Incomplete = fmt.Sprintf("`%s` fails when the host's services are closed to it", command)
		}
	}
	return nil
}

// tryAll tries the faults of all the lines. Every line gets its first fault before any line gets its second.
func (t *faultTrial) tryAll(ctx context.Context, lines []*faultyLine) error {
	defer func() {
		slices.SortFunc(t.result.Untested, func(a, b core.UntestedLine) int {
			return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
		})
	}()
	for queue := slices.Clone(lines); len(queue) > 0; queue = queue[1:] {
		line := queue[0]
		// This line is already reported as untested. Its other faults could only show that the tests notice something, so
		// they are skipped once that is known.
		if line.untested && t.result.Noticed > 0 {
			continue
		}
		outcome, err := t.try(ctx, line)
		if err != nil {
			return err
		}
		if outcome == outOfTime {
			triedLines := slices.DeleteFunc(slices.Clone(lines), func(l *faultyLine) bool { return !l.tried })
			t.result.Incomplete = fmt.Sprintf("limits.proof ran out, with %d of %d lines tried", len(triedLines), len(lines))
			return nil
		}
		if outcome == unnoticed && t.workspace.IsPrebuilt(line.path) {
			// The tests may have run a build that lacks the fault.
			t.result.Incomplete = "install or setup builds " + line.path + " before a fault can be put into it"
			continue
		}
		t.record(line, outcome)
		line.faults = line.faults[1:]
		if len(line.faults) > 0 {
			queue = append(queue, line)
		}
	}
	return nil
}

// A faultOutcome is what happened when the commands ran on code with a fault.
type faultOutcome int

const (
	unnoticed   faultOutcome = iota // Every command passed.
	noticed                         // A command failed, or ran past its own time limit.
	notCompiled                     // The fault broke the build, which says nothing about the tests.
	outOfTime                       // The trial's deadline came first.
)

// record adds the outcome of a line's next fault to the result.
func (t *faultTrial) record(line *faultyLine, outcome faultOutcome) {
	line.tried = true
	if outcome == notCompiled {
		return
	}
	t.result.Tried++
	if outcome == noticed {
		t.result.Noticed++
		return
	}
	if !line.untested {
		line.untested = true
		t.result.Untested = append(t.result.Untested, core.UntestedLine{
			SourceLine: core.SourceLine{Path: line.path, Line: line.faults[0].Line},
			Fault:      line.faults[0].Description,
		})
	}
}

// try puts in a line's next fault, runs the commands until one fails, and takes the fault out again.
func (t *faultTrial) try(ctx context.Context, line *faultyLine) (faultOutcome, error) {
	faultyText := line.faults[0].Apply(line.text)
	if err := t.workspace.Overwrite(line.path, faultyText); err != nil {
		return 0, err
	}
	outcome, runErr := t.runCommands(ctx)
	restoreErr := t.workspace.Overwrite(line.path, line.text)
	return outcome, cmp.Or(runErr, restoreErr)
}

// runCommands runs the commands until one fails. If that one has noticed the fault, it is moved to the front.
func (t *faultTrial) runCommands(ctx context.Context) (faultOutcome, error) {
	for i, command := range t.commands {
		left := time.Until(t.deadline)
		if left <= 0 {
			return outOfTime, nil
		}
		isCutByDeadline := left < command.Timeout
		command.Timeout = min(command.Timeout, left)
		result, err := t.workspace.Run(ctx, command)
		switch {
		case err != nil:
			return 0, err
		case result.Passed:
			continue
		case result.TimedOut && isCutByDeadline:
			return outOfTime, nil
		case didNotCompile(result.Output):
			return notCompiled, nil
		}
		t.commands[0], t.commands[i] = t.commands[i], t.commands[0]
		return noticed, nil
	}
	return unnoticed, nil
}
