package tui

import (
	"errors"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// call asks the daemon, and shows a refusal.
func call[Req, Reply any](m *model, endpoint api.Call[Req, Reply], req Req, done func(Reply)) {
	callOr(m, endpoint, req, func() {}, done)
}

// callOr is call with something to undo after a refusal. A dialog that is being submitted
// stays open until the answer comes, so that a refusal costs the person none of their text.
func callOr[Req, Reply any](m *model, endpoint api.Call[Req, Reply], req Req, undo func(), done func(Reply)) {
	d := m.dialog
	if d != nil && d.state == submitting {
		d.state = awaiting
	} else {
		d = nil
	}
	fetch(m.ctx, m, func() (Reply, error) { return endpoint.Do(m.ctx, m.client, req) }, func(reply Reply, err error) {
		if err != nil {
			undo()
		}
		open := d != nil && m.dialog == d
		switch {
		case err != nil && open:
			d.state, d.problem = editing, err.Error()
			if d.refused != nil {
				d.refused(err)
			}
		case errors.Is(err, api.ErrGone):
			m.fail(errors.New("the daemon is not there: try again once it is back"))
		case err != nil:
			m.fail(err)
		default:
			if open {
				m.dialog = nil
			}
			done(reply)
		}
	})
}

// command gives the run in view a command, and says so once it has taken effect.
func (m *model) command(c core.Command, said string) {
	call(
		m,
		api.Do,
		api.DoRequest{Run: string(m.run.Trace), Input: core.Input{Command: c}},
		func(core.Status) { m.tell(said) },
	)
}
