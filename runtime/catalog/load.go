package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// checkout is what has been read of one repository.
type checkout struct {
	paths api.Paths
	runs  map[core.TraceID]Run
}

// checkouts returns the checkouts that still exist. Their runs are not read yet.
func checkouts(stateHome string) []*checkout {
	var found []*checkout
	for _, c := range api.Checkouts(stateHome) {
		if !c.Missing {
			found = append(found, &checkout{paths: c.Paths})
		}
	}
	return found
}

// readAll reads the runs of several checkouts concurrently.
func readAll(all []*checkout) {
	var reading sync.WaitGroup
	for _, c := range all {
		reading.Go(func() {
			c.runs = map[core.TraceID]Run{}
			for _, trace := range FolderOf(c.paths).Traces() {
				c.readRun(trace)
			}
		})
	}
	reading.Wait()
}

// readRun reads a run's file into c.runs. If the file is missing or damaged, the run is forgotten.
func (c *checkout) readRun(trace core.TraceID) {
	run, ok := FolderOf(c.paths).Read(trace)
	if !ok {
		delete(c.runs, trace)
		return
	}
	run.Repository = c.paths.Repo
	c.runs[trace] = run
}

func (c *checkout) needsDaemon() bool {
	for _, run := range c.runs {
		if run.needsDaemon() {
			return true
		}
	}
	return false
}

// repository describes the checkout. If the daemon is not running, each run that needs one is shown as paused by a
// crash. The next daemon will give the run that same state.
func (c *checkout) repository(daemonRunning bool) Repository {
	runs := slices.SortedFunc(maps.Values(c.runs), func(a, b Run) int { return b.Started.Compare(a.Started) })
	for i, run := range runs {
		if run.needsDaemon() && !daemonRunning {
			runs[i].State, runs[i].Paused = core.Paused, core.ByCrash
		}
	}
	return Repository{Path: c.paths.Repo, Runs: runs}
}

func daemonRunning(ctx context.Context, paths api.Paths) bool {
	conn, err := paths.Dial(ctx)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// Load reads the runs of all repositories whose state is in stateHome.
func Load(ctx context.Context, stateHome string) Machine {
	all := checkouts(stateHome)
	readAll(all)
	var m Machine
	for _, c := range all {
		running := c.needsDaemon() && daemonRunning(ctx, c.paths) // The daemon is dialled only if the answer matters.
		m.Repositories = append(m.Repositories, c.repository(running))
	}
	slices.SortFunc(m.Repositories, byName)
	return m
}

// CountItemsElsewhere counts the inbox items of all repositories except the one at the path repository.
func CountItemsElsewhere(stateHome, repository string) (items int) {
	others := slices.DeleteFunc(checkouts(stateHome), func(c *checkout) bool { return c.paths.Repo == repository })
	readAll(others)
	for _, c := range others {
		for _, run := range c.runs {
			items += len(run.Inbox)
		}
	}
	return items
}

// Status is a run's whole status with the repository that it belongs to.
type Status struct {
	core.Status
	Repository string `json:"repository,omitempty"`
}

// Statuses returns the status of every run in every repository, newest first.
func Statuses(ctx context.Context, stateHome string) []Status {
	var all []Status
	for _, c := range checkouts(stateHome) {
		folder := FolderOf(c.paths)
		running := daemonRunning(ctx, c.paths)
		for _, trace := range folder.Traces() {
			status, ok := folder.readStatus(trace)
			if !ok {
				continue
			}
			if !running && summarize(status).needsDaemon() {
				status.State, status.Paused = core.Paused, core.ByCrash
			}
			all = append(all, Status{Status: status, Repository: c.paths.Repo})
		}
	}
	slices.SortFunc(all, func(a, b Status) int { return b.Started.Compare(a.Started) })
	return all
}

// Has reports whether the folder has a run whose id starts with prefix.
func (f Folder) Has(prefix string) bool {
	return slices.ContainsFunc(f.Traces(), func(t core.TraceID) bool { return strings.HasPrefix(string(t), prefix) })
}

// Find returns the repositories that have a run whose id starts with prefix.
func Find(stateHome, prefix string) []api.Paths {
	var found []api.Paths
	for _, c := range checkouts(stateHome) {
		if FolderOf(c.paths).Has(prefix) {
			found = append(found, c.paths)
		}
	}
	return found
}
