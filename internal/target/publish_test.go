package target

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/loadgen"
)

func TestOutcomes(t *testing.T) {
	url, seen := external(t, func(w http.ResponseWriter, r request) {
		status, err := strconv.Atoi(r.body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, `{"id": "e1"}`)
	})
	// Libraries repeat a PUT by themselves.
	r := setUp(t, url+"publish: {request: PUT /events, headers: {Idempotency-Key: $id}, capture: {event_id: id}}")
	payloads := []string{"202", "drop", "200", "204", "307", "429", "503"}
	want := []loadgen.Answer{
		{Outcome: history.Accepted, Status: 202, ID: "e1"},
		{Outcome: history.Unknown, Error: "the connection was closed without an answer"},
		{Outcome: history.Accepted, Status: 200, ID: "e1"},
		{Outcome: history.Accepted, Status: 204, Error: `capture event_id: the answer has nothing at "id": it is empty`},
		{Outcome: history.Unknown, Status: 307, Error: "the sender answered 307 Temporary Redirect, a redirect to /elsewhere"},
		{Outcome: history.Declined, Status: 429, Error: `the sender answered 429 Too Many Requests: {"id": "e1"}`},
		{Outcome: history.Unknown, Status: 503, Error: `the sender answered 503 Service Unavailable: {"id": "e1"}`},
	}
	for i, payload := range payloads {
		equal(t, r.send(t, payload), want[i])
	}
	equal(t, len(seen()), len(payloads))
}

func TestAShortageIsTheHarnesssOwn(t *testing.T) {
	for cause, want := range map[syscall.Errno]history.Outcome{
		syscall.EMFILE: history.Unsent, syscall.EADDRNOTAVAIL: history.Unsent, syscall.ECONNREFUSED: history.Declined,
	} {
		equal(t, outcomeOf(notSentError{&net.OpError{Op: "dial", Err: os.NewSyscallError("socket", cause)}}, true), want)
	}
}

func TestEachEventHasOneID(t *testing.T) {
	url, seen := external(t, nil)
	r := setUp(t, url+"publish: {request: PUT /events/$id, body: {id: $id, data: $payload}}")
	first, second := r.send(t, "{}"), r.send(t, "{}")
	equal(t, []string{seen()[1].line, seen()[1].field("id")}, []string{"PUT /events/" + second.ID, second.ID})
	omits(t, first.ID, second.ID)
}

func TestAConnectionClosedWhileIdleCostsNoEvent(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	defer listener.Close()
	closed := make(chan struct{})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			req, err := http.ReadRequest(bufio.NewReader(conn))
			if err == nil {
				_, _ = io.Copy(io.Discard, req.Body)
				fmt.Fprint(conn, "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")
			}
			conn.Close()
			if err == nil {
				closed <- struct{}{}
			}
		}
	}()
	r := setUp(t, "publish: {request: 'POST http://"+listener.Addr().String()+"'}")
	for range 20 {
		if answer := r.send(t, "{}"); answer.Outcome != history.Accepted {
			t.Fatal(answer)
		}
		<-closed
	}
	listener.Close()
	equal(t, r.send(t, "{}").Outcome, history.Declined)
}

func TestASendersCertificateIsVerified(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	_, err := trySetUp(t, plan(t, "ready_within: 1ms\nurl: "+server.URL+"\n"+publishLine, DefaultSettings()))
	contains(t, err, "certificate")
}

func TestReadStatus(t *testing.T) {
	url, _ := external(t, func(w http.ResponseWriter, r request) {
		switch id := strings.TrimPrefix(r.line, "GET /events/"); id {
		case "POST /hooks":
			fmt.Fprintf(w, `{"id": %q}`, r.field("url"))
		case "absent":
			w.WriteHeader(http.StatusNotFound)
		case "broken":
			w.WriteHeader(http.StatusBadGateway)
		default:
			fmt.Fprintf(w, `[{"to": "http://receiver/0?a=b&c", "state": "OK"}, {"to": "http://receiver/1?a=b&c", "state": %q}]`, id)
		}
	})
	r := setUp(t, url+publishLine+`
endpoint: [{request: POST /hooks, body: {url: $url}, capture: {endpoint_id: id}}]
status: {request: GET /events/$event_id, path: '#(to=="$endpoint_id").state', delivered: [OK], dead: [FAILED]}
`, history.Group{Count: 3, Weight: 1, Fanout: true})
	for _, c := range []struct {
		id       string
		endpoint int
		want     string
	}{
		{"FAILED", 0, "delivered OK"},
		{"FAILED", 1, "dead FAILED"},
		{"Failed", 1, "dead Failed"},
		{"RETRYING", 1, "open RETRYING"},
		{"FAILED", 2, "open no record"},
		{"absent", 0, "open no record"},
		{"broken", 0, "unreadable the sender answered 502 Bad Gateway"},
	} {
		claim, value := r.ReadStatus(t.Context(), c.id, c.endpoint)
		equal(t, string(claim)+" "+value, c.want)
	}
}

func TestPublishToAQueueAndWatchIt(t *testing.T) {
	r := setUp(t, `
publish: {queue: $dlq, body: {eventId: $id, data: $payload_string}}
dead: {queue: $dlq, event_id: eventId}
`)
	ctx, stop := context.WithCancel(t.Context())
	letters, watched := make(chan *history.DeadLetter, 3), make(chan error)
	go func() {
		watched <- r.WatchDead(ctx, new(history.Clock), func(record history.Record) { letters <- record.DeadLetter })
	}()
	_, err := r.PublishCanary(ctx, fmt.Appendf(nil, `{"hookforge": "%s-canary"}`, r.env.Run))
	noError(t, err)
	marked := r.send(t, fmt.Sprintf(`{"hookforge": "%s-41"}`, r.env.Run))
	equal(t, marked.Outcome, history.Accepted)
	equal(t, <-letters, &history.DeadLetter{EventID: marked.ID, Event: new(41)})
	plain := r.send(t, "{}")
	equal(t, <-letters, &history.DeadLetter{EventID: plain.ID})
	stop()
	noError(t, <-watched)
}

// BenchmarkPublish counts both ends: the server is fasthttp's, in this process.
func BenchmarkPublish(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(b, err)
	defer listener.Close()
	go func() {
		_ = fasthttp.Serve(listener, func(c *fasthttp.RequestCtx) { c.SetBodyString(`{"id":"evt_0123456789"}`) })
	}()
	r := setUp(b, "url: http://"+listener.Addr().String()+`
headers: {Authorization: Bearer $run}
publish: {request: POST /v1/events, body: {type: $topic, payload: $payload}, capture: {event_id: id}}`)
	event := loadgen.Event{Payload: []byte(`"` + strings.Repeat("x", 1022) + `"`)}
	b.ReportAllocs()
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if answer := r.Publish(context.Background(), event); answer.Outcome != history.Accepted {
				b.Error(answer)
			}
		}
	})
}
