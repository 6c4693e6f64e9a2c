package receiver

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// request is one that a run's Server has read whole, by either protocol.
// Its texts may be the connection's buffers, and last only until it is held or answered.
type request struct {
	caller
	body
	method, target string
	via            *connection
}

// connection is what the Server remembers of one, which under HTTP/2 has many requests at once.
type connection struct {
	mu     sync.Mutex
	groups map[int]bool // whose attempts came this way
	latest *history.Attempt
}

func (c *connection) carry(attempt *history.Attempt, group int) (isNew, newToGroup bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isNew = c.latest == nil; isNew {
		c.groups = map[int]bool{}
	}
	newToGroup = !c.groups[group]
	c.latest, c.groups[group] = attempt, true
	return isNew, newToGroup
}

// Request is a copy of one that reached a Server, for Config.OnRequest to keep.
type Request struct {
	Endpoint       int   // or history.Canary
	Events         []int // in their order, and then history.Canary if it holds that
	Arrived        time.Duration
	Method, Target string
	Header         http.Header
	Wire           []byte // the body as it was sent
	Body           []byte // decompressed
	JSON           []byte // what paths are read in: Body, or a form's fields as an object
}

func (r *request) copy(endpoint int, arrived time.Duration, attempts []history.Attempt, hasCanary bool) Request {
	copied := Request{
		Endpoint: endpoint, Arrived: arrived, Method: strings.Clone(r.method), Target: strings.Clone(r.target),
		Header: r.header(), Wire: bytes.Clone(r.wire), Body: bytes.Clone(r.plain), JSON: bytes.Clone(r.json),
	}
	for i := range attempts {
		copied.Events = append(copied.Events, attempts[i].Event)
	}
	if hasCanary {
		copied.Events = append(copied.Events, history.Canary)
	}
	return copied
}
