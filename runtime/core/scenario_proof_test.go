package core_test

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// proofResult fills in the result of a proof job, a net diff job or an overlay job. given is the YAML from the line
// `next proof gives {...}`, and becomes the result of the experiments. If it is empty, every command fails on the old
// code.
func (s *scenario) proofResult(job *core.Job, given string, end *core.JobEnded) {
	switch {
	case job.Proof != nil && given != "":
		end.Proof = new(parse(s, given, core.ProofResult{}))
	case job.Proof != nil:
		end.Proof = &core.ProofResult{FailedOnOldCode: slices.Concat(job.Proof.Verification, job.Proof.Checks)}
	case job.NetDiff != nil:
		end.NetDiff = &core.NetDiff{Span: job.NetDiff.Span, Changes: []core.Change{{Path: "net"}}}
	case job.Overlay != nil:
		end.Snapshot = &core.Snapshot{Point: s.commit()}
		if work := s.run.Task(job.Task).Attempt().Work; work != nil {
			end.Snapshot.Changes = slices.Clone(work.Changes)
		}
		for _, layer := range job.Overlay.Layers {
			if layer.From != job.Overlay.Base && len(layer.Paths) > 0 {
				end.Snapshot.Changes = append(end.Snapshot.Changes, core.Change{Path: layer.Paths[0]})
			}
		}
	}
}

// printProofEvent prints the events of the proof.
func (s *scenario) printProofEvent(e core.Event) {
	switch f := e.Data.(type) {
	case core.AttemptReturned, core.ProofJudged, core.TestsSettled, core.FaultReproduced:
		s.print("%s %s", e.Task, e.Describe())
	case core.JobStarted:
		if f.Proof != nil {
			s.print("experiments on %s against %s: %v %v", f.Proof.At.Commit, f.Proof.Base, f.Proof.Verification, f.Proof.Checks)
		}
		if f.Overlay != nil {
			var layers []string
			for _, layer := range f.Overlay.Layers {
				layers = append(layers, strings.Join(layer.Paths, " ")+" from "+string(layer.From))
			}
			s.print("overlay for the %s on %s: %s", f.Overlay.Purpose, f.Overlay.Onto, strings.Join(layers, "; "))
		}
	}
}

func (s *scenario) showEvidence() {
	s.print("title: %s", core.TitleOf(s.run))
	for _, section := range core.EvidenceOf(s.run).Sections() {
		s.print("%s:", section.Title)
		for _, item := range section.Items {
			s.print("- %s", strings.TrimSpace(item.Code+" "+item.Text))
		}
	}
}
