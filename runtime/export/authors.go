package export

import (
	"cmp"
	"context"
	"errors"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// author is who wrote some lines. The zero author is nobody: the lines were there already.
type author struct {
	Type     string       `json:"-"` // Agent Trace's word
	Trace    core.TraceID `json:"trace_id"`
	Task     core.TaskID  `json:"task_id"`
	Agent    core.AgentID `json:"agent_id"`
	Provider string       `json:"provider"`
	Model    string       `json:"model,omitempty"`
	vendor   string
}

var (
	human   = author{Type: "human"}
	unknown = author{Type: "unknown"}
)

// and is the author of lines that either of two may have written. It is never one model.
func (a author) and(b author) author {
	switch {
	case a == b || a == author{}:
		return b
	case b == author{}:
		return a
	case a.Type == "ai" && b.Type == "ai":
		return author{Type: "ai"}
	}
	return author{Type: "mixed"}
}

// draft is what a task's workspace held at some moment, and who made it so from the draft before.
type draft struct {
	commit core.Commit
	by     author
}

// move is a change to the branch. If several had a hand in it, drafts are how it came about, from the task's base on.
type move struct {
	to     core.Commit
	by     author
	drafts []draft
}

// desk follows who works in one task's workspace.
type desk struct {
	drafts  []draft
	working author // since the last draft
	epoch   int    // of the workspace, when the latest turn began
	held    bool   // by a person
}

// commit adds a draft. Of those in a row by one author, only the last tells anything.
func (d *desk) commit(c core.Commit, by author) {
	if n := len(d.drafts); n > 0 && d.drafts[n-1].commit == c {
		return
	} else if n > 1 && d.drafts[n-1].by == by {
		d.drafts = d.drafts[:n-1]
	}
	d.drafts = append(d.drafts, draft{c, by})
}

func (d *desk) snapshot(s *core.Snapshot) {
	if s != nil {
		d.commit(s.Commit, cmp.Or(d.working, unknown))
		d.working = author{}
	}
}

func (d *desk) note(r *core.Run, t *core.Task, e core.Event) {
	_, stopping := e.Data.(core.TurnEnded) // a person gets the workspace only once the turn has ended
	if _, job := e.Data.(core.JobEnded); d.held && (job || !t.TakenOver) && !stopping {
		d.working = d.working.and(human)
	}
	d.held = t.TakenOver
	a := r.Agent(e.Agent)
	switch f := e.Data.(type) {
	case core.TaskStarted:
		d.commit(t.Files, author{})
	case core.TaskRebased:
		d.commit(f.Files, author{})
	case core.TurnStarted:
		if a.Role.Writes() {
			d.epoch = t.Epoch
			d.working = d.working.and(
				author{"ai", r.Trace, t.ID, a.ID, a.Backend.Provider, a.Backend.Model, vendorOf(r, a.Backend).models},
			)
		}
	case core.TurnEnded:
		if a.Role.Writes() && d.epoch == t.Epoch {
			d.snapshot(f.Snapshot)
		}
	case core.JobEnded:
		d.snapshot(f.Snapshot)
	}
}

var errFarEnough = errors.New("the log has been read far enough")

// moves reads from the log how the branch got from the run's base to its tip. With a last event, it stops there.
func (x *exporter) moves(ctx context.Context, last core.Seq) (moves []move, err error) {
	desks := map[core.TaskID]*desk{}
	err = x.fold(ctx, func(e core.Event) (err error) {
		if t := x.run.Task(e.Task); t != nil {
			desks[t.ID] = cmp.Or(desks[t.ID], &desk{})
			desks[t.ID].note(x.run, t, e)
		}
		switch f := e.Data.(type) {
		case core.RunStarted:
			moves, err = x.inherited(ctx, f.Fork)
		case core.BranchMoved:
			moves = append(moves, move{to: f.Commit, by: human})
		case core.TaskMerged:
			moves = append(moves, desks[e.Task].merged(f.Commit))
			delete(desks, e.Task)
		}
		if e.Seq == last {
			return cmp.Or(err, errFarEnough)
		}
		return err
	})
	if errors.Is(err, errFarEnough) {
		err = nil
	}
	return moves, err
}

func (d *desk) merged(c core.Commit) move {
	var all author
	for _, draft := range d.drafts {
		all = all.and(draft.by)
	}
	if all.Agent != "" || all == human {
		return move{to: c, by: all}
	}
	return move{to: c, by: cmp.Or(all, unknown), drafts: append(d.drafts, draft{commit: c})}
}

// inherited are the moves of the run that this one was forked from, for as long as that is kept.
func (x *exporter) inherited(ctx context.Context, fork *core.ForkState) ([]move, error) {
	if fork == nil {
		return nil, nil
	}
	parent := *x
	parent.Trace, parent.run = fork.From, core.New(fork.From)
	moves, err := parent.moves(ctx, fork.At)
	if errors.Is(err, storage.ErrNoRun) {
		return []move{{to: fork.Tip.Commit, by: unknown}}, nil
	}
	return moves, err
}
