package dialogs

import (
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/attach"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Sender makes a request that has attachments. It reads the files and makes the request in the background.
type Sender struct {
	// Paths are the files to attach.
	Paths []string
	// Plan is the person's edited plan, which [Sender.Do] sends with an approval. It is nil for any other request.
	Plan *api.File
	// Done is called with the run's status once the request has succeeded.
	Done func(core.Status)
	// Refused is called if the request fails. It may be nil.
	Refused func()
}

// send reads the attachments, and makes the request with them.
func (s Sender) send(host *ui.Host, request func([]api.File) (core.Status, error)) {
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

// Do gives a run a person's command.
func (s Sender) Do(host *ui.Host, run *watch.Run, command core.Command) {
	req := api.CommandRequest{Run: string(run.Trace), Input: core.Input{Command: command}, Plan: s.Plan}
	s.send(host, func(files []api.File) (core.Status, error) {
		req.Attachments = files
		return api.Command.Do(host.Context, run.Repo.Client, req)
	})
}

func (s Sender) revise(host *ui.Host, run *watch.Run, req api.ReviseRequest) {
	req.Run = string(run.Trace)
	s.send(host, func(files []api.File) (core.Status, error) {
		req.Attachments = files
		return api.Revise.Do(host.Context, run.Repo.Client, req)
	})
}

func (s Sender) say(host *ui.Host, run *watch.Run, req api.SayRequest) {
	req.Run = string(run.Trace)
	s.send(host, func(files []api.File) (core.Status, error) {
		req.Attachments = files
		return api.Say.Do(host.Context, run.Repo.Client, req)
	})
}

// sender returns a Sender for the dialog's attachments, which shows a notice once its request has succeeded.
func (c *Composer) sender(notice string) Sender {
	return Sender{Paths: c.Attached(), Done: func(core.Status) { c.host.ShowNotice(notice) }}
}
