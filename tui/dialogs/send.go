package dialogs

import (
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/attach"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Sending is a request with attachments. The files are read, and the request is made, in the background.
type Sending struct {
	// Paths are the files to attach.
	Paths []string
	// Done is called with the run's status once the request has succeeded.
	Done func(core.Status)
	// Refused is called if the request fails. It may be nil.
	Refused func()
}

// send reads the attachments, and makes the request with them.
func (s Sending) send(host *ui.Host, request func([]api.File) (core.Status, error)) {
	work := func() (core.Status, error) {
		files, err := attach.Read(s.Paths)
		if err != nil {
			return core.Status{}, err
		}
		return request(files)
	}
	ui.Request(host, work, s.Done, func() {
		if s.Refused != nil {
			s.Refused()
		}
	})
}

// Do gives a run a person's command. The plan goes with an approval, and may be nil.
func (s Sending) Do(host *ui.Host, run *watch.Run, command core.Command, plan *api.File) {
	req := api.DoRequest{Run: string(run.Trace), Input: core.Input{Command: command}, Plan: plan}
	s.send(host, func(files []api.File) (core.Status, error) {
		req.Attachments = files
		return api.Do.Do(host.Context, run.Repo.Client, req)
	})
}

func (s Sending) revise(host *ui.Host, run *watch.Run, req api.ReviseRequest) {
	req.Run = string(run.Trace)
	s.send(host, func(files []api.File) (core.Status, error) {
		req.Attachments = files
		return api.Revise.Do(host.Context, run.Repo.Client, req)
	})
}

func (s Sending) say(host *ui.Host, run *watch.Run, req api.SayRequest) {
	req.Run = string(run.Trace)
	s.send(host, func(files []api.File) (core.Status, error) {
		req.Attachments = files
		return api.Say.Do(host.Context, run.Repo.Client, req)
	})
}

// sending returns a request with the dialog's attachments, which shows a notice once it has succeeded.
func (c *Composer) sending(notice string) Sending {
	return Sending{Paths: c.Attached(), Done: func(core.Status) { c.host.ShowNotice(notice) }}
}
