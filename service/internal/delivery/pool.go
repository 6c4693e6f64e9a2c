package delivery

import (
	"slices"
	"sync"
	"time"
)

// A connection stays with the address that it was dialled to, wherever the name
// points by now. So it is used for maxAge at most, and for much less once its
// origin has failed. Not for nothing: an endpoint that fails every request would then use up our ports.
const (
	maxAge             = time.Minute
	maxAgeAfterFailure = time.Second
)

type origin struct{ scheme, host string }

// pool keeps idle connections for reuse.
type pool struct {
	maxIdle int

	mu    sync.Mutex
	idle  map[origin][]*connection // the longest idle first
	count int
}

func (p *pool) take(to origin) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[to]
	if len(idle) == 0 {
		return nil
	}
	p.idle[to] = idle[:len(idle)-1]
	p.count--
	return idle[len(idle)-1]
}

func (p *pool) put(conn *connection) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count >= p.maxIdle {
		return false
	}
	p.idle[conn.origin()] = append(p.idle[conn.origin()], conn)
	p.count++
	return true
}

// failed shortens the life of a connection, and of the idle ones to the same origin.
func (p *pool) failed(conn *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	conn.life = maxAgeAfterFailure
	for _, other := range p.idle[conn.origin()] {
		other.life = maxAgeAfterFailure
	}
}

// close closes the idle connections that pick names.
func (p *pool) close(pick func(*connection) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for to, idle := range p.idle {
		p.idle[to] = slices.DeleteFunc(idle, func(conn *connection) bool {
			picked := pick(conn)
			if picked {
				conn.close()
				p.count--
			}
			return picked
		})
		if len(p.idle[to]) == 0 {
			delete(p.idle, to)
		}
	}
}

func (p *pool) closeAll() { p.close(func(*connection) bool { return true }) }
