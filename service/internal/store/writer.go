package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"
	"time"
)

// transaction is one commit. Its err is that of running write and committing, and has no other source.
type transaction struct {
	write func(*session) ([]Move, error)
	limit time.Duration
	done  chan struct{}
	err   error
}

// writer owns one connection, and commits transactions on it in turn.
type writer struct {
	store     *Store
	conn      *sql.Conn
	tx        session
	endpoints directory

	mu        sync.Mutex
	waiting   []*transaction
	gathering *group // waits too, and has room for more
	closed    bool
	wake      *sync.Cond
	running   sync.WaitGroup
}

func startWriter(s *Store) *writer {
	w := &writer{store: s}
	w.wake = sync.NewCond(&w.mu)
	w.running.Go(w.run)
	return w
}

// transact runs statements in a transaction of their own.
func (s *Store) transact(limit time.Duration, statements func(*session) error) error {
	w := s.updates
	return w.await(func() *transaction {
		return w.schedule(limit, func(tx *session) ([]Move, error) {
			tx.recent.forget()
			return nil, statements(tx)
		})
	})
}

// join adds work of some size to a group, and waits for that group's commit.
func (w *writer) join(size int, add func(*group)) error {
	return w.await(func() *transaction {
		if w.gathering == nil || w.gathering.size+size > maxGroup {
			g := &group{}
			g.transaction = w.schedule(promptly, func(tx *session) ([]Move, error) { return w.store.writeGroup(tx, g) })
			w.gathering = g
		}
		w.gathering.size += max(size, 1)
		add(w.gathering)
		return w.gathering.transaction
	})
}

// await picks a transaction, under the lock, and waits for its outcome.
func (w *writer) await(pick func() *transaction) error {
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		return errClosed
	}
	t := pick()
	w.mu.Unlock()
	<-t.done
	return t.err
}

func (w *writer) schedule(limit time.Duration, write func(*session) ([]Move, error)) *transaction {
	t := &transaction{write: write, limit: limit, done: make(chan struct{})}
	w.waiting = append(w.waiting, t)
	w.wake.Signal()
	return t
}

func (w *writer) stop() {
	w.mu.Lock()
	w.closed = true
	w.wake.Signal()
	w.mu.Unlock()
	w.running.Wait()
}

func (w *writer) run() {
	defer w.disconnect()
	for t := w.next(); t != nil; t = w.next() {
		t.err = w.commit(t)
		close(t.done)
	}
}

func (w *writer) next() *transaction {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.waiting) == 0 {
		if w.closed {
			return nil
		}
		w.wake.Wait()
	}
	t := w.waiting[0]
	w.waiting[0], w.waiting = nil, w.waiting[1:]
	if w.gathering != nil && w.gathering.transaction == t {
		w.gathering = nil
	}
	return t
}

// commit first catches up on endpoints, so that what another replica has just changed applies at once.
func (w *writer) commit(t *transaction) error {
	// A connection that lay idle may have died meanwhile, which costs this transaction nothing.
	err := w.within(atOnce, w.begin)
	if err != nil && w.store.remote {
		err = w.within(patiently, w.begin)
	}
	if err == nil {
		err = w.catchUp()
	}
	if err != nil {
		return err
	}
	var moves []Move
	err = w.within(t.limit, func() (err error) {
		if moves, err = t.write(&w.tx); err != nil {
			return err
		}
		return w.tx.exec("COMMIT")
	})
	if relay := w.store.relay.Load(); err == nil && relay != nil && len(moves) > 0 {
		(*relay).Moved(moves)
	}
	return err
}

func (w *writer) catchUp() error {
	var current bool
	err := w.within(promptly, func() (err error) {
		if current, err = w.tx.recent.check(&w.tx); err == nil && !current {
			current, err = w.endpoints.follow(&w.tx)
		}
		return err
	})
	if err != nil || current {
		return err
	}
	return w.within(patiently, func() error { return w.endpoints.reload(&w.tx) })
}

// within runs a part of a transaction, and leaves none open if it fails.
func (w *writer) within(limit time.Duration, part func() error) error {
	if w.store.life.Err() != nil {
		w.abort()
		return errClosed
	}
	w.tx.ctx = context.Background() // watching a deadline would cost SQLite two goroutines a statement
	if w.store.remote {
		ctx, cancel := context.WithTimeout(w.store.life, limit)
		defer cancel()
		w.tx.ctx = ctx
	}
	err := part()
	if err == nil {
		return nil
	}
	w.abort()
	if w.tx.ctx.Err() == context.DeadlineExceeded {
		return fmt.Errorf("the database gave no answer within %v: %w", limit, err)
	}
	return err
}

func (w *writer) begin() (err error) {
	if w.conn == nil {
		if w.conn, err = w.store.db.Conn(w.tx.ctx); err != nil {
			return err
		}
		w.tx = session{ctx: w.tx.ctx, remote: w.store.remote, on: w.conn, prepared: &sync.Map{}, endpoints: &w.endpoints}
		if !w.store.remote {
			w.tx.recent = &recent{}
		}
	}
	return w.tx.exec(w.store.begin)
}

// abort leaves no transaction open. SQLite has often rolled back already, and says so.
func (w *writer) abort() {
	w.tx.recent.forget()
	if w.store.remote {
		w.disconnect()
		w.store.dropIdle()
	} else if w.conn != nil {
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
