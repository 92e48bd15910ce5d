package agenthome

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/tidwall/gjson"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/internal/wait"
)

const (
	// mirrorInterval is how often the mirror looks when nothing has been reported as changed. It also renews its
	// locks that often, well before a lock counts as abandoned.
	mirrorInterval = 2 * time.Second
	lockPoll       = 20 * time.Millisecond
)

// A loginMirror shares a log-in whose refresh token can be used only once.
//
// The agent replaces the log-in file by renaming, and takes a lock beside it while it refreshes. To do that in the
// user's own folder it would need to write there, and it could then plant settings that the user's client runs. So
// all of muster's agents share a folder that has only a copy of the file. The mirror connects the two folders.
// While either side holds its lock, the mirror holds the other side's, and it copies the new tokens before it lets go.
type loginMirror struct {
	layout acp.LockedLogin
	homes  int // how many homes use it; guarded by Store.mu
	stop   func()

	mu           sync.Mutex
	user, agents loginFolder
	// digestFile holds the digest of the content that both sides last had. It shows which side has changed since,
	// also after muster was killed. It is out of the agents' reach.
	digestFile string
	// replaced is set when the agents' file was replaced while an agent held its lock. That agent may have read
	// the old token.
	replaced bool
}

func (s *Store) acquireLogin(layout acp.LockedLogin, usersFolder string) (*loginMirror, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.logins[usersFolder]
	if m == nil {
		dir := filepath.Join(s.dir, "logins", fmt.Sprintf("%.8x", sha256.Sum256([]byte(usersFolder))))
		m = &loginMirror{
			layout:     layout,
			user:       loginFolder{dir: usersFolder, layout: layout, followsLinks: true},
			agents:     loginFolder{dir: filepath.Join(dir, "shared"), layout: layout},
			digestFile: filepath.Join(dir, "digest"),
		}
		if err := m.start(); err != nil {
			return nil, fmt.Errorf("share the log-in in %s: %w", usersFolder, err)
		}
		s.logins[usersFolder] = m
	}
	m.homes++
	return m, nil
}

func (s *Store) releaseLogin(m *loginMirror) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.homes--
	if m.homes > 0 {
		return
	}
	delete(s.logins, m.user.dir)
	m.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.copyChanges()
	m.user.unlock()
	if err == nil { // Otherwise the agents' copy may be the only one that is still valid.
		err = os.RemoveAll(filepath.Dir(m.digestFile))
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
			// Renewing a lock is reported as Chmod, so reacting to that would never end.
			if event.Op == fsnotify.Chmod || (name != m.layout.File && name != m.layout.Lock) {
				continue
			}
		}
		if err := m.update(); err != nil {
			slog.Error("sharing a log-in", "err", err)
		}
	}
}

// update makes each side's lock and file follow the other's.
func (m *loginMirror) update() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	agentRefreshes, userRefreshes := m.agents.lockedByClient(), m.user.lockedByClient()
	if agentRefreshes {
		m.user.lock()
	} else {
		m.replaced = false
	}
	if userRefreshes {
		m.agents.lock()
	}
	err := m.copyChanges()
	if !agentRefreshes {
		m.user.unlock()
	}
	if !userRefreshes {
		m.agents.unlock()
	}
	return err
}

// copyChanges makes both files the same. The user's file wins, so that a log-out or a change of account stands. The
// exception is when only the agents have a new refresh token.
func (m *loginMirror) copyChanges() error {
	users, err := m.user.read()
	if err != nil {
		return err
	}
	agents, _ := m.agents.read() // An agent may have put anything there. That is simply replaced.
	if bytes.Equal(users, agents) {
		return m.recordDigest(users)
	}
	recorded, _ := os.ReadFile(m.digestFile) // There is none at first.
	agentsRefreshed := recorded != nil && m.refreshToken(agents) != "" && m.tokenDigest(agents) != string(recorded)
	// The user's client empties its tokens when a refresh fails because an agent was a moment ahead of it.
	userIsBehind := m.tokenDigest(users) == string(recorded) || (users != nil && m.refreshToken(users) == "")
	if agentsRefreshed && userIsBehind {
		users, err = withKeysFrom(users, agents, m.layout.Keys)
		if err == nil {
			err = m.user.write(users)
		}
		if err != nil {
			return err
		}
	} else if m.refreshToken(users) != m.refreshToken(agents) && m.agents.lockedByClient() {
		m.replaced = true
	}
	if err := m.agents.write(users); err != nil {
		return err
	}
	return m.recordDigest(users)
}

func (m *loginMirror) refreshToken(content []byte) string {
	if !gjson.ValidBytes(content) {
		return ""
	}
	return gjson.GetBytes(content, m.layout.RefreshToken).Str
}

// tokenDigest identifies the part of the content that a refresh changes.
func (m *loginMirror) tokenDigest(content []byte) string {
	tokens, _ := withKeysFrom([]byte("{}"), content, m.layout.Keys) // Content that is not JSON has no tokens.
	return fmt.Sprintf("%x", sha256.Sum256(tokens))
}

func (m *loginMirror) recordDigest(content []byte) error {
	digest := m.tokenDigest(content)
	if recorded, _ := os.ReadFile(m.digestFile); string(recorded) == digest {
		return nil
	}
	return os.WriteFile(m.digestFile, []byte(digest), 0o600)
}

// withKeysFrom returns the JSON object base, with the values that source has for the keys.
func withKeysFrom(base, source []byte, keys []string) ([]byte, error) {
	merged, values := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	if err := errors.Join(json.Unmarshal(base, &merged), json.Unmarshal(source, &values)); err != nil {
		return nil, err
	}
	if merged == nil {
		return nil, errors.New("the log-in file is not a JSON object")
	}
	for _, key := range keys {
		if value, ok := values[key]; ok {
			merged[key] = value
		}
	}
	return json.Marshal(merged)
}

var errStaleToken = errors.New("the log-in was refreshed elsewhere in the meantime")

// BeforeConnect must be called before the agent connects to a host. It holds back a refresh of the log-in until
// muster has the lock in the user's folder, and refuses one that might send a token which has been used already.
// Without it, a refresh on each side within the same few milliseconds could still collide.
func (h *Home) BeforeConnect(ctx context.Context, host string) error {
	m := h.login
	if m == nil || host != m.layout.TokenHost {
		return nil
	}
	for {
		if err := m.update(); err != nil {
			return err
		}
		m.mu.Lock()
		replaced, ready := m.replaced, m.user.lockedByMirror || !m.agents.lockedByClient()
		m.mu.Unlock()
		if replaced {
			return errStaleToken
		}
		if ready {
			return nil
		}
		if err := wait.For(ctx, lockPoll); err != nil {
			return err
		}
	}
}
