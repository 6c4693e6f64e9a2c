package service

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestBadRequestsGetProblemDocuments(t *testing.T) {
	t.Parallel()
	s, r := start(t, testConfig(t)), newReceiver(t, statuses(200))
	id := s.register(r.URL)
	const publish, create, unknown = "POST /v1/events", "POST /v1/endpoints", "ep_0000000000000001"
	for _, test := range []struct {
		status           int
		call, body, says string
	}{
		{400, publish, ``, "not valid JSON"},
		{400, publish, `{"type":"a","payload":{"a":}}`, "at byte 28"},
		{400, publish, eventFor(id, `{}`) + `{}`, "not valid JSON"},
		{400, publish, eventFor(id, `01`), "not valid JSON"},
		{400, publish, eventFor(id, "\"\x01\""), "not valid JSON"},
		{400, publish, eventFor(id, `"\x"`), "not valid JSON"},
		{400, publish, eventFor(id, "\"\xff\""), "UTF-8"},
		{400, publish, eventFor(id, strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000)), "depth"},
		{413, publish, eventFor(id, `"`+strings.Repeat("x", 256<<10-1)+`"`), "256 KiB"},
		{413, publish, eventFor(id, `"`+strings.Repeat("x", 8<<20)+`"`), "256 KiB"},
		{422, publish, `[]`, "JSON object"},
		{422, publish, `{"type":"a"}`, "payload is required"},
		{422, publish, `{"payload":{}}`, "either endpointId or type"},
		{422, publish, `{"type":"a","endpointId":"` + id + `","payload":{}}`, "either endpointId or type"},
		{422, publish, `{"type":7,"payload":{}}`, "type must be a string"},
		{422, publish, `{"type":"a\u0000","payload":{}}`, "control characters"},
		{422, publish, `{"typ":"a","payload":{}}`, "unknown field"},
		{404, publish, eventFor(unknown, `{}`), unknown},
		{404, publish, eventFor("shop", `{}`), "endpointId"},
		{400, create, `{"url":`, "JSON"},
		{422, create, `{}`, "url"},
		{422, create, `{"url":"ftp://127.0.0.1/"}`, "http://"},
		{422, create, `{"url":"` + r.URL + `","eventTypes":[""]}`, "eventTypes[0]"},
		{422, create, `{"url":"` + r.URL + `","rateLimit":-1}`, "rateLimit"},
		{422, create, `{"url":"` + r.URL + `","signature":"md5"}`, "signature"},
		{422, create, `{"url":"` + r.URL + `","rateLimit":1,"ratelimit":-4}`, "ratelimit"},
		{422, "PATCH /v1/endpoints/" + id, `{"url":""}`, "url"},
		{404, "PATCH /v1/endpoints/" + unknown, `{}`, unknown},
		{404, "GET /v1/events/'%20OR%201=1", ``, "event"},
		{404, "POST /v1/events/evt_0000000000000001/replay", ``, "event"},
		{422, "GET /v1/deliveries?status=LOST", ``, "status"},
		{422, "GET /v1/deliveries?cursor=x", ``, "cursor"},
		{422, "GET /v1/endpoints?limit=0", ``, "limit"},
		{422, "GET /v1/deliveries?endpoint_id=" + id, ``, "takes status, endpointId, limit, cursor"},
		{422, "GET /v1/deliveries?endpointId=", ``, "endpointId is empty"},
		{422, "GET /v1/deliveries?status=DEAD&status=PENDING", ``, "more than once"},
		{422, "GET /v1/deliveries?limit=1;endpointId=" + id, ``, "not valid"},
		{422, "GET /v1/deliveries", `{"endpointId":"` + id + `"}`, "no body"},
		{422, "POST /v1/endpoints/" + id + "/replay", `{"since":"2030-01-01T00:00:00Z"}`, "no body"},
		{422, "POST /v1/endpoints/" + id + "/replay?since=2030-01-01", ``, "takes none"},
		{422, "POST /v1/endpoints/" + id + "/rotate-secret?overlapSeconds=0", ``, "takes none"},
		{422, "DELETE /v1/endpoints/" + id + "?dryRun=true", ``, "dryRun"},
		{422, publish + "?dryRun=true", eventFor(id, `{}`), "dryRun"},
		{422, create, `{"url":"` + r.URL + `","eventTypes":["a"],"allEventTypes":true}`, "allEventTypes"},
		{422, create, `{"url":"` + r.URL + `","eventTypes":null}`, "is null"},
		{422, "PATCH /v1/endpoints/" + id, `{"rateLimit": null}`, "is null"},
		{404, "GET /v2/events", ``, "no such call"},
		{405, "PUT /v1/endpoints", ``, "no such call"},
	} {
		got := s.try(test.call, test.body)
		if got.status != test.status || got.header.Get("Content-Type") != "application/problem+json" ||
			got.get("status") != fmt.Sprint(test.status) || !strings.Contains(got.body, test.says) {
			t.Errorf("%s %.60q gave %d %.300s, want %d about %q", test.call, test.body, got.status, got.body, test.status, test.says)
		}
	}
	s.must(202, "POST /v1/endpoints/"+id+"/replay", " { }\n")
	s.must(200, "GET /healthz?probe=1", "")
	if n := s.metric("hookforge_events_accepted_total"); n != 0 {
		t.Errorf("%v were accepted", n)
	}
	s.wantSettled("DELIVERED 1", s.publish(id))
}

