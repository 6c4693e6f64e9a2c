package store

import (
	"slices"
	"sync"

	"github.com/hookforge/hookforge/service/policy"
)

// allTypes files the endpoints that name no event type.
const allTypes = ""

// directory is this replica's copy of the endpoints. Each change to one takes
// the next revision, so one indexed query finds all that is new.
type directory struct {
	mu       sync.RWMutex
	revision int64
	byID     map[EndpointID]*Endpoint
	byType   map[string][]*Endpoint
}

// Known returns this replica's copy of an endpoint, or nil. It may be a moment behind.
func (s *Store) Known(id EndpointID) *Endpoint {
	s.endpoints.mu.RLock()
	defer s.endpoints.mu.RUnlock()
	return s.endpoints.byID[id]
}

func (d *directory) refresh(db *session) error {
	d.mu.RLock()
	seen := d.revision
	d.mu.RUnlock()
	changed, err := collect(db.queryOften(selectEndpoints+`WHERE revision > $1 ORDER BY revision`, seen), scanEndpoint)
	if err != nil || len(changed) == 0 {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range changed {
		if e.revision > d.revision { // another refresh may have overtaken this one
			d.put(e)
		}
	}
	return nil
}

func (d *directory) put(e *Endpoint) {
	if d.byID == nil {
		d.byID, d.byType = map[EndpointID]*Endpoint{}, map[string][]*Endpoint{}
	}
	if old := d.byID[e.ID]; old != nil {
		for _, eventType := range old.subscriptions() {
			d.byType[eventType] = slices.DeleteFunc(d.byType[eventType], func(other *Endpoint) bool { return other == old })
		}
	}
	for _, eventType := range e.subscriptions() {
		d.byType[eventType] = append(d.byType[eventType], e)
	}
	d.byID[e.ID], d.revision = e, e.revision
}

func (e *Endpoint) subscriptions() []string {
	switch {
	case e.Closed == policy.Deleted:
		return nil
	case len(e.EventTypes) == 0:
		return []string{allTypes}
	default:
		return slices.Compact(slices.Sorted(slices.Values(e.EventTypes)))
	}
}

// route returns the endpoints that an event goes to.
func (d *directory) route(p *Publication) ([]*Endpoint, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if p.Endpoint == 0 {
		return slices.Concat(d.byType[p.Type], d.byType[allTypes]), nil
	}
	if e := d.byID[p.Endpoint]; e != nil && e.Closed != policy.Deleted {
		return []*Endpoint{e}, nil
	}
	return nil, ErrNotFound
}

// fanOut is roughly how many deliveries an event will make.
func (d *directory) fanOut(p *Publication) int {
	if p.Endpoint != 0 {
		return 1
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	return len(d.byType[p.Type]) + len(d.byType[allTypes])
}
