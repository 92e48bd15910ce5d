package worker

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

const (
	maxDetail = 256 << 10
	maxLinks  = 40 // in one path; no system follows more
)

// Permit puts a request to the run.
func (l *listener) Permit(ctx context.Context, r acp.Request) bool {
	answer, ok := l.consult(ctx, core.AskPermission{Request: l.request(r), Detail: text.Shorten(r.Diff, maxDetail)})
	return ok && answer.Grants()
}

// Elicit puts a question to the person.
func (l *listener) Elicit(ctx context.Context, q acp.Question) (string, bool) {
	answer, ok := l.consult(ctx, core.AskHuman{Question: q.Text, Options: q.Options, Holds: true})
	return answer.Said(), ok
}

func (l *listener) consult(ctx context.Context, c core.Command) (core.Answer, bool) {
	t := l.current.Load()
	if t == nil {
		return core.Answer{}, false
	}
	defer t.clock.hold()()
	answer, err := l.w.Host.Ask(ctx, l.trace, core.Input{Agent: l.spec.Agent, Command: c})
	return answer, err == nil
}

// request states what is asked as the rules read it, with links followed.
func (l *listener) request(r acp.Request) policy.Request {
	slot := l.workspace.slot
	req := policy.Request{Action: policy.Action(r.Kind), Command: r.Command, URL: r.URL,
		Root: resolve(slot.Dir), Dir: resolve(r.Dir), Temp: resolve(slot.Tmp)}
	for _, path := range r.Paths {
		req.Paths = append(req.Paths, resolve(path))
	}
	switch {
	case r.Server == acp.Muster:
		req.Action, req.Tool = policy.Own, r.Tool
	case r.Server != "":
		req.Tool = r.Server + "/" + r.Tool
	case r.Command == "" && r.URL == "" && len(r.Paths) == 0, r.Kind == acp.Other:
		req.Tool = cmp.Or(r.Tool, r.Title)
	}
	return req
}

// resolve follows the links in an absolute path whose end need not exist yet. It leaves any other path as it is.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	resolved, names := "/", strings.Split(path, "/")
	for links := 0; len(names) > 0; {
		resolved, names = filepath.Join(resolved, names[0]), names[1:]
		target, err := os.Readlink(resolved)
		if err != nil || links == maxLinks {
			continue
		}
		resolved = filepath.Dir(resolved)
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		links, names = links+1, append(strings.Split(target, "/"), names...)
	}
	return resolved
}