func TestRequestsOnTheWire(t *testing.T) {
	t.Parallel()
	s := start(t, testConfig(t))
	const head, event = "POST /v1/events HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer " + testKey + "\r\n", `{"type":"a","payload":1}`
	chunked := func(body string) string {
		return fmt.Sprintf("%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", head, len(body), body)
	}
	cutShort := head + "Content-Length: 20000\r\n\r\n" + event + strings.Repeat(" ", 15000)
	var clients sync.WaitGroup
	for request, want := range map[string]int{
		chunked(event): 202,
		chunked(event + strings.Repeat(" ", 1<<20)):                   413,
		head + "Content-Length: 100\r\n\r\n" + event:                  408,
		head + "Content-Length: 99999\r\n\r\n" + event:                408,
		"GET /v1/events/%zz" + head[len("POST /v1/events"):] + "\r\n": 400,
		head:                                     408,
		head + "Content-Le":                      408,
		cutShort:                                 400,
		head + "A: " + strings.Repeat("a", 8192): 431,
		"\x16\x03\x01 hello\r\n\r\n":             400,
	} {
		clients.Go(func() {
			conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
			if err != nil {
				t.Error(err)
				return
			}
			defer conn.Close()
			if _, _ = io.WriteString(conn, request); request == cutShort {
				_ = conn.(*net.TCPConn).CloseWrite()
			}
			got, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				t.Errorf("%.120q: %v", request, err)
				return
			}
			defer got.Body.Close()
			body, _ := io.ReadAll(got.Body)
			isProblem := got.Header.Get("Content-Type") == "application/problem+json" && gjson.GetBytes(body, "status").Int() == int64(want)
			if got.StatusCode != want || isProblem != (want != http.StatusAccepted) {
				t.Errorf("%.120q gave %d %s, want %d", request, got.StatusCode, body, want)
			}
		})
	}
	s.must(202, "POST /v1/events", event)
	clients.Wait()
	for status, want := range map[string]float64{"400": 3, "408": 4, "413": 1, "431": 1} {
		if got := s.metric(`hookforge_api_problems_total{status="` + status + `"}`); got != want {
			t.Errorf("%v refusals with %s were counted, want %v", got, status, want)
		}
	}
}

