package storage

import (
	"context"
	"sync"
)

type streamKey struct{ trace, name string }

// followers counts the callers that watch or wait for one stream. The stream need not exist yet.
type followers struct {
	watching, waiting int
	grew              chan struct{} // grew is closed at the next append. It is nil if nobody has asked for it.
}

// wake makes every call of Wait on the stream check it again.
func (f *followers) wake() {
	if f.grew != nil {
		close(f.grew)
		f.grew = nil
	}
}

// Wait returns as soon as a stream has data past offset, whether stored yet or not.
// Otherwise it returns the context's error, or ErrClosed.
func (s *Store) Wait(ctx context.Context, trace, name string, offset int64) error {
	key := streamKey{trace, name}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.followersOf(key)
	f.waiting++
	defer func() {
		f.waiting--
		s.dropUnusedFollowers(key, f)
	}()
	for {
		o, err := s.outputOf(trace)
		if err != nil {
			return err
		}
		if st := o.byName[name]; st != nil && st.tail.end() > offset {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if f.grew == nil {
			f.grew = make(chan struct{})
		}
		grew := f.grew
		s.mu.Unlock()
		select {
		case <-grew:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
}

// Watch declares that someone is looking at a stream, until release is first called.
func (s *Store) Watch(trace, name string) (release func()) {
	key := streamKey{trace, name}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.followersOf(key)
	f.watching++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		f.watching--
		s.dropUnusedFollowers(key, f)
	})
}

// Watched reports whether anyone is watching a stream. The stream's writer uses it to send output without delay.
func (s *Store) Watched(trace, name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.followers[streamKey{trace, name}]
	return f != nil && f.watching > 0
}

// followersOf returns the stream's followers, and creates the entry if there is none. The caller holds s.mu, and must
// add itself to one of the entry's counts.
func (s *Store) followersOf(key streamKey) *followers {
	if s.followers[key] == nil {
		s.followers[key] = &followers{}
	}
	return s.followers[key]
}

// dropUnusedFollowers deletes the stream's entry if nobody is counted in it any more. The caller holds s.mu.
func (s *Store) dropUnusedFollowers(key streamKey, f *followers) {
	if f.watching+f.waiting == 0 {
		delete(s.followers, key)
	}
}
