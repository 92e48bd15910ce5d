package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/runtime/proof/filekind"
)

// maxEvidenceFiles bounds the files that the evidence lists by name.
const maxEvidenceFiles = 200

// Evidence is what muster itself knows of a run's merged work. `status`, the UI and the report all open with it.
type Evidence struct {
	// Files lists the changed files by path, and MoreFiles counts those for which there was no room.
	Files     []Change `json:"files,omitempty"`
	MoreFiles int      `json:"more_files,omitempty"`
	// NowPassing lists the checks that fail without the work and pass with it.
	NowPassing []string `json:"now_passing,omitempty"`
	// Unproven lists the tasks whose tests were not shown to notice their change.
	Unproven []EvidenceItem `json:"unproven,omitempty"`
	// The proof puts small faults into the changed lines. Untested lists the lines in which no test noticed the fault.
	// NotTried lists the tasks in which some lines got no fault, each with the reason.
	Untested []UntestedLine `json:"untested,omitempty"`
	NotTried []EvidenceItem `json:"not_tried,omitempty"`
	// Touched lists the existing tests and the build files that were changed.
	Touched []EvidenceItem `json:"touched,omitempty"`
	// Risks and Questions are the executors' own words.
	Risks     []EvidenceItem `json:"risks,omitempty"`
	Questions []EvidenceItem `json:"open_questions,omitempty"`
	// Exceptions lists overrides, waivers, and whatever else weakens the result.
	Exceptions []EvidenceItem `json:"exceptions,omitempty"`
}

// EvidenceItem is one entry of the evidence. Both fields are untrusted text, and either may be empty.
type EvidenceItem struct {
	// Code is the short text that the item starts with, such as a path, a command, a task's id, a flag or a label.
	Code string `json:"code,omitempty"`
	Text string `json:"text,omitempty"`
}

// EvidenceSection is a titled part of the evidence, ready to be shown.
type EvidenceSection struct {
	Title string
	// Warning says that the items are reasons to look more closely.
	Warning bool
	Items   []EvidenceItem
	// More counts further items that the evidence does not hold.
	More int
}

// Sections returns the parts of the evidence that are not empty, in the order in which they are shown.
func (e Evidence) Sections() []EvidenceSection {
	var files, passing, untested []EvidenceItem
	for _, c := range e.Files {
		files = append(files, EvidenceItem{Code: c.Path, Text: fmt.Sprintf("+%d -%d", c.Added, c.Removed)})
	}
	for _, command := range e.NowPassing {
		passing = append(passing, EvidenceItem{Code: command})
	}
	for _, line := range e.Untested {
		untested = append(untested, EvidenceItem{Code: line.String(), Text: line.Fault + " went unnoticed"})
	}
	sections := []EvidenceSection{
		{Title: "Changed files", Items: files, More: e.MoreFiles},
		{Title: "Checks that went from failing to passing", Items: passing},
		{Title: "Unproven tasks", Warning: true, Items: e.Unproven},
		{Title: "Changed lines that no test notices", Warning: true, Items: untested},
		{Title: "Not tried with small faults", Items: e.NotTried},
		{Title: "Existing tests and build files that were touched", Warning: true, Items: e.Touched},
		{Title: "Risks, in the executors' words", Warning: true, Items: e.Risks},
		{Title: "Open questions, in the executors' words", Warning: true, Items: e.Questions},
		{Title: "Overrides, waivers and other exceptions", Warning: true, Items: e.Exceptions},
	}
	return filter(sections, func(s EvidenceSection) bool { return len(s.Items) > 0 })
}

// EvidenceOf gathers the evidence on everything that a run has merged so far.
func EvidenceOf(r *Run) Evidence {
	var e Evidence
	e.addChanges(r)
	for _, t := range tasksWithCurrentProof(r) {
		e.addProof(r, t)
	}
	for _, t := range r.Tasks {
		if a := t.Attempt(); t.Stage == TaskDone && a != nil {
			e.addTouched(t, a)
			e.addDoubts(r, t, a.Report)
		}
	}
	// The deferred checks failed on the base, and a person asked for them to be fixed.
	deferred := r.unwaived(r.Deferred)
	e.NowPassing = union(e.NowPassing, r.passedOn(r.Tip.Tree, deferred))
	// A command that was waived, excused or retired is no evidence for the result.
	finalChecks := r.FinalChecks()
	e.NowPassing = filter(e.NowPassing, func(command string) bool { return slices.Contains(finalChecks, command) })
	e.Touched, e.Risks, e.Questions = distinct(e.Touched), distinct(e.Risks), distinct(e.Questions)
	e.Exceptions = slices.Concat(runExceptions(r), taskExceptions(r))
	return e
}

