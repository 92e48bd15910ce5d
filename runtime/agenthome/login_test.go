package agenthome

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
)

const claudeLogin = ".claude/.credentials.json"

func claudeTokens(refresh string) string {
	return fmt.Sprintf(`{"claudeAiOauth":{"accessToken":"a-%s","refreshToken":%[1]q}}`, refresh)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline, poll := time.After(time.Minute), time.Tick(time.Millisecond)
	for !holds() {
		select {
		case <-poll:
		case <-deadline:
			t.Error("gave up waiting until", what)
			return
		}
	}
}

// fakeOAuthServer is an OAuth server on which each refresh token works once.
type fakeOAuthServer struct {
	mu     sync.Mutex
	issued int // issued counts the refreshes. It is also the text of the one valid token.
	reuse  int // reuse counts the refreshes that sent a token which had been used already.
}

func (r *fakeOAuthServer) refresh(token string) (next string, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if token != fmt.Sprint(r.issued) {
		r.reuse++
		return "", false
	}
	r.issued++
	return fmt.Sprint(r.issued), true
}

// refreshAsClaudeDoes takes the lock, reads the file, connects to the server, and replaces the file by renaming.
func refreshAsClaudeDoes(dir string, server *fakeOAuthServer, connect func() error) (done bool) {
	lock, file := filepath.Join(dir, ".oauth_refresh.lock"), filepath.Join(dir, ".credentials.json")
	if os.Mkdir(lock, 0o700) != nil {
		return false
	}
	defer os.Remove(lock)
	token := gjson.Get(contentOf(file), "claudeAiOauth.refreshToken").Str
	if connect() != nil {
		return false
	}
	next, ok := server.refresh(token)
	if !ok {
		return true // The server has counted the reuse, which fails the test.
	}
	writeErr := os.WriteFile(file+".tmp", []byte(claudeTokens(next)), 0o600)
	return errors.Join(writeErr, os.Rename(file+".tmp", file)) == nil
}

func TestFourAgentsAndTheUserNeverReuseAToken(t *testing.T) {
	const agents, refreshes = 4, 5
	f, server := newFixture(t), &fakeOAuthServer{}
	f.write(claudeLogin, claudeTokens("0"))
	var clients sync.WaitGroup
	client := func(dir string, connect func() error) {
		clients.Go(func() {
			for range refreshes {
				eventually(t, "it has refreshed", func() bool { return refreshAsClaudeDoes(dir, server, connect) })
			}
		})
	}
	var homes []*Home
	for i := range agents {
		if i == 2 { // The other two agents belong to another repository's daemon.
			f.store = NewStore(t.TempDir())
		}
		home := f.build("claude", "")
		homes = append(homes, home)
		client(home.login.agents.dir, func() error { return home.BeforeConnect(t.Context(), "platform.claude.com") })
	}
	client(filepath.Join(f.home, ".claude"), func() error { return nil })
	clients.Wait()
	for _, home := range homes {
		home.Close()
	}
	const clientCount = agents + 1 // The user is a client too.
	want := claudeTokens(fmt.Sprint(clientCount * refreshes))
	if got := contentOf(f.home, claudeLogin); server.reuse != 0 || got != want {
		t.Errorf("%d tokens were reused, and the user is left with %s; want none and %s", server.reuse, got, want)
	}
	left, _ := os.ReadDir(filepath.Join(f.home, ".claude"))
	hasOnlyTheLogin := len(left) == 1
	if !hasOnlyTheLogin || contentOf(homes[0].Dir, claudeLogin) != "" {
		t.Errorf("the user's folder has %v, or a copy of the log-in is left", left)
	}
}

func TestOnlyRefreshedTokensReachTheUser(t *testing.T) {
	const file = ".local/share/opencode/auth.json"
	const before = `{"a":{"access":"1","expires":1,"refresh":"1"},"b":{"key":"k"}}`
	// Each key is what an agent writes. A value that starts with "!" is no token, since some clients would run it.
	for written, want := range map[string]string{
		`{"a":{"access":"2","expires":2,"refresh":"2","url":"x"},"b":{"key":"!run"},"c":{"refresh":"1"}}`: `{"a":{"access":"2","expires":2,"refresh":"2"},"b":{"key":"k"}}`,
		`{"a":{"access":"!run","refresh":"!run"}}`:                                                        before,
		`{"a":{"access":"","refresh":""}}`:                                                                before,
		`{}`:                                                                                              before,
	} {
		f := newFixture(t)
		f.write(file, before)
		home := f.build("opencode", "")
		f.write(filepath.Join(home.Dir, file), written)
		eventually(t, "the agents have the user's file", func() bool { return contentOf(home.Dir, file) == want })
		if got := contentOf(f.home, file); got != want {
			t.Errorf("after an agent wrote %s, the user has %s, want %s", written, got, want)
		}
	}
}