func TestOnlyHealthChecksNeedNoKey(t *testing.T) {
	t.Parallel()
	s := start(t, testConfig(t))
	for _, key := range []string{"", "wrong", testKey + "x"} {
		stranger := client{t, s.url, key}
		for _, call := range []string{"POST /v1/events", "GET /v1/endpoints", "GET /metrics", "GET /openapi.yaml", "GET /debug/pprof/", "GET /healthz/../metrics"} {
			stranger.must(401, call, "")
		}
		if got := stranger.try("GET /v1/endpoints/..%2f..%2fhealthz", ""); got.status != 401 {
			t.Errorf("an escaped path gave %d", got.status)
		}
		stranger.must(200, "GET /healthz", "")
		stranger.must(200, "GET /readyz", "")
	}
	if document := s.must(200, "GET /openapi.yaml", "").body; !strings.Contains(document, "  /v1/events:\n    post:") {
		t.Errorf("publishing is not in %s", document)
	}
}

func TestFanOutSeesOtherReplicasEndpointsAtOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		useSQS(t, &c)
		a, b, r := start(t, c), start(t, c), newReceiver(t, statuses(200))
		wantRoutes := func(eventType string, want ...string) {
			t.Helper()
			event := b.must(202, "POST /v1/events", `{"type":"`+eventType+`","payload":{}}`).get("id")
			got := a.await(event, "DELIVERED", "UNROUTED").get("deliveries.#.endpointId")
			if got != strings.ReplaceAll(fmt.Sprintf("%q", want), " ", ",") {
				t.Fatalf("%s went to %s, want %q", eventType, got, want)
			}
			r.wantHits(t, len(want), event)
		}
		wantRoutes("paid")
		paid := a.register(r.URL, `"eventTypes":["paid","paid","order sent"]`)
		wantRoutes("paid", paid)
		all := a.register(r.URL)
		wantRoutes("order sent", paid, all)
		a.must(200, "PATCH /v1/endpoints/"+paid, `{"eventTypes":["refunded"]}`)
		wantRoutes("paid", all)
		a.must(204, "DELETE /v1/endpoints/"+all, "")
		wantRoutes("refunded", paid)
		b.must(404, "POST /v1/events", eventFor(all, "{}"))
	})
}

func TestIdempotencyAcrossReplicas(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		useSQS(t, &c)
		replicas, r := []*replica{start(t, c), start(t, c)}, newReceiver(t, statuses(200))
		s := replicas[0]
		id := s.register(r.URL)
		var publishers sync.WaitGroup
		answers := make([]response, 60)
		for i := range answers {
			publishers.Go(func() {
				answers[i] = replicas[i%2].try("POST /v1/events", eventFor(id, "1"), "Idempotency-Key", fmt.Sprint("key\xff", i%3))
			})
		}
		publishers.Wait()
		for i, got := range answers {
			if got.status != 202 || got.get("id") != answers[i%3].get("id") {
				t.Fatalf("got %d %s, want the ID in %s", got.status, got.body, answers[i%3].body)
			}
			s.wantSettled("DELIVERED 1", got.get("id"))
		}
		s.must(409, "POST /v1/events", eventFor(id, "2"), "Idempotency-Key", "key\xff0")
		if got := s.must(200, "GET /v1/deliveries", "").get("items.#"); got != "3" {
			t.Errorf("%s deliveries, want 3", got)
		}
	})
}

// walk returns a field of every item of a listing.
func (c client) walk(path, field string) (values []string) {
	c.t.Helper()
	for cursor := ""; ; {
		page := c.must(200, "GET "+path+"&cursor="+cursor, "")
		for _, value := range gjson.Get(page.body, "items.#."+field).Array() {
			values = append(values, value.String())
		}
		if cursor = page.get("nextCursor"); cursor == "" {
			return values
		}
	}
}

