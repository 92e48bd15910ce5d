package agenthome

import (
	"context"
	"crypto/sha256"
	"os"
	"sync"
	"time"

	"github.com/muster/muster/runtime/internal/wait"
)

const (
	// refreshDelay is how long every refresh is held back. All clients find a token expired at the same time, so one
	// of the user's own may be refreshing it already.
	refreshDelay = 2 * time.Second
	// refreshDuration is how long other agents wait for one agent's refresh to end.
	refreshDuration = 10 * time.Second
	// staleReadWindow is how long after a refresh another agent may still be acting on the old token.
	staleReadWindow = 2 * time.Second
)

// A refreshQueue lets one agent at a time refresh a log-in. It is for agents that take no lock for a refresh.
type refreshQueue struct {
	usersFile string // usersFile is the path of the user's own log-in file.

	mu            sync.Mutex
	allowedAt     time.Time         // allowedAt is when a refresh was last let through.
	allowedDigest [sha256.Size]byte // allowedDigest is the digest that the file had at that time.
}

func (s *Store) refreshQueue(usersFile string) *refreshQueue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues[usersFile] == nil {
		s.queues[usersFile] = &refreshQueue{usersFile: usersFile}
	}
	return s.queues[usersFile]
}

// awaitTurn waits until the agent may refresh. It fails with errStaleToken if the file changes meanwhile, or has only
// just changed, because the agent may then have read the old token.
func (q *refreshQueue) awaitTurn(ctx context.Context) error {
	before := q.digest()
	info, err := os.Stat(q.usersFile)
	if err == nil && time.Since(info.ModTime()).Abs() < staleReadWindow {
		return errStaleToken
	}
	for pause := refreshDelay; ; pause = lockPollInterval {
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
		if q.digest() != before {
			return errStaleToken
		}
		if q.tryAllowRefresh(before) {
			return nil
		}
	}
}

func (q *refreshQueue) digest() [sha256.Size]byte {
	content, _ := os.ReadFile(q.usersFile) // A missing file, as after a log-out, counts as empty.
	return sha256.Sum256(content)
}

// tryAllowRefresh reports false while another agent may still be refreshing the same tokens. Otherwise it records that
// the caller's refresh starts now.
func (q *refreshQueue) tryAllowRefresh(digest [sha256.Size]byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if digest == q.allowedDigest && time.Since(q.allowedAt) < refreshDuration {
		return false
	}
	q.allowedDigest = digest
	q.allowedAt = time.Now()
	return true
}
