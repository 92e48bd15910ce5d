package workspace

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
)

const (
	// A [recentAnswers] holds its last minRecent answers, whatever their size. It holds up to maxRecent as long as their
	// sizes add up to no more than maxRecentSize. An answer's size is the number of files that it lists, which is 0 for a
	// commit's description.
	minRecent     = 8
	maxRecent     = 128
	maxRecentSize = 50_000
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
	size  int
}

// cachedList returns the list that a cache holds for a key, or else calls ask. The caller must not change the list.
func cachedList[K comparable, E any](cache *recentAnswers[K, []E], key K, ask func() ([]E, error)) ([]E, error) {
	list, found := cache.find(key)
	if !found {
		var err error
		list, err = ask()
		if err != nil {
			return nil, err
		}
	}
	cache.putFirst(recentAnswer[K, []E]{key: key, value: list, size: len(list)})
	return list, nil
}

// find returns the answer for a key. That does not count as a use, so the answer keeps its place.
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
func (r *recentAnswers[K, V]) putFirst(answer recentAnswer[K, V]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	others := slices.DeleteFunc(r.answers, func(other recentAnswer[K, V]) bool { return other.key == answer.key })
	r.answers = slices.Insert(others, 0, answer)
	r.answers = slices.Delete(r.answers, r.countThatFit(), len(r.answers))
	if r.expiry == nil {
		r.expiry = time.AfterFunc(recentLifetime, r.forget)
	}
	r.expiry.Reset(recentLifetime)
}

// countThatFit returns how many answers, from the first, are within the cache's limits. It is called with r.mu held.
func (r *recentAnswers[K, V]) countThatFit() int {
	total := 0
	for i, answer := range r.answers {
		total += answer.size
		tooLarge := i >= minRecent && total > maxRecentSize
		if tooLarge || i == maxRecent {
			return i
		}
	}
	return len(r.answers)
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
