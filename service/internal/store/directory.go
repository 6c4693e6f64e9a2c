package store

import (
	"cmp"
	"database/sql"
	"maps"
	"slices"
	"sync"

	"github.com/hookforge/hookforge/service/policy"
)

// allTypes files the endpoints that take every event type.
const allTypes = ""

// directory is one writer's copy of the endpoints that are not deleted.
//
// Each change to an endpoint takes a higher revision, so one indexed query finds
// all that is new. But a database can be rewound, and then move on along another
// history. So revisions rise by random steps, which two histories will not share,
// and the database keeps a checksum of those in force. A copy that cannot reach
// that checksum from its own is read again whole.
type directory struct {
	revision, checksum int64

	mu     sync.RWMutex // for others than the writer
	byID   map[EndpointID]*Endpoint
	byType map[string]map[EndpointID]*Endpoint
}

// Known returns this replica's copy of an endpoint, which may be a moment behind.
// One that it does not have is given as deleted.
func (s *Store) Known(id EndpointID) *Endpoint { return s.updates.endpoints.get(id) }

func (d *directory) get(id EndpointID) *Endpoint {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if e := d.byID[id]; e != nil {
		return e
	}
	return &Endpoint{ID: id, Closed: policy.Deleted}
}

// follow takes in the changes since the last call, unless they do not follow from this copy.
func (d *directory) follow(tx *session) (current bool, err error) {
	var newest int64
	if err := tx.queryOften(`SELECT coalesce(max(revision), 0) FROM endpoints`).scanOne(&newest); err != nil || newest == d.revision {
		return true, err
	}
	changed, checksum, err := changesSince(tx, d.revision)
	reached := d.checksum
	for _, e := range changed {
		reached ^= d.get(e.ID).share() ^ e.share()
	}
	if err != nil || len(changed) == 0 || reached != checksum {
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.take(changed, checksum)
	return true, nil
}

func (d *directory) reload(tx *session) error {
	all, checksum, err := changesSince(tx, 0)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.revision, d.byID, d.byType = 0, nil, nil
	d.take(all, checksum)
	return nil
}

// changesSince is one statement, so that the checksum is of the same moment as the rows.
func changesSince(tx *session, revision int64) (changed []*Endpoint, checksum int64, err error) {
	changed, err = collect(tx.queryOften(`SELECT `+endpointColumns+`, (SELECT value FROM counters WHERE name = 'checksum')
		FROM endpoints WHERE revision > $1 ORDER BY revision`, revision),
		func(row *sql.Rows) (*Endpoint, error) { return scanEndpoint(row, &checksum) })
	return changed, checksum, err
}

// share is an endpoint's part in the checksum, which is the XOR of them all.
func (e *Endpoint) share() int64 {
	if e.Closed == policy.Deleted {
		return 0
	}
	return e.revision
}

func (d *directory) take(changed []*Endpoint, checksum int64) {
	if d.byID == nil {
		d.byID, d.byType = map[EndpointID]*Endpoint{}, map[string]map[EndpointID]*Endpoint{}
	}
	for _, e := range changed {
		d.remove(e.ID)
		if e.Closed != policy.Deleted {
			d.add(e)
		}
		d.revision = e.revision
	}
	d.checksum = checksum
}

func (d *directory) add(e *Endpoint) {
	d.byID[e.ID] = e
	for _, eventType := range e.subscriptions() {
		if d.byType[eventType] == nil {
			d.byType[eventType] = map[EndpointID]*Endpoint{}
		}
		d.byType[eventType][e.ID] = e
	}
}

func (d *directory) remove(id EndpointID) {
	old := d.byID[id]
	if old == nil {
		return
	}
	delete(d.byID, id)
	for _, eventType := range old.subscriptions() {
		if delete(d.byType[eventType], id); len(d.byType[eventType]) == 0 {
			delete(d.byType, eventType)
		}
	}
}

func (e *Endpoint) subscriptions() []string {
	if e.AllTypes {
		return []string{allTypes}
	}
	return e.EventTypes
}

// route returns the endpoints that an event goes to, oldest first. Only the writer calls it.
func (d *directory) route(p *Publication) ([]*Endpoint, error) {
	if p.Endpoint == 0 {
		routes := slices.AppendSeq(slices.Collect(maps.Values(d.byType[p.Type])), maps.Values(d.byType[allTypes]))
		slices.SortFunc(routes, func(a, b *Endpoint) int { return cmp.Compare(a.ID, b.ID) })
		return routes, nil
	}
	if e := d.byID[p.Endpoint]; e != nil {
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
