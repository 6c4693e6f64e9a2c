package queues

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/valyala/bytebufferpool"
)

const receiveOperation = "ReceiveMessage"

// gate stands between the sender and the back end. It counts and times
// requests, and passes each through the faults that are active.
type gate struct {
	behind    http.Handler
	mainQueue string
	stopwatch stopwatch

	requests   atomic.Int64
	sendsBegun atomic.Int64
	sendsEnded atomic.Int64
	carried    atomic.Bool // something was sent to the main queue
	waitSet    atomic.Bool // the sender may have given a queue a default wait

	mu     sync.Mutex
	active []*injection // replaced, never changed in place
	polls  map[*call]context.CancelFunc
}

// call is one request on its way through the gate.
type call struct {
	operation string
	request   *http.Request
	body      []byte
	gate      *gate
	ahead     []*injection
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.requests.Add(1)
	c := &call{operation: sqsserver.Operation(r), request: r, gate: g}
	sending := strings.HasPrefix(c.operation, "SendMessage")
	if sending || c.operation == "" { // a call in the older protocol may be a send too
		g.sendsBegun.Add(1)
		defer g.sendsEnded.Add(1)
	}
	defer g.admit(c)()
	// It is read whole, so that a slow sender is not taken for a slow back end.
	body := bytebufferpool.ByteBuffer{B: make([]byte, 0, bytes.MinRead)}
	if refusal := sqsserver.ReadBody(r, &body); refusal != nil {
		refusal.Write(w)
		return
	}
	c.body = body.Bytes()
	if !sending && bytes.Contains(c.body, []byte("ReceiveMessageWaitTimeSeconds")) {
		g.waitSet.Store(true)
	}
	if sending && !g.carried.Load() && c.queueName() == g.mainQueue {
		g.carried.Store(true)
	}
	c.pass(w)
}

// admit gives a call the active faults. A poll is listed in the same step, so
// that a new fault finds it either here or there.
func (g *gate) admit(c *call) (done func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.ahead = g.active
	if c.operation != receiveOperation {
		return func() {}
	}
	ctx, cancel := context.WithCancel(c.request.Context())
	c.request, g.polls[c] = c.request.WithContext(ctx), cancel
	return func() {
		cancel()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.polls, c)
	}
}

// add activates a fault. Faults meet a request in the order of their table.
func (g *gate) add(in *injection) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.active = append(slices.Clone(g.active), in)
	slices.SortStableFunc(g.active, func(a, b *injection) int { return a.order - b.order })
	for c, cancel := range g.polls {
		if in.cutsPolls && in.applies() {
			cancel()
			delete(g.polls, c)
		}
	}
}

func (g *gate) remove(in *injection) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.active = slices.DeleteFunc(slices.Clone(g.active), func(other *injection) bool { return other == in })
}

// sendsSoFar also says whether the gate is quiet: no send is under way, and no
// fault, which might hold a message, is active.
func (g *gate) sendsSoFar() (sends int64, quiet bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ended := g.sendsEnded.Load()
	return ended, g.sendsBegun.Load() == ended && len(g.active) == 0
}

// pass hands the call to the next fault, or after the last to the back end.
func (c call) pass(w http.ResponseWriter) {
	if len(c.ahead) > 0 {
		next := c.ahead[0]
		c.ahead = c.ahead[1:]
		next.meet(next, w, c)
		return
	}
	r := c.request.WithContext(c.request.Context())
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(c.body)), int64(len(c.body)), nil
	if watch := &c.gate.stopwatch; watch.onSlow != nil && !c.mayWait() {
		defer watch.stop(time.Now())
	}
	c.gate.behind.ServeHTTP(w, r)
}

// ask passes the call on and decodes its answer. If the call failed, ask sends
// that failure to w and returns false.
func (c call) ask(w http.ResponseWriter, answer any) bool {
	recorded := httptest.NewRecorder()
	c.pass(recorded)
	if recorded.Code == http.StatusOK && json.Unmarshal(recorded.Body.Bytes(), answer) == nil {
		return true
	}
	maps.Copy(w.Header(), recorded.Header())
	w.WriteHeader(recorded.Code)
	_, _ = recorded.Body.WriteTo(w)
	return false
}

// field reads one member of the request. Whether the rest is sound is for the back end to say.
func (c call) field(name string) gjson.Result { return gjson.GetBytes(c.body, name) }

func (c call) queueName() string { return sqsserver.QueueName(c.field("QueueUrl").Str) }
