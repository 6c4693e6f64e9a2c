package receiver

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

const (
	// passedOverAfter is far longer than a sender takes to put an answered connection back in its pool.
	passedOverAfter = time.Second
	keptLeaks       = 100
)

// leaks counts, by endpoint, the connections that the sender passed over and never closed.
type leaks struct {
	mu sync.Mutex
	at map[int]history.Leak
}

// noteIdle takes the last attempt of a connection that lay open and idle when the receiver closed.
func (s *Server) noteIdle(last *history.Attempt) {
	if last == nil || time.Duration(s.endpoint(last.Endpoint).connected.Load())-last.Ended < passedOverAfter {
		return
	}
	s.leaks.mu.Lock()
	defer s.leaks.mu.Unlock()
	leak := s.leaks.at[last.Endpoint]
	if leak.Connections++; leak.Connections == 1 || last.Ended < leak.Since {
		leak.Endpoint, leak.Event, leak.Since = last.Endpoint, last.Event, last.Ended
	}
	s.leaks.at[last.Endpoint] = leak
}

func (l *leaks) largest() []history.Leak {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := slices.SortedFunc(maps.Values(l.at), func(a, b history.Leak) int { return cmp.Or(b.Connections-a.Connections, a.Endpoint-b.Endpoint) })
	return all[:min(len(all), keptLeaks)]
}
