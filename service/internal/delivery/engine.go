package delivery

import (
	"bytes"
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// Bounds on large payloads in memory. Small ones are bounded by the slots.
const (
	bytesInFlight         = 64 << 20
	endpointBytesInFlight = 4 << 20
)

// request is one attempt to make.
type request struct {
	event    store.EventID
	endpoint *store.Endpoint
	payload  []byte // nil if it is large, and still in the store
	size     int
}

// answer is how an attempt ended.
type answer struct {
	store.Attempt
	retryAfter time.Duration
	timedOut   bool
}

func (a answer) slotUse() slotUse {
	if a.timedOut {
		return timedOut
	}
	return endedInTime
}

// engine makes exactly one signed request.
type engine struct {
	*Setup
	client *client
	bytes  *semaphore.Weighted
}

func newEngine(s *Setup) *engine {
	return &engine{s, newClient(s.Guard, s.Concurrency), semaphore.NewWeighted(bytesInFlight)}
}

// attempt reports false if ctx ended before the request could begin. It does not cut one short.
func (e *engine) attempt(ctx context.Context, r request, l *lane) (answer, bool) {
	written := func() {}
	if r.payload == nil {
		var ok bool
		if r.payload, written, ok = e.load(ctx, r, l); !ok {
			return answer{}, false
		}
		defer written()
	}
	e.Metrics.running.Inc()
	defer e.Metrics.running.Dec()

	var a answer
	a.Started = time.Now()
	deadline := a.Started.Add(e.Timeout)
	reply, err := e.post(r, a.Started, deadline, written)
	ended := time.Now()
	a.Duration, a.timedOut = ended.Sub(a.Started), !ended.Before(deadline)
	a.Status, a.Response, a.retryAfter = reply.status, reply.body, policy.ParseRetryAfter(reply.retryAfter, ended)
	if err != nil && a.timedOut {
		a.Error = "no answer within " + e.Timeout.String()
	} else if err != nil {
		a.Error = printable(err.Error())
	}
	return a, true
}

// load reads a large payload once there is room for it, which release gives back.
func (e *engine) load(ctx context.Context, r request, l *lane) (payload []byte, release func(), ok bool) {
	size := int64(r.size)
	if l.bytes.Acquire(ctx, size) != nil {
		return nil, nil, false
	}
	if e.bytes.Acquire(ctx, size) != nil {
		l.bytes.Release(size)
		return nil, nil, false
	}
	release = sync.OnceFunc(func() {
		e.bytes.Release(size)
		l.bytes.Release(size)
	})
	e.persist(ctx, "read a payload", func() (err error) {
		if payload, err = e.Store.Payload(context.WithoutCancel(ctx), r.event); errors.Is(err, store.ErrNotFound) {
			return nil // finished elsewhere and pruned, while this replica stood still
		}
		return err
	})
	if payload == nil {
		release()
	}
	return payload, release, payload != nil
}

func (e *engine) post(r request, now, deadline time.Time, written func()) (reply, error) {
	target, err := url.Parse(r.endpoint.URL)
	if err != nil {
		return reply{}, err
	}
	conn, err := e.client.connect(target, deadline)
	if err != nil {
		return reply{}, err
	}
	buffer := buffers.Get().(*bytes.Buffer)
	head := append(buffer.AvailableBuffer(), "POST "...)
	head = append(append(head, target.RequestURI()...), " HTTP/1.1\r\n"...)
	head = appendHeader(head, "Host", target.Host)
	head = appendHeader(head, "User-Agent", "HookForge")
	head = appendHeader(head, "Content-Type", "application/json")
	head = appendHeader(head, "Content-Length", strconv.Itoa(len(r.payload)))
	head = appendSignature(head, r.endpoint, r.event, r.payload, now)
	buffer.Write(append(head, "\r\n"...))
	buffer.Write(r.payload)
	_, err = buffer.WriteTo(conn)
	buffer.Reset()
	buffers.Put(buffer)
	written()
	return e.client.finish(conn, err)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func appendHeader(head []byte, name, value string) []byte {
	return append(append(append(append(head, name...), ": "...), value...), "\r\n"...)
}

// printable makes an error, which may quote an endpoint's bytes, short and safe to store as text.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text[:min(len(text), 300)], "?"), "\x00", "?")
}