func TestGoneDisablesAndReplayRecovers(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		var status atomic.Int32
		c.Backoff = []time.Duration{time.Hour}
		s := start(t, c)
		r := newReceiver(t, func(w http.ResponseWriter, _ *http.Request, _ int) { w.WriteHeader(int(status.Load())) })
		id, other := s.register(r.URL), s.register(r.URL)
		status.Store(500)
		waiting := s.publish(id)
		s.await(waiting, "RETRYING")
		status.Store(410)
		gone := s.publish(id)
		s.wantSettled("DEAD rejected 1", gone)
		s.wantSettled("DEAD disabled 1", waiting)
		later := s.publishMany(id, 3)
		s.wantSettled("DEAD disabled 0", later...)
		s.must(409, "POST /v1/endpoints/"+id+"/replay", "")
		s.must(409, "POST /v1/events/"+gone+"/replay", "")

		dead := slices.Concat([]string{waiting, gone}, later)
		slices.Reverse(dead)
		if got := s.walk("/v1/deliveries?limit=2&status=DEAD&endpointId="+id, "eventId"); !slices.Equal(got, dead) {
			t.Errorf("listed %v, want %v", got, dead)
		}
		if got := s.walk("/v1/endpoints?limit=1", "id"); !slices.Equal(got, []string{id, other}) {
			t.Errorf("listed %v", got)
		}

		s.must(200, "PATCH /v1/endpoints/"+id, `{"disabled":false}`)
		status.Store(400)
		s.must(202, "POST /v1/events/"+gone+"/replay", "")
		s.wantSettled("DEAD rejected 1", gone)
		status.Store(200)
		for _, want := range []string{"5", "0"} {
			if got := s.must(202, "POST /v1/endpoints/"+id+"/replay", "").get("replayed"); got != want {
				t.Errorf("replayed %s, want %s", got, want)
			}
			s.wantSettled("DELIVERED 1", dead...)
		}
		if got := s.await(gone, "DELIVERED").get("deliveries.0.attempts.#.statusCode"); got != "[410,400,200]" {
			t.Errorf("the attempts were %s", got)
		}
	})
}

func TestDeletingAnEndpointEndsItsQueuedJobs(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		c.EndpointConcurrency = 1
		sqs, gate := useSQS(t, &c), make(chan struct{})
		s, r := start(t, c), newReceiver(t, held(gate))
		id := s.register(r.URL)
		running := s.publish(id)
		r.awaitRunning(t, 1)
		queued := s.publishMany(id, 20)
		s.must(204, "DELETE /v1/endpoints/"+id, "")
		s.must(404, "GET /v1/endpoints/"+id, "")
		close(gate)
		s.wantSettled("DELIVERED 1", running)
		s.wantSettled("DEAD deleted 0", queued...)
		sqs.awaitEmpty(t, 0)
		r.wantHits(t, 0, queued...)
	})
}

func TestIntakeRateLimit(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.RateLimit = 1.0 / 600
	s := start(t, c)
	s.must(202, "POST /v1/events", `{"type":"a","payload":1}`)
	if got := s.must(429, "POST /v1/events", `{"type":"a","payload":1}`).header.Get("Retry-After"); got != "600" {
		t.Errorf("Retry-After is %q", got)
	}
}

func TestRetentionPrunesOnlyFinishedEvents(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		c.Retention = time.Second
		gate := make(chan struct{})
		s, slow, quick := start(t, c), newReceiver(t, held(gate)), newReceiver(t, statuses(200))
		awaitPruned := func(event string) {
			eventually(t, "it is pruned", func() bool { return s.try("GET /v1/events/"+event, "").status == 404 })
		}
		s.register(slow.URL)
		id := s.register(quick.URL)
		owed := s.must(202, "POST /v1/events", `{"type":"a","payload":1}`).get("id")
		awaitPruned(s.publish(id))
		if got := s.must(200, "GET /v1/events/"+owed, "").get("deliveries.#.attempts.#"); got != "[0,1]" {
			t.Errorf("the unfinished event has the attempts %s", got)
		}
		close(gate)
		awaitPruned(owed)
	})
}
