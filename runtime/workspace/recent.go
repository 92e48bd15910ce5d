package workspace

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
)

const (
	// maxRecent is how many answers a [recentAnswers] holds.
	maxRecent = 8
	// recentLifetime is how long the answers are held after their last use, so that an idle daemon gives the memory back.
	recentLifetime = 30 * time.Second
)

// recentAnswers is an LRU cache of the answers that git gave about commits. A task's check, proof and review ask about
// the same commits one after another. The zero value is ready to use.
type recentAnswers[K comparable, V any] struct {
	mu      sync.Mutex
	answers []recentAnswer[K, V] // The one that was used last comes first.
	expiry  *time.Timer
}

type recentAnswer[K comparable, V any] struct {
	key   K
	value V
}

// get returns the remembered answer for a key, or else calls ask. The caller must not change the answer.
func (r *recentAnswers[K, V]) get(key K, ask func() (V, error)) (V, error) {
	if value, found := r.find(key); found {
		r.putFirst(key, value)
		return value, nil
	}
	value, err := ask()
	if err != nil {
		return value, err
	}
	r.putFirst(key, value)
	return value, nil
}

func (r *recentAnswers[K, V]) find(key K) (value V, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, answer := range r.answers {
		if answer.key == key {
			return answer.value, true
		}
	}
	return value, false
}

// putFirst makes an answer the most recently used one. If the cache is full, it drops the least recently used.
func (r *recentAnswers[K, V]) putFirst(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	others := slices.DeleteFunc(r.answers, func(answer recentAnswer[K, V]) bool { return answer.key == key })
	others = others[:min(len(others), maxRecent-1)]
	r.answers = slices.Insert(others, 0, recentAnswer[K, V]{key: key, value: value})
	if r.expiry == nil {
		r.expiry = time.AfterFunc(recentLifetime, r.forget)
	}
	r.expiry.Reset(recentLifetime)
}

func (r *recentAnswers[K, V]) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers = nil
}

// isObjectID reports whether a revision is a whole object id. Any other revision, such as a branch's name, can come to
// mean another commit.
func isObjectID(revision core.Commit) bool {
	const sha1Digits, sha256Digits = 40, 64
	isHex := strings.Trim(string(revision), "0123456789abcdef") == ""
	return isHex && (len(revision) == sha1Digits || len(revision) == sha256Digits)
}
