package core

// Window is how much of a model's context is in use, in tokens.
type Window struct {
	Used      int64 `json:"used"`
	Size      int64 `json:"size"`
	Estimated bool  `json:"estimated,omitempty"`
}

// Percent is the share in use, or 0 if that is unknown.
func (w Window) Percent() int {
	if w.Size <= 0 {
		return 0
	}
	return int(w.Used * 100 / w.Size)
}

func (w Window) crowded() bool { return w.Percent() >= 70 }

func (r *Run) summarizerOf(a *Agent) *Agent {
	if !a.Context.crowded() {
		return nil
	}
	return find(r.live, func(b *Agent) bool { return b.Role == Summarizer && b.Parent == a.ID && b.Live() })
}

// AgentCompacted records that an agent goes on in a fresh conversation, with a
// summary of the old one. Without a summary it goes on as it was.
type AgentCompacted struct {
	Summary string `json:"summary,omitempty"`
}

func (f AgentCompacted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Context = Window{}
	if f.Summary == "" {
		return
	}
	a.Summary, a.Session, a.Lost = f.Summary, "", true
	a.Launch++
	if a.Due != "" {
		a.Due = Resumption
	}
}

// compact ends a summarizer. Its failure needs no person, since providers
// compact by themselves as a last resort.
func (d *decision) compact(summarizer *Agent) {
	var f AgentCompacted
	if report := summarizer.Report; report != nil && report.Success {
		f.Summary = report.Summary
	}
	d.endAgent(summarizer)
	d.onAgent(d.Agent(summarizer.Parent), f)
}
