package agenthome

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/internal/wait"
)

const (
	// mirrorInterval is how often the mirror checks the files when no change has been reported. It also renews its locks
	// that often, well before a lock counts as abandoned.
	mirrorInterval   = 2 * time.Second
	lockPollInterval = 20 * time.Millisecond
)

// A loginMirror shares a log-in whose refresh token works only once.
//
// Agents cannot be given the user's own file. Some would need to write its whole folder, where they could add
// settings that the user's client runs. For others, an entry in the file itself can name a command.
//
// So muster's agents share a folder that has only a copy of the file, and the mirror keeps the two files in step. It
// copies the user's file to the agents. It copies only refreshed tokens back to the user.
//
// Some clients take a lock to refresh a token. While a client holds the lock on one side, the mirror holds the lock on
// the other. Agents that take no lock wait in a refreshQueue instead.
type loginMirror struct {
	layout    acp.RotatingLogin
	usersFile string
	homes     int    // homes counts the homes that use the mirror. It is guarded by Store.mu.
	stop      func() // stop ends the background work that start began, and waits for it.

	mu           sync.Mutex
	user, agents loginFolder
	// digestFile records the tokens that both sides last had. It shows which side has changed since, even after
	// muster was killed. It is out of the agents' reach.
	digestFile string
	// replacedDuringRefresh is set when the agents' tokens were replaced while an agent held its lock. That agent may
	// have read the old ones.
	replacedDuringRefresh bool
}

// acquireLogin returns the mirror of a log-in file, and starts it if no other home uses it. The caller releases it.
func (s *Store) acquireLogin(layout acp.RotatingLogin, usersFile string) (*loginMirror, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.logins[usersFile]
	if m == nil {
		dir := filepath.Join(s.dir, "logins", fmt.Sprintf("%.8x", sha256.Sum256([]byte(usersFile))))
		m = &loginMirror{
			layout:     layout,
			usersFile:  usersFile,
			user:       loginFolder{dir: filepath.Dir(usersFile), layout: layout, followsLinks: true},
			agents:     loginFolder{dir: filepath.Join(dir, "shared"), layout: layout},
			digestFile: filepath.Join(dir, "digests.json"),
		}
		if err := m.start(); err != nil {
			return nil, fmt.Errorf("share the log-in in %s: %w", usersFile, err)
		}
		s.logins[usersFile] = m
	}
	m.homes++
	return m, nil
}

// releaseLogin ends one home's use of a mirror. The last use stops the mirror, brings the user's file up to date, and
// deletes the agents' copy. If the user's file cannot be updated, the copy is kept for the next mirror to take the
// tokens from.
func (s *Store) releaseLogin(m *loginMirror) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.homes--
	if m.homes > 0 {
		return
	}
	delete(s.logins, m.usersFile)
	m.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.copyChanges()
	m.user.unlock()
	if err == nil { // Otherwise the agents' copy may be the only one that is still valid.
		err = os.RemoveAll(filepath.Dir(m.digestFile)) // That folder also holds the agents' folder.
	}
	if err != nil {
		slog.Error("ending a shared log-in", "err", err)
	}
}

func (m *loginMirror) start() error {
	if err := os.MkdirAll(m.agents.dir, 0o700); err != nil {
		return err
	}
	changed, stopWatching := m.watch()
	if err := m.update(); err != nil {
		stopWatching()
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { m.run(ctx, changed) })
	m.stop = func() {
		cancel()
		running.Wait()
		stopWatching()
	}
	return nil
}

// watch reports changes in both folders. If the system has no watches left, the mirror relies on its interval.
func (m *loginMirror) watch() (changed <-chan fsnotify.Event, stop func()) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		slog.Warn("watching a log-in", "err", err)
		return nil, func() {}
	}
	go func() {
		for err := range watcher.Errors {
			slog.Warn("watching a log-in", "err", err)
		}
	}()
	if err := errors.Join(watcher.Add(m.user.dir), watcher.Add(m.agents.dir)); err != nil {
		slog.Warn("watching a log-in", "err", err)
	}
	return watcher.Events, func() { watcher.Close() }
}

// run calls update whenever a log-in file or a lock changes, and at every interval, until ctx ends.
func (m *loginMirror) run(ctx context.Context, changed <-chan fsnotify.Event) {
	ticker := time.NewTicker(mirrorInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case event := <-changed:
			name := filepath.Base(event.Name)
			isFileOrLock := name == filepath.Base(m.layout.File) || name == m.layout.Lock
			// Renewing a lock is reported as Chmod, so reacting to that would never end.
			if !isFileOrLock || event.Op == fsnotify.Chmod {
				continue
			}
		}
		if err := m.update(); err != nil {
			slog.Error("sharing a log-in", "err", err)
		}
	}
}

