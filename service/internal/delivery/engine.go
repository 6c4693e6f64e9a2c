package delivery

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// Large payloads in memory at once, of 256 KiB at most; small ones are bounded by the slots.
// Each endpoint has a place of its own, and beyond that competes for the shared ones.
const (
	largePayloads       = 256
	sharedLargePayloads = largePayloads / 2
)

// request is one attempt to make.
type request struct {
	event    store.EventID
	endpoint *store.Endpoint
	payload  []byte // nil if it is large, and still in the store
}

// answer is how an attempt ended.
type answer struct {
	store.Attempt
	retryAfter time.Duration
	timedOut   bool
}

// engine makes exactly one signed request.
type engine struct {
	*Setup
	client        *client
	large, shared chan struct{} // hold a token for each large payload
}

func newEngine(s *Setup) *engine {
	return &engine{s, newClient(s.Guard, s.Slots.Concurrency), make(chan struct{}, largePayloads), make(chan struct{}, sharedLargePayloads)}
}

// attempt reports false if ctx ended before the request could begin. It does not cut one short.
// A shortage on this machine is not the endpoint's failure, and is waited out.
func (e *engine) attempt(ctx context.Context, r request, l *lane) (answer, bool) {
	e.Metrics.running.Inc()
	defer e.Metrics.running.Dec()
	for failures := 0; ; failures++ {
		a, err := e.try(ctx, r, l)
		if !errors.Is(err, errShortage) {
			return a, err == nil
		}
		e.failed("machine", "connect to an endpoint", err)
		e.client.closeAll()
		if !sleep(ctx, e.pause(failures)) {
			return answer{}, false
		}
	}
}

var errNoPayload = errors.New("the payload was not read")

// try gives an error only if no attempt was made. What goes wrong in one is in the answer.
func (e *engine) try(ctx context.Context, r request, l *lane) (answer, error) {
	var a answer
	a.Started = time.Now()
	deadline := a.Started.Add(e.Timeout)
	conn, err := e.client.connect(r.endpoint.URL, deadline)

	// A large payload is read only now, so that a host that never connects holds no memory.
	written := func() {}
	if err == nil && r.payload == nil {
		connected := time.Now()
		if r.payload, written = e.load(ctx, r.event, l); r.payload == nil {
			conn.close()
			return a, errNoPayload
		}
		defer written()
		waited := time.Since(connected) // which is not the endpoint's fault
		a.Started, deadline = a.Started.Add(waited), deadline.Add(waited)
		if waited > time.Second || conn.SetDeadline(deadline) != nil {
			conn.close() // the peer may have tired of it
			conn, err = e.client.connect(r.endpoint.URL, deadline)
		}
	}
	if errors.Is(err, errShortage) {
		return a, err
	}
	var got reply
	if err == nil {
		err = send(conn, r)
		written()
		got, err = e.client.finish(conn, err)
	}

	ended := time.Now()
	a.Duration, a.timedOut = ended.Sub(a.Started), !ended.Before(deadline)
	a.Status, a.Response, a.retryAfter = got.status, got.body, policy.ParseRetryAfter(got.retryAfter, ended)
	if err != nil && a.timedOut {
		a.Error = "no answer within " + e.Timeout.String()
	} else if err != nil {
		a.Error = printable(err.Error())
	}
	return a, nil
}

// load reads a large payload once there is room for it, which release gives back. It is nil if ctx ends first.
func (e *engine) load(ctx context.Context, event store.EventID, l *lane) (payload []byte, release func()) {
	place := l.large
	select {
	case l.large <- struct{}{}:
	case e.shared <- struct{}{}:
		place = e.shared
	case <-ctx.Done():
		return nil, nil
	}
	e.large <- struct{}{} // each holder's write ends within the timeout
	release = sync.OnceFunc(func() {
		<-e.large
		<-place
	})
	e.persist(ctx, "read a payload", func() (err error) {
		if payload, err = e.Store.Payload(ctx, event); errors.Is(err, store.ErrNotFound) {
			return nil // finished elsewhere and pruned, while this replica stood still
		}
		return err
	})
	if payload == nil {
		release()
	}
	return payload, release
}

func send(conn *connection, r request) error {
	buffer := buffers.Get().(*bytes.Buffer)
	head := append(buffer.AvailableBuffer(), "POST "...)
	head = append(append(head, conn.target.RequestURI()...), " HTTP/1.1\r\n"...)
	head = appendHeader(head, "Host", conn.target.Host)
	head = appendHeader(head, "User-Agent", "HookForge")
	head = appendHeader(head, "Content-Type", "application/json")
	head = appendHeader(head, "Content-Length", strconv.Itoa(len(r.payload)))
	head = appendSignature(head, r.endpoint, r.event, r.payload, time.Now())
	buffer.Write(append(head, "\r\n"...))
	buffer.Write(r.payload)
	_, err := buffer.WriteTo(conn)
	buffer.Reset()
	buffers.Put(buffer)
	return err
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func appendHeader(head []byte, name, value string) []byte {
	return append(append(append(append(head, name...), ": "...), value...), "\r\n"...)
}

// printable makes an error, which may quote an endpoint's bytes, short and safe to store as text.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text[:min(len(text), 300)], "?"), "\x00", "?")
}