func TestALogOutReachesTheAgents(t *testing.T) {
	f := newFixture(t)
	f.write(claudeLogin, claudeTokens("0"))
	home := f.build("claude", "")
	must(t, os.Remove(filepath.Join(f.home, claudeLogin)))
	eventually(t, "the agents are logged out", func() bool { return contentOf(home.Dir, claudeLogin) == "" })
	f.write(home.login.agents.filePath(), claudeTokens("1"))
	home.Close()
	if got := contentOf(f.home, claudeLogin); got != "" {
		t.Errorf("the user is logged in again with %s", got)
	}
}

func TestARefreshJustBeforeACrashIsNotLost(t *testing.T) {
	f := newFixture(t)
	f.write(claudeLogin, claudeTokens("0"))
	crashed := f.build("claude", "")
	// Stopping the mirror without closing the home leaves the files as a crash would.
	crashed.login.stop()
	crashed.login.stop = func() {}
	f.write(crashed.login.agents.filePath(), claudeTokens("1"))
	f.store = NewStore(f.store.dir)
	f.build("claude", "")
	if got := contentOf(f.home, claudeLogin); got != claudeTokens("1") {
		t.Errorf("the user has %s, want the tokens that the agent refreshed", got)
	}
}

func TestARefreshIsNotLostIfAHomeClosesWhileTheUsersFileIsWritten(t *testing.T) {
	f := newFixture(t)
	f.write(claudeLogin, claudeTokens("0"))
	home := f.build("claude", "")
	f.write(claudeLogin, `{"claudeAiOauth":`) // The user's client is halfway through rewriting its file.
	f.write(home.login.agents.filePath(), claudeTokens("1"))
	home.Close()
	f.write(claudeLogin, claudeTokens("0"))
	f.build("claude", "")
	if got := contentOf(f.home, claudeLogin); got != claudeTokens("1") {
		t.Errorf("the user has %s, want the tokens that the agent refreshed", got)
	}
}

func TestAnAgentWithNoLockWaitsForOtherRefreshes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const file = ".codex/auth.json"
		f := newFixture(t)
		f.write(file, "the first tokens")
		queue := f.store.refreshQueue(filepath.Join(f.home, file))
		wantRefusal := func(refreshTime time.Duration, tokens string) {
			time.AfterFunc(refreshTime, func() { f.write(file, tokens) })
			if err := queue.awaitTurn(t.Context()); !errors.Is(err, errStaleToken) {
				t.Errorf("an agent got %v while the file was changed to %s, want errStaleToken", err, tokens)
			}
		}
		// The first change comes within refreshDelay. The second comes after it, but within refreshDuration.
		wantRefusal(time.Second, "the user's tokens")
		must(t, queue.awaitTurn(t.Context())) // Another agent gets its turn, and starts to refresh.
		wantRefusal(5*time.Second, "another agent's tokens")
	})
}

func TestAnAgentWithNoLockIsRefusedJustAfterARefresh(t *testing.T) {
	const file, refreshed = ".codex/auth.json", `{"tokens":{"refresh_token":"1"}}`
	f := newFixture(t)
	f.write(file, `{"tokens":{"refresh_token":"0"}}`)
	first, second := f.build("codex", ""), f.build("codex", "")
	f.write(filepath.Join(first.Dir, file), refreshed)
	err := second.BeforeConnect(t.Context(), "auth.openai.com")
	if !errors.Is(err, errStaleToken) || contentOf(f.home, file) != refreshed {
		t.Errorf("the second agent got %v, and the user has %s; want errStaleToken and the new token",
			err, contentOf(f.home, file))
	}
}

func TestALockIsTakenOverOnlyIfItsDateIsFarFromNow(t *testing.T) {
	for offset, want := range map[time.Duration]bool{-time.Hour: true, 0: false, time.Hour: true} {
		folder := loginFolder{dir: t.TempDir()}
		folder.layout.Lock = "lock"
		date := time.Now().Add(offset)
		must(t, os.Mkdir(folder.lockPath(), 0o700))
		must(t, os.Chtimes(folder.lockPath(), date, date))
		folder.lock()
		if folder.lockedByMirror != want {
			t.Errorf("a lock dated %v from now: taken is %v, want %v", offset, folder.lockedByMirror, want)
		}
	}
}
