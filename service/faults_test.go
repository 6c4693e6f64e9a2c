package service

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

func TestQueueOutage(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	sqs, r := useSQS(t, &c), newReceiver(t, statuses(200))
	sqs.down.Store(true)
	s := launch(t, c)
	id := s.register(r.URL)
	events := s.publishMany(id, 20)
	s.must(503, "GET /readyz", "")
	sqs.down.Store(false)
	s.wantSettled("DELIVERED 1", events...)

	sqs.down.Store(true)
	events = s.publishMany(id, 20)
	eventually(t, "readiness tells of it", func() bool { return s.must(200, "GET /readyz", "").get("queue") == "down" })
	sqs.down.Store(false)
	s.wantSettled("DELIVERED 1", events...)
	r.wantHits(t, 1, events...)
	eventually(t, "readiness recovers", func() bool { return s.must(200, "GET /readyz", "").get("status") == "ok" })
}

func TestAWipedQueueLosesNoEvent(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		c.Backoff = []time.Duration{4 * time.Second}
		sqs := useSQS(t, &c)
		s, r := start(t, c), newReceiver(t, statuses(500, 200))
		events := s.publishMany(s.register(r.URL), 15)
		s.await(events[14], "RETRYING")
		if sqs.Purge("jobs") == 0 {
			t.Fatal("nothing was lost")
		}
		s.wantSettled("DELIVERED 2", events...)
		r.wantHits(t, 2, events...)
	})
}

func TestCopiesOfAJobNeverOverlapAcrossReplicas(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		sqs, gate := useSQS(t, &c), make(chan struct{})
		s, _, r := start(t, c), start(t, c), newReceiver(t, held(gate))
		id := s.register(r.URL)
		event := s.publish(id)
		for range 8 {
			sqs.send(t, jobBody(event, id), "1")
		}
		r.awaitRunning(t, 1)
		// The copies keep coming back, lease after lease, until one has no receives left and a new job is made.
		eventually(t, "the copies are spent", func() bool { return sqs.Counts()["jobs"].Arrived > 9 })
		close(gate)
		s.wantSettled("DELIVERED 1", event)
		sqs.awaitEmpty(t, 0)
		r.wantHits(t, 1, event)
	})
}

func TestPoisonAndStaleMessagesAreDeleted(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.Backoff = []time.Duration{time.Second, 13 * time.Hour}
	sqs := useSQS(t, &c)
	s, r := start(t, c), newReceiver(t, statuses(500))
	id := s.register(r.URL)
	event := s.publish(id)
	eventually(t, "it waits longer than SQS can", func() bool { return s.await(event, "RETRYING").get("deliveries.0.attemptCount") == "2" })
	sqs.send(t, jobBody(event, id), "1")
	sqs.send(t, jobBody("evt_0000000000000001", id), "1")
	sqs.send(t, jobBody(event, id), "first")
	sqs.send(t, strings.Repeat("[", 200_000), "1")
	sqs.awaitEmpty(t, 0)
	r.wantHits(t, 2, event)
	if n := s.metric("hookforge_messages_malformed_total"); n != 2 || !strings.Contains(s.log.String(), "not a job") {
		t.Errorf("%v malformed messages were counted, want 2 and a log line", n)
	}
}

func TestStoppingFinishesAttemptsAndBurnsNoReceive(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		c.MaxAttempts, c.EndpointConcurrency = 1, 2
		sqs, gate := useSQS(t, &c), make(chan struct{})
		first, r := start(t, c), newReceiver(t, held(gate))
		events := first.publishMany(first.register(r.URL), 30)
		r.awaitRunning(t, 2)
		go func() {
			for sqs.Counts()["jobs"].Held() > 2 && t.Context().Err() == nil { // until the waiting jobs are released
				time.Sleep(10 * time.Millisecond)
			}
			close(gate)
		}()
		eventually(t, "all are received", func() bool { return sqs.Counts()["jobs"].InFlight == 30 })
		first.stop()
		sqs.awaitEmpty(t, 0)
		start(t, c).wantSettled("DELIVERED 1", events...)
		sqs.awaitEmpty(t, 0)
		r.wantHits(t, 1, events...)
	})
}

