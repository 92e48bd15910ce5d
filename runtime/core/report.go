package core

import (
	"errors"
	"strings"
)

// Report is the closing call of an executor, a developer, a tester, a summarizer or a coordinator. Models read the
// jsonschema tags.
type Report struct {
	Summary       string       `json:"summary" jsonschema:"What you did, and what a task that builds on it must know."`
	Success       bool         `json:"success" jsonschema:"False if you cannot finish; a person is then asked."`
	CommitMessage string       `json:"commit_message,omitempty" jsonschema:"Subject and body for the whole task, in the style of the repository's recent commits. Describe only the change."`
	SelfTest      string       `json:"self_test,omitempty" jsonschema:"What you ran, and the result."`
	Artifacts     []ArtifactID `json:"artifacts,omitempty" jsonschema:"Ids from put_artifact."`
	Risks         []string     `json:"risks,omitempty"`
	OpenQuestions []string     `json:"open_questions,omitempty"`
	Verification  []string     `json:"verification_commands,omitempty" jsonschema:"Only for a tester: the commands that run its tests."`
	WrongTests    string       `json:"wrong_tests,omitempty" jsonschema:"Only if a tester's test is wrong: why."`
}

// Describe is the report as text.
func (r Report) Describe() string {
	var b strings.Builder
	b.WriteString(r.Summary + "\n")
	writeField(&b, "Self-test: ", r.SelfTest)
	writeField(&b, "Artifacts: ", commaList(r.Artifacts))
	writeField(&b, "Risk: ", r.Risks...)
	writeField(&b, "Open question: ", r.OpenQuestions...)
	return strings.TrimRight(b.String(), "\n")
}

// gaveUp reports whether there is a report, and it says that the agent could not finish.
func (r *Report) gaveUp() bool { return r != nil && !r.Success }

func (r Report) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if err := checkText("the summary", r.Summary); err != nil {
		return err
	}
	closesWithReport := a.Role.Writes() || a.Role.writesTests() || a.Role.isHelper() || d.run.coordinates(a)
	if !closesWithReport {
		return Invalidf("a %s does not close with report_to_parent", a.Role)
	}
	for _, id := range r.Artifacts {
		if _, ok := d.run.Artifacts[id]; !ok {
			return Invalidf("%q is not an artifact of this run: give the id that put_artifact returned", id)
		}
	}
	workRemains := d.run.unfinished > 0 || d.run.Proposal != nil
	if a.Role.plans() && r.Success && workRemains {
		return errors.New(
			"some tasks have not ended: delegate them and end your turn to wait, or cancel them; list_tasks shows which")
	}
	if err := d.testers.checkReport(a, r); err != nil {
		return err
	}
	d.emitForAgent(a, ReportSubmitted(r))
	return nil
}

// ReportSubmitted records a [Report]. It takes effect when the agent's turn ends.
type ReportSubmitted Report

func (f ReportSubmitted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Report, a.MadeClosingCall = (*Report)(&f), true
	a.Trial.restart()
}
