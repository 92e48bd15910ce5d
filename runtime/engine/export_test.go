package engine

import (
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// ReuseDecoded has the engine take stored events from the list that decoded returns, as far as that list goes. The list
// must hold the log's first events, decoded from the store.
func (e *Engine) ReuseDecoded(decoded func() []core.Event) {
	e.decode = func(stored storage.Event) (core.Event, error) {
		events := decoded()
		if stored.Seq <= uint64(len(events)) {
			return events[stored.Seq-1], nil
		}
		return decodeEvent(stored)
	}
}
