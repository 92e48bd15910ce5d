package workspace

import "testing"

func TestTheCacheHoldsManySmallAnswersAndFewLargeOnes(t *testing.T) {
	for size, wantHeld := range map[int]int{1: maxRecent, maxRecentSize / 20: 20, 2 * maxRecentSize: minRecent} {
		var cache recentAnswers[int, string]
		const added = 2 * maxRecent
		for key := range added {
			cache.putFirst(recentAnswer[int, string]{key: key, size: size})
		}
		oldestHeld := added - wantHeld
		_, holdsOldest := cache.find(oldestHeld)
		_, holdsOlder := cache.find(oldestHeld - 1)
		if !holdsOldest || holdsOlder {
			t.Errorf("with answers of size %d, the cache holds %d, want the last %d", size, len(cache.answers), wantHeld)
		}
	}
}
