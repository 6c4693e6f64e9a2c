package service

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestLoopbackEndpointsNeedDev(t *testing.T) {
	t.Parallel()
	c, r := testConfig(t), newReceiver(t, statuses(200))
	c.MaxAttempts = 1
	dev := start(t, c)
	stored := dev.register(r.URL)
	dev.stop()

	c.Dev = false
	s := start(t, c)
	for _, url := range []string{r.URL, strings.Replace(r.URL, "127.0.0.1", "localhost", 1)} {
		if got := s.must(422, "POST /v1/endpoints", `{"url":"`+url+`"}`).get("detail"); !strings.Contains(got, "--dev") {
			t.Errorf("the refusal is %q", got)
		}
	}
	s.wantSettled("DEAD exhausted 1", s.publish(stored))
	if r.connections.Load() != 0 {
		t.Error("a stored endpoint on loopback was dialled")
	}
}

func TestAnEmptyListOfTypesMeansNone(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		s, r := start(t, c), newReceiver(t, statuses(200))
		s.register(r.URL, `"eventTypes":[]`)
		path := "/v1/endpoints/" + s.register(r.URL)
		for _, step := range []struct{ change, shown, status string }{
			{`{}`, `[[],true]`, "PENDING"},
			{`{"eventTypes":[],"allEventTypes":true}`, `[[],true]`, "PENDING"},
			{`{"eventTypes":[]}`, `[[],false]`, "UNROUTED"},
			{`{"rateLimit":5}`, `[[],false]`, "UNROUTED"},
			{`{"eventTypes":["a"]}`, `[["a"],false]`, "PENDING"},
			{`{"eventTypes":["b"]}`, `[["b"],false]`, "UNROUTED"},
			{`{"allEventTypes":true}`, `[[],true]`, "PENDING"},
			{`{"allEventTypes":false}`, `[[],false]`, "UNROUTED"},
		} {
			s.must(200, "PATCH "+path, step.change)
			shown, status := s.must(200, "GET "+path, "").get("[eventTypes,allEventTypes]"), s.publishType("a").get("status")
			if shown != step.shown || status != step.status {
				t.Errorf("after %s it shows %s, and an event is %s", step.change, shown, status)
			}
		}
	})
}

func TestRetriesStopOnceTheirTypeIsUnsubscribed(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		gate := make(chan struct{})
		s := start(t, c)
		r := newReceiver(t, func(w http.ResponseWriter, request *http.Request, n int) {
			held(gate)(w, request, n)
			statuses(500, 200)(w, request, n)
		})
		id := s.register(r.URL, `"eventTypes":["kept","dropped"]`)
		kept, dropped, addressed := s.publishType("kept").get("id"), s.publishType("dropped").get("id"), s.publish(id)
		r.awaitRunning(t, 3)
		s.must(200, "PATCH /v1/endpoints/"+id, `{"eventTypes":["kept"]}`)
		close(gate)
		s.wantSettled("DELIVERED 2", kept, addressed)
		s.wantSettled("DEAD unsubscribed 1", dropped)
		s.must(202, "POST /v1/events/"+dropped+"/replay", "")
		s.wantSettled("DEAD unsubscribed 0", dropped)
		r.wantHits(t, 1, dropped)
	})
}

func TestGivingAKeyRevokesTheGeneratedOne(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		var made []string
		c.APIKey, c.NewKey, c.Lease = "", func(key string) { made = append(made, key) }, time.Second
		running := start(t, c)
		running.key = made[0]
		running.must(200, "GET /v1/endpoints", "")

		given := c
		given.APIKey = testKey
		start(t, given).stop()
		eventually(t, "the running replica refuses it", func() bool { return running.try("GET /v1/endpoints", "").status == 401 })
		running.must(503, "GET /readyz", "")

		s := start(t, c)
		client{t, s.url, made[0]}.must(401, "GET /v1/endpoints", "")
		client{t, s.url, made[len(made)-1]}.must(200, "GET /v1/endpoints", "")
	})
}
