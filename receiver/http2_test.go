package receiver

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookforge/hookforge/internal/history"
)

// multiplexer is a sender that speaks only HTTP/2.
type multiplexer struct {
	*rig
	transport *http.Transport
}

func startHTTP2(t *testing.T, change func(*Config), rules ...string) multiplexer {
	r := startRig(t, func(c *Config) {
		if c.TLS = (&TLS{Auto: true}); change != nil {
			change(c)
		}
	}, rules...)
	transport := &http.Transport{TLSClientConfig: r.trust(), Protocols: &http.Protocols{}}
	transport.Protocols.SetHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	return multiplexer{r, transport}
}

// send reads two bytes of the answer, and leaves.
func (m multiplexer) send(ctx context.Context, endpoint, event int) (status int, err error) {
	response, err := m.transport.RoundTrip(signedRequest(m.t, m.URL(endpoint), testPayload(nil, event)).WithContext(ctx))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.ReadFull(response.Body, make([]byte, 2))
	return response.StatusCode, err
}

func TestAFaultEndsOnlyItsOwnStream(t *testing.T) {
	m := startHTTP2(t, nil, "[{fault: timeout}]", `[{attempts: 1, fault: reset}, {attempts: 2, fault: close}, {attempts: 3, fault: garbage},
		{attempts: 4, fault: lost-ack}, {attempts: 5, fault: drip}, {attempts: 6, fault: flood}, {attempts: 7, status: 307}, {status: 202, interim: 103, delay: 1ms}]`)
	ctx, leave := context.WithCancel(t.Context())
	var held sync.WaitGroup
	held.Go(func() { _, _ = m.send(ctx, 0, 0) })
	m.waitOpen(1)
	for i, want := range []history.Attempt{
		{Fault: Reset}, {Fault: Close}, {Fault: Garbage}, {Fault: LostAck, Status: 200},
		{Fault: Drip, Status: 200, HungUp: true}, {Fault: Flood, Status: 200, HungUp: true}, {Fault: Redirect, Status: 307}, {Status: 202, Interim: 103},
	} {
		status, err := m.send(t.Context(), 1, 1)
		if broken := i < 4; broken && (err == nil || !strings.Contains(err.Error(), "INTERNAL_ERROR")) || !broken && (err != nil || status != want.Status) {
			t.Errorf("%s: got %d, %v", want.Fault, status, err)
		}
		want.Event, want.Endpoint, want.Number = 1, 1, i+1
		m.want(sound(want))
	}
	leave()
	held.Wait()
	m.want(sound(history.Attempt{Fault: Timeout, HungUp: true}))
	if stats := m.Stats(); stats.Connections[0] != 1 || stats.Connections[1] != 1 || m.ports[0].accepted.Load() != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestCloseEndsHTTP2AndRecordsWhatIsHeld(t *testing.T) {
	t.Parallel()
	const held = 300 // more than a server usually allows on a connection
	m := startHTTP2(t, nil, "[{fault: timeout}]", "[{fault: flood}]")
	unread, err := m.transport.RoundTrip(signedRequest(t, m.URL(1), testPayload(nil, 1)))
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Body.Close()
	var senders sync.WaitGroup
	for event := range held {
		senders.Go(func() { _, _ = m.send(t.Context(), 0, 2*event) })
	}
	m.waitOpen(held + 1)
	m.Close()
	if stats := m.Stats(); len(m.attempts) != held+1 || stats.Connections[0] != 1 || stats.Leaks != nil {
		t.Fatalf("%d records, and %+v", len(m.attempts), stats)
	}
	for range held + 1 {
		if a := <-m.attempts; a.HungUp {
			t.Errorf("got %+v", a)
		}
	}
	senders.Wait()
}

func TestShuttingAPortLosesNoAnswerOfHTTP2(t *testing.T) {
	var recorded, received atomic.Int64
	m := startHTTP2(t, func(c *Config) {
		c.Sink = func(record history.Record) {
			if record.Attempt.Status == 200 {
				recorded.Add(1)
			}
		}
	}, "[{during: 1h..2h, fault: refuse}, {chance: 20%, delay: 1ms}]")
	for range 15 {
		var senders sync.WaitGroup
		for event := range 8 {
			senders.Go(func() {
				for {
					if _, err := m.send(t.Context(), 0, event); err != nil {
						return
					}
					received.Add(1)
				}
			})
		}
		before := received.Load()
		eventually(t, "traffic", func() bool { return received.Load() > before+20 })
		m.groupPorts[0].shut(portShut)
		senders.Wait()
		m.reopen(m.groupPorts[0], Forever)
	}
	if m.Close(); recorded.Load() != received.Load() {
		t.Errorf("%d answers were recorded, and %d received", recorded.Load(), received.Load())
	}
}

func TestAHandlerStreamsOverHTTP2(t *testing.T) {
	h := newHandler(t, Options{Rules: []Rule{{Fault: Flood}}})
	server := httptest.NewUnstartedServer(h)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	defer h.Close()
	server.Client().Timeout = patience
	response, err := server.Client().Post(server.URL, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.CopyN(io.Discard, response.Body, 1<<18)
	response.Body.Close()
	if a := wait(t, h, 1)[0]; err != nil || response.ProtoMajor != 2 || a.Fault != Flood || !a.HungUp {
		t.Errorf("got %v and %+v", err, a)
	}
}