// addChanges lists the changed files and the untested lines. It takes them from the run's net diff if that is up to
// date, and otherwise adds up those of the tasks.
func (e *Evidence) addChanges(r *Run) {
	var all []Change
	if net := r.NetDiff; net != nil && net.Span == r.Diff() {
		all, e.Untested = net.Changes, net.Untested
	} else {
		sums := map[string]Change{}
		for _, t := range r.Tasks {
			for _, c := range mergedChanges(t) {
				sum := sums[c.Path]
				sums[c.Path] = Change{Path: c.Path, Added: sum.Added + c.Added, Removed: sum.Removed + c.Removed}
			}
		}
		all = slices.SortedFunc(maps.Values(sums), func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
		for _, ofTask := range untestedLines(r) {
			e.Untested = append(e.Untested, ofTask.Lines...)
		}
	}
	e.Files = all[:min(len(all), maxEvidenceFiles)]
	e.MoreFiles = len(all) - len(e.Files)
}

func (e *Evidence) addProof(r *Run, t *Task) {
	if proof := ProofOf(r, t); proof.State == ProofUnproven {
		e.Unproven = append(e.Unproven, EvidenceItem{Code: string(t.ID), Text: proof.Reason})
	}
	result := t.Attempt().Experiments
	if result == nil {
		return
	}
	e.NowPassing = append(e.NowPassing, result.FailedOnOldCode...)
	if result.Faults.Incomplete != "" {
		e.NotTried = append(e.NotTried, EvidenceItem{Code: string(t.ID), Text: result.Faults.Incomplete})
	}
}

// addTouched lists the existing tests and the build files that a task has changed. Those that the proof's experiments
// looked at come first, with what was found.
func (e *Evidence) addTouched(t *Task, a *Attempt) {
	result := valueOr(a.Experiments, ProofResult{})
	listed := map[string]bool{}
	add := func(file, code, text string) {
		listed[file] = true
		e.Touched = append(e.Touched, EvidenceItem{Code: code, Text: text})
	}
	for _, expectation := range result.Expectations {
		add(expectation.Path, expectation.String(), "the old tests fail; "+expectation.Describe())
	}
	for _, file := range result.AlteredTests {
		if !listed[file] {
			add(file, file, "altered; the old tests "+passOrFail(result.OldTestsFailure))
		}
	}
	for _, file := range result.AlteredChecks {
		add(file, file, "changes how the checks run; run the old way, they "+passOrFail(result.OldChecksFailure))
	}
	unlisted := filter(mergedChanges(t), func(c Change) bool { return !listed[c.Path] })
	for _, c := range unlisted {
		switch kind := filekind.Of(c.Path); {
		case kind == filekind.Test && c.Removed > 0 && a.Experiments == nil:
			// If the experiments were run, AlteredTests has already given the altered tests.
			add(c.Path, c.Path, "altered")
		case kind == filekind.CheckConfig || kind == filekind.Manifest:
			add(c.Path, c.Path, "")
		}
	}
}

func passOrFail(failure *CheckResult) string {
	if failure == nil {
		return "still pass"
	}
	return "fail"
}

// Describe says how the place read before, and how it reads now.
func (m ChangedExpectation) Describe() string {
	switch {
	case m.Old == "":
		return "added `" + m.New + "`"
	case m.New == "":
		return "removed `" + m.Old + "`"
	}
	return "was `" + m.Old + "`, is now `" + m.New + "`"
}

// addDoubts lists the risks and the open questions in a task's report, which may be nil.
func (e *Evidence) addDoubts(r *Run, t *Task, report *Report) {
	if report == nil {
		return
	}
	id := textIf(len(r.Tasks) > 1, string(t.ID)) // The only task of a run need not be named.
	for _, risk := range report.Risks {
		e.Risks = append(e.Risks, EvidenceItem{Code: id, Text: risk})
	}
	for _, question := range report.OpenQuestions {
		e.Questions = append(e.Questions, EvidenceItem{Code: id, Text: question})
	}
}

// runExceptions explains the run's flags. It also says if the branch has commits that no task made.
func runExceptions(r *Run) (items []EvidenceItem) {
	add := func(flag Flag, text string) { items = append(items, EvidenceItem{Code: string(flag), Text: text}) }
	for _, o := range r.Overrides {
		what := "the result"
		if o.Task != "" {
			what = "task " + string(o.Task)
		}
		note := fmt.Sprintf("%s accepted %s in spite of this: %s", o.By.Name(), what, o.What)
		if o.Why != "" {
			note += " (Their reason: " + o.Why + ")"
		}
		add(Overridden, note)
	}
	for _, command := range r.Waived {
		if slices.Contains(r.WaivedOnWork, command) {
			add(Waiver, "`"+command+"` failed on this run's work, and a person accepted that.")
		} else {
			add(Waiver, "`"+command+"` failed before the work began, and a person chose not to count it.")
		}
	}
	if hasPersonsCommits(r) {
		note := "The branch also has commits that no task made, and no experiment was run on those."
		if r.NetDiff == nil || r.NetDiff.Span != r.Diff() {
			note += " Their files are not listed."
		}
		items = append(items, EvidenceItem{Text: note})
	}
	for _, flag := range r.Flags() {
		switch flag {
		case Unchecked:
			add(flag, "The run has no check, so nothing shows that the result works.")
		case Partial:
			unmerged := taskIDs(r, func(t *Task) bool {
				// Once the run is done, the plan's tasks have done the work of a conversation that was handed over.
				isReplaced := IsHandedOver(r, t) && r.State == Done
				return t.Stage != TaskDone && !isReplaced
			})
			add(flag, "These tasks were not merged: "+unmerged+".")
		case Unconfined:
			add(flag, "The agents could write wherever the user can.")
		}
	}
	return items
}

// taskExceptions explains the flags Empty, Flaky and SuspectedTimeout. It also names the checks and tests that no
// longer count for a task, and the work that a task left out.
func taskExceptions(r *Run) (items []EvidenceItem) {
	for _, flag := range []Flag{Empty, Flaky, SuspectedTimeout} {
		// With the proof off, an empty change has no flag, but the evidence must still say so.
		flagApplies := func(t *Task) bool { return slices.Contains(t.Flags, flag) || (flag == Empty && t.endedEmpty()) }
		ids := taskIDs(r, flagApplies)
		if ids != "" {
			items = append(items, EvidenceItem{Code: string(flag), Text: "Task " + ids + ": " + flag.Meaning() + "."})
		}
	}
	for _, t := range r.Tasks {
		for _, command := range t.Retired {
			note := fmt.Sprintf("A later plan dropped the check `%s` of task %s.", command, t.ID)
			items = append(items, EvidenceItem{Code: "retired", Text: note})
		}
		if a := t.Attempt(); t.Stage == TaskDone && a != nil && a.Work != nil {
			for _, note := range a.Work.Notes {
				items = append(items, EvidenceItem{Code: string(t.ID), Text: note})
			}
		}
		if t.Stage == TaskDone && t.Tests != nil && t.Attempt().dispute() != "" {
			note := fmt.Sprintf("The reviewer of task %s let the executor set the tester's tests aside, for this reason: %s",
				t.ID, t.Attempt().dispute())
			items = append(items, EvidenceItem{Code: "disputed", Text: note})
		}
	}
	return items
}

// endedEmpty reports whether a task is done although it has produced nothing.
func (t *Task) endedEmpty() bool {
	return t.Stage == TaskDone && t.Merged == nil && t.Attempt() != nil && !t.Attempt().hasArtifacts()
}

func (a *Attempt) hasArtifacts() bool { return a.Report != nil && len(a.Report.Artifacts) > 0 }

// taskIDs lists the ids of the tasks that match, as text for a message.
func taskIDs(r *Run, match func(*Task) bool) string {
	var ids []string
	for _, t := range filter(r.Tasks, match) {
		ids = append(ids, string(t.ID))
	}
	return shortList(ids)
}

var flagMeanings = map[Flag]string{
	Flaky:            "a check failed and then passed",
	SuspectedTimeout: "the executor ran out of time",
	Overridden:       "a person accepted work that had been halted",
	Unproven:         "the tests were not shown to notice the change",
	TestsChanged:     "the tests or checks as they were before fail on the new code",
	Empty:            "the change is empty, so nothing was merged",
}

// Meaning explains a task's flag in a few words.
func (f Flag) Meaning() string { return flagMeanings[f] }
