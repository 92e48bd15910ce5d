package catalog

import (
	"context"
	"io"
	"iter"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/internal/wait"
)

const (
	// batchDelay is how long to wait for further changes after one has come, so that they are yielded together.
	batchDelay = 20 * time.Millisecond
	// pollInterval is used only if files cannot be watched, as when the system's limit on watchers is reached.
	pollInterval = 2 * time.Second
	// eventBufferSize is how many file events may wait to be handled.
	eventBufferSize = 256
)

// Watch yields the runs of all repositories immediately, and again after every change, until ctx ends. Between changes
// it uses no CPU, unless it cannot watch files and has to poll.
func Watch(ctx context.Context, stateHome string) iter.Seq[Machine] {
	return func(yield func(Machine) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w, err := newWatcher(stateHome)
		if err != nil {
			poll(ctx, stateHome, yield)
			return
		}
		defer w.fileWatcher.Close()
		w.rescan()
		for yield(w.machine(ctx)) {
			if !w.awaitChange(ctx) {
				return
			}
		}
	}
}

// poll reads and yields all runs every pollInterval, until ctx ends or yield returns false.
func poll(ctx context.Context, stateHome string, yield func(Machine) bool) {
	for yield(Load(ctx, stateHome)) {
		if wait.For(ctx, pollInterval) != nil {
			return
		}
	}
}

// watcher keeps what it has read of the machine up to date.
type watcher struct {
	stateHome   string
	fileWatcher *fsnotify.Watcher
	checkouts   map[Folder]*checkout
	// daemons holds a connection to each daemon that has a live run. Nothing is sent on it. It is only there to show when
	// the daemon exits.
	daemons    map[Folder]net.Conn
	daemonGone chan Folder
}

func newWatcher(stateHome string) (*watcher, error) {
	if err := os.MkdirAll(stateHome, 0o700); err != nil {
		return nil, err
	}
	fileWatcher, err := fsnotify.NewBufferedWatcher(eventBufferSize)
	if err != nil {
		return nil, err
	}
	if err := fileWatcher.Add(stateHome); err != nil {
		_ = fileWatcher.Close()
		return nil, err
	}
	return &watcher{
		stateHome:   stateHome,
		fileWatcher: fileWatcher,
		daemons:     map[Folder]net.Conn{},
		daemonGone:  make(chan Folder),
	}, nil
}

// rescan finds the repositories that are new or have moved, and reads their runs.
func (w *watcher) rescan() {
	known := w.checkouts
	w.checkouts = map[Folder]*checkout{}
	var unread []*checkout
	for _, c := range checkouts(w.stateHome) {
		folder := FolderOf(c.paths)
		if old := known[folder]; old != nil && old.paths == c.paths {
			w.checkouts[folder] = old
			continue
		}
		// The watch is added before the files are read, so that no change falls between the two.
		_ = os.Mkdir(string(folder), 0o700)   // The folder must exist to be watched, even before the first run.
		_ = w.fileWatcher.Add(string(folder)) // If this fails, the runs are read once and are never updated.
		w.checkouts[folder] = c
		unread = append(unread, c)
	}
	readAll(unread)
}

// awaitChange waits for a change, and reads it. It returns false when ctx ends.
func (w *watcher) awaitChange(ctx context.Context) bool {
	for changed := false; !changed; {
		select {
		case <-ctx.Done():
			return false
		case folder := <-w.daemonGone:
			delete(w.daemons, folder)
			changed = true
		case err := <-w.fileWatcher.Errors:
			slog.Debug("file events were lost, so every run is read again", "err", err)
			w.checkouts = nil // With no checkout known, rescan reads them all.
			w.rescan()
			changed = true
		case event := <-w.fileWatcher.Events:
			changed = w.handleEvent(event)
		}
	}
	if wait.For(ctx, batchDelay) != nil {
		return false
	}
	for range len(w.fileWatcher.Events) {
		w.handleEvent(<-w.fileWatcher.Events)
	}
	return true
}

// handleEvent reads the files that an event is about. It reports false if the event is not about a repository or a run.
func (w *watcher) handleEvent(event fsnotify.Event) bool {
	dir, name := filepath.Dir(event.Name), filepath.Base(event.Name)
	if dir == w.stateHome && (name == api.CheckoutsChanged || event.Has(fsnotify.Remove)) {
		w.rescan()
		return true
	}
	trace, isRun := traceOf(name)
	c := w.checkouts[Folder(dir)]
	if c == nil || !isRun {
		return false
	}
	c.readRun(trace)
	return true
}

// machine returns what has been read. It also connects to the daemon of each live run, if it has not done so yet.
func (w *watcher) machine(ctx context.Context) Machine {
	var m Machine
	for folder, c := range w.checkouts {
		if w.daemons[folder] == nil && c.needsDaemon() {
			w.connect(ctx, c.paths)
		}
		running := w.daemons[folder] != nil
		m.Repositories = append(m.Repositories, c.repository(running))
	}
	slices.SortFunc(m.Repositories, byName)
	return m
}

// connect opens a connection to a daemon if it is running, and reports on daemonGone when the connection ends.
func (w *watcher) connect(ctx context.Context, paths api.Paths) {
	conn, err := paths.Dial(ctx)
	if err != nil {
		return
	}
	w.daemons[FolderOf(paths)] = conn
	go func() {
		defer conn.Close()
		stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
		defer stopWatching()
		_, _ = io.Copy(io.Discard, conn) // This returns when either side closes the connection.
		select {
		case w.daemonGone <- FolderOf(paths):
		case <-ctx.Done():
		}
	}()
}