// update makes each side's lock and file follow the other's. It releases a lock only after the copy, so that the next
// client to take the lock reads the new tokens.
func (m *loginMirror) update() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	agentIsRefreshing := m.agents.lockedByClient()
	userIsRefreshing := m.user.lockedByClient()
	if agentIsRefreshing {
		m.user.lock()
	} else {
		m.replacedDuringRefresh = false
	}
	if userIsRefreshing {
		m.agents.lock()
	}
	err := m.copyChanges()
	if errors.Is(err, errBeingWritten) {
		err = nil // The end of the write is reported as another change.
	}
	if !agentIsRefreshing {
		m.user.unlock()
	}
	if !userIsRefreshing {
		m.agents.unlock()
	}
	return err
}

var errBeingWritten = errors.New("a client is rewriting the log-in file")

// copyChanges gives the user the tokens that agents have refreshed, and then gives the agents the user's file. So a
// log-out or a change of account reaches the agents, and nothing else that they write lasts. While either file is being
// rewritten, it copies nothing and returns errBeingWritten.
func (m *loginMirror) copyChanges() error {
	usersContent, err := m.user.read()
	if err != nil {
		return err
	}
	agentsContent, _ := m.agents.read() // An agent may have put anything there. It is replaced below.
	if m.user.isBeingWritten(usersContent) || m.agents.isBeingWritten(agentsContent) {
		return errBeingWritten
	}
	var recorded tokenDigests
	if content, err := os.ReadFile(m.digestFile); err == nil {
		_ = json.Unmarshal(content, &recorded) // Without a record, the user's file wins.
	}
	merged, changed := withRefreshedTokens(m.layout, usersContent, agentsContent, recorded)
	if changed {
		if err := m.user.write(merged); err != nil {
			return err
		}
		usersContent = merged
	}
	digests := digestsOf(m.layout, usersContent)
	if !bytes.Equal(usersContent, agentsContent) {
		if err := m.agents.write(usersContent); err != nil {
			return err
		}
		tokensDiffered := !maps.Equal(digests, digestsOf(m.layout, agentsContent))
		if tokensDiffered && m.agents.lockedByClient() {
			m.replacedDuringRefresh = true
		}
	}
	if maps.Equal(digests, recorded) {
		return nil
	}
	content, err := json.Marshal(digests)
	return errors.Join(err, os.WriteFile(m.digestFile, content, 0o600))
}

var errStaleToken = errors.New("the log-in was refreshed elsewhere in the meantime")

// BeforeConnect must be called before the agent connects to a host. It holds back a refresh of the log-in until no
// other refresh is in progress, and refuses one that might send a token which has been used already. The agent then
// reads the file again. Without this, two refreshes within the same few milliseconds could still collide.
func (h *Home) BeforeConnect(ctx context.Context, host string) error {
	if h.login == nil || !slices.Contains(h.login.layout.TokenHosts, host) {
		return nil
	}
	if h.queue == nil {
		return h.login.awaitLock(ctx)
	}
	// The queue looks at the user's file, so that is updated before the wait. An agent that is refused reads its own
	// copy again, so that is updated afterwards.
	beforeErr := h.login.update()
	waitErr := h.queue.awaitTurn(ctx)
	afterErr := h.login.update()
	return errors.Join(beforeErr, waitErr, afterErr)
}

// awaitLock waits until the mirror has taken the user's lock on behalf of the agent that is refreshing. It does not
// wait if no agent holds the agents' lock.
func (m *loginMirror) awaitLock(ctx context.Context) error {
	for {
		if err := m.update(); err != nil {
			return err
		}
		if allowed, err := m.tryAllowRefresh(); allowed || err != nil {
			return err
		}
		if err := wait.For(ctx, lockPollInterval); err != nil {
			return err
		}
	}
}

// tryAllowRefresh reports whether the agent may send its refresh now. It returns errStaleToken if the agent may have
// read tokens that have been replaced since.
func (m *loginMirror) tryAllowRefresh() (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.replacedDuringRefresh {
		return false, errStaleToken
	}
	return m.user.lockedByMirror || !m.agents.lockedByClient(), nil
}
