package worker

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proc"
)

// setupServices is what a run's setups have left running, such as a database. A
// setup counts as done only while that lives, so the nonce is part of its stamp.
type setupServices struct {
	nonce     string
	leftovers map[int]*proc.Process // by slot
}

// servicesOf is called with w.mu held.
func (w *Worker) servicesOf(trace core.TraceID) *setupServices {
	if w.services[trace] == nil {
		w.services[trace] = &setupServices{rand.Text(), map[int]*proc.Process{}}
	}
	return w.services[trace]
}

// replaceLeftovers stops what any earlier setup left in this slot, and keeps p in its place.
func (b *activeWorkspace) replaceLeftovers(p *proc.Process) {
	number := b.slot.Number
	var old []*proc.Process
	b.w.mu.Lock()
	for _, f := range b.w.services {
		if f.leftovers[number] != nil {
			old = append(old, f.leftovers[number])
			delete(f.leftovers, number)
		}
	}
	if p != nil {
		b.w.servicesOf(b.request.Trace).leftovers[number] = p
	}
	b.w.mu.Unlock()
	for _, p := range old {
		p.Stop()
	}
}

// StopServices stops what a run's setups left running.
func (w *Worker) StopServices(trace core.TraceID) {
	w.mu.Lock()
	f := w.services[trace]
	delete(w.services, trace)
	w.mu.Unlock()
	if f == nil {
		return
	}
	var stopping sync.WaitGroup
	for _, p := range f.leftovers {
		stopping.Go(p.Stop)
	}
	stopping.Wait()
}

// runSetup runs setup, unless it has run here with the manifests that a commit
// has. It returns a result only if setup failed.
func (b *activeWorkspace) runSetup(
	ctx context.Context,
	site core.Environment,
	at core.Commit,
	rec *recorder,
) (*core.CheckResult, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used = true
	stamp, err := b.stamp(ctx, site, at)
	if err != nil {
		return nil, err
	}
	if needed, err := b.slot.NeedsSetup(ctx, stamp); !needed || err != nil {
		return nil, err
	}
	b.replaceLeftovers(nil)
	if stamp == "" {
		return nil, nil
	}
	if site.Setup != "" {
		result, err := b.run(ctx, command{line: site.Setup, timeout: site.Timeout, rec: rec, keep: b.replaceLeftovers})
		result.Setup = true
		if err != nil || !result.Passed {
			return &result, err
		}
	}
	return nil, b.slot.SetStamp(ctx, stamp)
}

// stamp stands for a site's furnishing. With none it is empty, so that a slot loses any that it has from before.
func (b *activeWorkspace) stamp(ctx context.Context, site core.Environment, at core.Commit) (string, error) {
	if site.Setup == "" && site.Teardown == "" && len(site.Copy) == 0 {
		return "", nil
	}
	b.w.mu.Lock()
	nonce := b.w.servicesOf(b.request.Trace).nonce
	b.w.mu.Unlock()
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %q %q", nonce, site.Setup, site.Copy)
	if site.Setup != "" {
		files, err := b.w.Repo.Files(ctx, at)
		if err != nil {
			return "", err
		}
		for _, f := range files {
			if policy.IsManifest(f.Path) {
				fmt.Fprintf(hash, " %q %s", f.Path, f.Blob)
			}
		}
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil)), nil
}

// teardown undoes setup, so that the workspace's next user gets it afresh.
func (b *activeWorkspace) teardown() {
	site := b.currentRequest().Environment
	if site.Teardown == "" {
		return
	}
	result, err := b.run(context.Background(), command{line: site.Teardown, timeout: site.Timeout})
	if err != nil || !result.Passed {
		slog.Error("teardown failed", "dir", b.slot.Dir, "err", err, "output", result.Output)
	}
	b.replaceLeftovers(nil)
	if err := b.slot.ClearStamp(); err != nil {
		slog.Error("forgetting a setup", "dir", b.slot.Dir, "err", err)
	}
}
