package sandbox

import (
	"sync"
	"time"
)

// A surveyCache caches the result of a survey, which is a slow inspection of a folder such as a search or a git
// command. Most processes can therefore start without one. Its zero value is ready for use.
type surveyCache[T any] struct {
	mu       sync.Mutex
	byFolder map[string]cachedSurvey[T]
}

type cachedSurvey[T any] struct {
	result  T
	expires time.Time
}

// A result is kept this many times as long as its survey took. However large a folder is, muster therefore spends at
// most about a hundredth of its time on surveying it.
const surveyLifetimeFactor = 100

// get returns the cached result for a folder, and calls survey if that is missing or has expired. survey is given the
// expired result, or the zero value if there is none.
func (c *surveyCache[T]) get(folder string, survey func(folder string, last T) T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	started := time.Now()
	if started.Before(c.byFolder[folder].expires) {
		return c.byFolder[folder].result
	}
	if c.byFolder == nil {
		c.byFolder = map[string]cachedSurvey[T]{}
	}
	result := survey(folder, c.byFolder[folder].result)
	lifetime := surveyLifetimeFactor * time.Since(started)
	c.byFolder[folder] = cachedSurvey[T]{result: result, expires: time.Now().Add(lifetime)}
	return result
}
