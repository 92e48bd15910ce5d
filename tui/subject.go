package tui

import (
	"context"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// subject is the run in view, with the person's place in each view of it.
type subject struct {
	run     *core.Run // nil when there is none
	log     *history
	archive Archive
	player  *player // nil unless in replay
	digest  digest

	// scope ends when another run comes into view.
	scope context.Context
	end   context.CancelFunc

	overview
	inbox    inbox
	diff     diffView
	timeline timeline
}

func (s *subject) close() {
	if s.run != nil {
		s.end()
		s.closePanes()
	}
}

func (m *model) setSubject(run *core.Run, archive Archive, log *history) {
	var comments []comment
	if m.run != nil && m.run.Trace == run.Trace {
		comments = m.diff.comments
	}
	m.subject.close()
	m.subject = subject{run: run, log: log, archive: archive, overview: newOverview(), diff: diffView{comments: comments}}
	m.scope, m.end = context.WithCancel(m.ctx)
	m.dialog = nil
	m.goTo(onOverview)
}

// open brings a run into view, live.
func (m *model) open(trace core.TraceID) {
	call(m, api.State, api.RunRequest{Run: string(trace)}, m.watch)
}

func (m *model) watch(run *core.Run) {
	m.setSubject(run, daemonRun{m.client, string(run.Trace)}, newHistory())
	m.subscribe()
}

// subscribe follows the log. The run is shown from its state at once, while the
// events before that fill in the history.
func (m *model) subscribe() {
	ctx, stop := context.WithCancel(m.scope)
	release := context.AfterFunc(m.link.ctx, stop)
	req := api.LogRequest{Run: string(m.run.Trace), After: core.Seq(len(m.log.events)), Follow: true}
	m.spawn(func() {
		defer release()
		for e, err := range m.client.Events(ctx, req) {
			if err != nil {
				break
			}
			m.post(ctx, func() { m.fold(e) })
		}
		m.post(ctx, func() {
			stop()
			m.lose()
		})
	})
}

func (m *model) fold(e core.Event) {
	if e.Seq != core.Seq(len(m.log.events))+1 {
		return
	}
	m.log.add(e)
	if e.Seq <= m.run.Seq {
		return
	}
	if err := m.run.Apply(e); err != nil {
		m.subject.close()
		m.subject, m.dialog = subject{}, nil
		m.showRuns()
		m.fail(err)
	}
}

// resubscribe takes up what a lost daemon cut off.
func (m *model) resubscribe() {
	if m.screen == onRuns {
		m.loadRuns()
	}
	if m.run != nil {
		m.closePanes()
	}
	if m.live() {
		m.subscribe()
	}
}

// live reports whether the run in view takes commands.
func (m *model) live() bool { return m.run != nil && m.player == nil }

func (m *model) moving() bool { return m.live() && !m.run.State.Ended() }

// now is the moment in view.
func (m *model) now() time.Time {
	if m.player != nil {
		return m.player.now
	}
	return m.clock()
}

// digest is what every frame needs and takes the whole run to work out.
type digest struct {
	of       moment
	waiting  []core.InboxEntry
	flags    []core.Flag
	spent    core.Spent
	merged   int
	critical map[core.TaskID]bool
}

// moment changes whenever the run or its history does.
type moment struct {
	seq    core.Seq
	events int
}

func (m *model) refresh() {
	at := moment{m.run.Seq, len(m.log.events)}
	if at == m.digest.of {
		return
	}
	run := m.run
	d := digest{
		of:       at,
		waiting:  run.InboxEntries(),
		flags:    run.Flags(),
		spent:    run.Spent(),
		critical: map[core.TaskID]bool{},
	}
	for _, t := range run.Tasks {
		if t.Stage == core.TaskDone {
			d.merged++
		}
	}
	if path := run.CriticalPath(); len(path) > 1 {
		for _, t := range path {
			d.critical[t.ID] = true
		}
	}
	m.digest = d
	m.growTree()
	m.inbox.sync(d.waiting, m.screen == onInbox && m.live())
}
