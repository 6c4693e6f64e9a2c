package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"
	"time"
)

// maxGroup bounds one commit, in deliveries or events.
const maxGroup = 4096

// group is what shares one commit: all that gathered while the last was under way.
type group struct {
	events  []*Publication
	changes []*Change
	saves   []*save
	size    int
	alone   func(*session) error // a transaction that shares with nothing

	done chan struct{}
	err  error
}

// writer owns one connection, and commits groups on it in turn.
type writer struct {
	store *Store
	conn  *sql.Conn
	tx    session

	mu      sync.Mutex
	waiting []*group
	closed  bool
	wake    *sync.Cond
	stopped chan struct{}
}

func startWriter(s *Store) *writer {
	w := &writer{store: s, stopped: make(chan struct{})}
	w.wake = sync.NewCond(&w.mu)
	go w.run()
	return w
}

// transact runs statements in a transaction of their own.
func (s *Store) transact(statements func(*session) error) error {
	return s.updates.submit(maxGroup, func(g *group) { g.alone = statements })
}

// submit adds work of some size to a group, and waits for its commit.
func (w *writer) submit(size int, add func(*group)) error {
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		return errClosed
	}
	if n := len(w.waiting); n == 0 || w.waiting[n-1].size+size > maxGroup {
		w.waiting = append(w.waiting, &group{done: make(chan struct{})})
		w.wake.Signal()
	}
	g := w.waiting[len(w.waiting)-1]
	g.size += max(size, 1)
	add(g)
	w.mu.Unlock()
	<-g.done
	return g.err
}

func (w *writer) stop() {
	w.mu.Lock()
	w.closed = true
	w.wake.Signal()
	w.mu.Unlock()
	<-w.stopped
}

func (w *writer) run() {
	defer close(w.stopped)
	defer w.disconnect()
	for g := w.next(); g != nil; g = w.next() {
		g.err = w.commit(g)
		close(g.done)
	}
}

func (w *writer) next() *group {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.waiting) == 0 {
		if w.closed {
			return nil
		}
		w.wake.Wait()
	}
	g := w.waiting[0]
	w.waiting[0], w.waiting = nil, w.waiting[1:]
	return g
}

func (w *writer) commit(g *group) error {
	w.tx.ctx = context.Background()
	if w.store.remote {
		ctx, cancel := context.WithTimeout(w.tx.ctx, callTimeout)
		defer cancel()
		w.tx.ctx = ctx
	}
	err := w.begin()
	if err != nil && w.store.remote {
		err = w.begin() // the server may have restarted while the connection lay idle
	}
	if err != nil {
		return err
	}
	moves, err := w.store.write(&w.tx, g)
	if err == nil {
		err = w.tx.execOften("COMMIT")
	}
	if err != nil {
		w.abort()
		return err
	}
	if relay := w.store.relay.Load(); relay != nil && len(moves) > 0 {
		(*relay).Moved(moves)
	}
	return nil
}

// write is the inside of a transaction. It first catches up on endpoints, so
// that what another replica has just changed applies at once.
func (s *Store) write(tx *session, g *group) ([]Move, error) {
	unchanged, err := tx.recent.check(tx)
	if err == nil && !unchanged {
		err = s.endpoints.refresh(tx)
	}
	if err != nil {
		return nil, err
	}
	if g.alone != nil {
		tx.recent.forget()
		return nil, g.alone(tx)
	}
	if err := saveEndpoints(tx, g.saves); err != nil {
		return nil, err
	}
	moves, err := s.applyChanges(tx, g.changes)
	if err != nil {
		return nil, err
	}
	return s.insertEvents(tx, g.events, time.Now(), moves)
}

func (w *writer) begin() (err error) {
	if w.conn == nil {
		if w.conn, err = w.store.db.Conn(w.tx.ctx); err != nil {
			return err
		}
		w.tx = session{ctx: w.tx.ctx, remote: w.store.remote, on: w.conn, prepared: &sync.Map{}}
		if !w.store.remote {
			w.tx.recent = &recent{}
		}
	}
	if err = w.tx.execOften(w.store.begin); err != nil {
		w.abort()
	}
	return err
}

// abort leaves no transaction open. SQLite has often rolled back already, and says so.
func (w *writer) abort() {
	w.tx.recent.forget()
	if w.store.remote {
		w.disconnect()
	} else {
		_ = w.tx.exec("ROLLBACK")
	}
}

func (w *writer) disconnect() {
	if w.conn == nil {
		return
	}
	for _, statement := range w.tx.prepared.Range {
		statement.(*sql.Stmt).Close()
	}
	_ = w.conn.Raw(func(any) error { return driver.ErrBadConn }) // closes it, where Close would pool it
	w.conn = nil
}