func TestHangingEndpointsDelayNoOtherAndCannotFillTheQueue(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.Concurrency, c.EndpointConcurrency = 16, 12
	sqs, gate := useSQS(t, &c), make(chan struct{})
	s, hanging, healthy := start(t, c), newReceiver(t, held(gate)), newReceiver(t, statuses(200))
	stuck := s.fanIn(s.register(hanging.URL), policy.MaxQueuedPerEndpoint+300)
	hanging.awaitRunning(t, 8)
	if n := sqs.Counts()["jobs"].Held(); n > policy.MaxQueuedPerEndpoint+100 { // a recount can miss a commit that is under way
		t.Errorf("%d jobs are in the queue", n)
	}
	s.wantSettled("DELIVERED 1", s.publishMany(s.register(healthy.URL), 50)...)
	close(gate)
	eventually(t, "all are delivered", func() bool { return s.metric("hookforge_deliveries_delivered_total") == float64(len(stuck)+50) })
	sqs.awaitEmpty(t, 0)
	hanging.wantHits(t, 1, stuck...)
	if _, peak := hanging.concurrency(); peak > 12 {
		t.Errorf("%d requests at once", peak)
	}
}

func TestJobsWaitingForASlotAreNotTakenAsLost(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.EndpointConcurrency, c.Lease = 1, 5*time.Second
	sqs, gate := useSQS(t, &c), make(chan struct{})
	holder, r := start(t, c), newReceiver(t, held(gate))
	events := holder.publishMany(holder.register(r.URL), 5)
	eventually(t, "all are received", func() bool { return sqs.Counts()["jobs"].InFlight == 5 })
	other := start(t, c)
	time.Sleep(policy.Grace(c.Lease) + 3*policy.Pulse(c.Lease)) // in which nothing may happen
	close(gate)
	other.wantSettled("DELIVERED 1", events...)
	if sent := sqs.Counts()["jobs"].Arrived; sent != 5 {
		t.Errorf("%d jobs were sent for 5 deliveries", sent)
	}
}

func TestPoisonEventsDoNotBlockTheirEndpoint(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.Store, c.Backoff = Memory, []time.Duration{time.Hour}
	s := start(t, c)
	var r *receiver
	r = newReceiver(t, func(w http.ResponseWriter, request *http.Request, _ int) {
		if string(r.seen(request.Header.Get("X-HookForge-Event-Id"))[0].body) == "{}" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	id := s.register(r.URL)
	s.fanIn(id, policy.MaxQueuedPerEndpoint+50)
	s.wantSettled("DELIVERED 1", s.must(202, "POST /v1/events", eventFor(id, `"good"`)).get("id"))
}

func TestEndpointRateLimit(t *testing.T) {
	t.Parallel()
	s, r := start(t, testConfig(t)), newReceiver(t, statuses(200))
	began := time.Now()
	events := s.publishMany(s.register(r.URL, `"rateLimit":20`), 60)
	s.wantSettled("DELIVERED 1", events...)
	for i, at := range r.arrivals() {
		if least := time.Duration(i) * time.Second / 20; at.Sub(began) < least {
			t.Fatalf("request %d came after %v, want at least %v", i, at.Sub(began), least)
		}
	}
}

func TestRefusalsAtStart(t *testing.T) {
	t.Parallel()
	base := testConfig(t)
	useSQS(t, &base)
	notes := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(notes, []byte(strings.Repeat("not a database\n", 99)), 0o600); err != nil {
		t.Fatal(err)
	}
	for says, edit := range map[string]func(*Config){
		"no redrive policy":         func(c *Config) { c.Queue = strings.TrimSuffix(c.Queue, "jobs") + "dead" },
		"--queue: ":                 func(c *Config) { c.Queue += "-missing" },
		"--dlq: ":                   func(c *Config) { c.DLQ = c.Queue + "-missing" },
		"--dlq must differ":         func(c *Config) { c.DLQ = c.Queue },
		"--lease must be whole":     func(c *Config) { c.Lease = 1500 * time.Millisecond },
		"16 characters at least":    func(c *Config) { c.APIKey = "fifteen-letters" },
		"--listen: ":                func(c *Config) { c.Listen = "8080" },
		"no such file":              func(c *Config) { c.Store = filepath.Join(t.TempDir(), "missing", "a.db") },
		"not a database":            func(c *Config) { c.Store = notes },
		"mysql:// is not supported": func(c *Config) { c.Store = "mysql://a:hunter2@127.0.0.1/a" },
		"must be a standard queue":  func(c *Config) { c.Queue += ".fifo" },
		"postgres://USER":           func(c *Config) { c.Store = "host=127.0.0.1 password=hunter2" },
		"not a valid URL":           func(c *Config) { c.Store = "postgres://a:hunter2/x@127.0.0.1:port/a" },
	} {
		c := base
		edit(&c)
		wantRefusal(t, c, c.Store, says)
	}
}
