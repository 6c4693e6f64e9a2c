package receiver

import (
	"slices"
	"sync/atomic"

	"github.com/hookforge/hookforge/internal/history"
)

// endpoint is what a run's receiver keeps for one of them.
type endpoint struct {
	setup      atomic.Pointer[setup]
	open, peak atomic.Int32
	greeted    atomic.Bool  // a canary has arrived
	connected  atomic.Int64 // when a new connection last brought it a request
}

// setup is an endpoint as the sender was told of it. It is replaced, never edited.
// Its steps are chaos steps, counted from 1. One endpoint's changes must not overlap.
type setup struct {
	key       *key
	replaced  []replacedKey   // the oldest first
	rotating  <-chan struct{} // closed once key is known again
	movedBy   []int           // for each former URL
	deletedBy int
}

type replacedKey struct {
	*key
	by int
}

func (s *Server) endpoint(number int) *endpoint {
	if number == history.Canary {
		return &s.canary.endpoint
	}
	return &s.endpoints[number]
}

func (e *endpoint) current() setup {
	if current := e.setup.Load(); current != nil {
		return *current
	}
	return setup{}
}

func (e *endpoint) change(edit func(*setup)) {
	changed := e.current()
	edit(&changed)
	e.setup.Store(&changed)
}

// enter returns how many requests are open, with this one.
func (e *endpoint) enter() int {
	open := e.open.Add(1)
	for peak := e.peak.Load(); open > peak && !e.peak.CompareAndSwap(peak, open); {
		peak = e.peak.Load()
	}
	return int(open)
}

// URL is where the sender is to deliver for an endpoint, or for history.Canary.
func (s *Server) URL(endpoint int) string {
	path := route{endpoint: endpoint, moves: len(s.endpoint(endpoint).current().movedBy)}.path(s.config.Run)
	if endpoint == history.Canary {
		return s.ports[0].base + path
	}
	group := s.config.Layout.TopicOf(endpoint).Group
	if query := s.config.Groups[group].Query; query != "" {
		path += "?" + query
	}
	return s.groupPorts[group].base + path
}

// SetSecret gives the secret of an endpoint, or of history.Canary. It fails if
// the signature scheme cannot make a key of it.
func (s *Server) SetSecret(endpoint int, secret string) error {
	if s.scheme == nil {
		return nil
	}
	key, err := s.scheme.newKey(secret)
	s.endpoint(endpoint).change(func(e *setup) { e.key = key })
	return err
}

// Rotate replaces an endpoint's secret with the one that tell has agreed on with the sender.
// The sender may use that before tell returns, so a request that no known secret fits waits for it.
func (s *Server) Rotate(step, endpoint int, tell func() (secret string, err error)) error {
	e, done := s.endpoint(endpoint), make(chan struct{})
	defer close(done)
	e.change(func(e *setup) { e.rotating = done })
	secret, err := tell()
	if err != nil {
		return err
	}
	e.change(func(e *setup) { e.replaced = append(slices.Clip(e.replaced), replacedKey{e.key, step}) })
	return s.SetSecret(endpoint, secret)
}

// Move gives an endpoint a new URL. Its former ones are still answered by the rules.
func (s *Server) Move(step, endpoint int) (url string) {
	s.endpoint(endpoint).change(func(e *setup) { e.movedBy = append(slices.Clip(e.movedBy), step) })
	return s.URL(endpoint)
}

// Delete takes note that an endpoint is to get nothing more. It is still answered by the rules.
func (s *Server) Delete(step, endpoint int) {
	s.endpoint(endpoint).change(func(e *setup) { e.deletedBy = step })
}

// leftBehindBy is the step that moved or deleted what a request came to, or 0.
func (e setup) leftBehindBy(to route) int {
	if to.moves < len(e.movedBy) && !to.followed {
		return e.movedBy[to.moves]
	}
	return e.deletedBy
}

// verify also returns the step that replaced the newest secret that fits, or 0.
func (e *endpoint) verify(with func(*key) verdict) (v verdict, replacedBy int) {
	before := e.current()
	if v, replacedBy = before.verify(with); v.flaw == "" || e.current().rotating == nil {
		return v, replacedBy
	}
	<-e.current().rotating
	return e.current().verify(with)
}

func (e setup) verify(with func(*key) verdict) (verdict, int) {
	newest := with(e.key)
	for i := len(e.replaced) - 1; i >= 0 && newest.flaw != ""; i-- {
		if v := with(e.replaced[i].key); v.flaw == "" {
			return v, e.replaced[i].by
		}
	}
	return newest, 0
}
