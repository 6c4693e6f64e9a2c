package service

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookforge/hookforge/internal/testenv"
)

// raw writes bytes in place of an HTTP answer, and drops the connection.
func raw(text string) answerer {
	return func(w http.ResponseWriter, _ *http.Request, _ int) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, text)
			conn.Close()
		}
	}
}

func endless(status int, chunk string, pause time.Duration) answerer {
	return func(w http.ResponseWriter, r *http.Request, _ int) {
		for w.WriteHeader(status); r.Context().Err() == nil; time.Sleep(pause) {
			_, _ = io.WriteString(w, chunk)
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func TestOutcomes(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		c.Timeout, c.MaxAttempts = 3*time.Second, 2
		sqs := useSQS(t, &c)
		s := start(t, c)
		elsewhere := newReceiver(t, statuses(200))
		cases := []struct {
			answer answerer
			want   string
		}{
			{statuses(200), "DELIVERED 1"},
			{statuses(204), "DELIVERED 1"},
			{statuses(400), "DEAD rejected 1"},
			{statuses(500, 404), "DEAD rejected 2"},
			{statuses(408, 200), "DELIVERED 2"},
			{statuses(429, 200), "DELIVERED 2"},
			{statuses(503), "DEAD exhausted 2"},
			{func(w http.ResponseWriter, r *http.Request, _ int) {
				http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			}, "DEAD exhausted 2"},
			{held(nil), "DEAD exhausted 2"},
			{raw(""), "DEAD exhausted 2"},
			{raw("\x00\xff not HTTP\r\n\r\n"), "DEAD exhausted 2"},
			{raw("HTTP/1.1 200 OK\r\n" + strings.Repeat("A: b\r\n", 50_000)), "DEAD exhausted 2"},
			{raw("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n\x00\xff"), "DELIVERED 1"},
			{endless(200, "x", 100*time.Millisecond), "DELIVERED 1"},
			{endless(500, strings.Repeat("\x00\xfe", 4096), 0), "DEAD exhausted 2"},
		}
		events, receivers, exhausted := []string{}, []*receiver{}, 0
		for _, test := range cases {
			r := newReceiver(t, test.answer)
			events, receivers = append(events, s.publish(s.register(r.URL))), append(receivers, r)
			exhausted += strings.Count(test.want, "exhausted")
		}
		for i, test := range cases {
			s.wantSettled(test.want, events[i])
		}
		sqs.awaitEmpty(t, exhausted)
		for i, test := range cases {
			receivers[i].wantHits(t, int(test.want[len(test.want)-1]-'0'), events[i])
		}
		if elsewhere.connections.Load() != 0 {
			t.Error("a redirect was followed")
		}
	})
}

func TestOnMoto(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	_, c.Queue = createQueues(t, testenv.Moto(t), rand.Text(), 2)
	c.MaxAttempts = 0 // the queue's
	s := start(t, c)
	flaky, failing := newReceiver(t, statuses(500, 200)), newReceiver(t, statuses(500))
	delivered, dead := s.publishMany(s.register(flaky.URL), 5), s.publishMany(s.register(failing.URL), 5)
	s.wantSettled("DELIVERED 2", delivered...)
	s.wantSettled("DEAD exhausted 2", dead...)
	failing.wantHits(t, 2, dead...)
}

func TestRetriesWaitForBackoffAndRetryAfter(t *testing.T) {
	t.Parallel()
	c := testConfig(t)
	c.Store, c.Backoff = Memory, []time.Duration{1500 * time.Millisecond, time.Second}
	s := start(t, c)
	r := newReceiver(t, func(w http.ResponseWriter, request *http.Request, n int) {
		if n == 2 {
			w.Header().Set("Retry-After", "3")
		}
		statuses(500, 429, 200)(w, request, n)
	})
	event := s.publish(s.register(r.URL))
	s.wantSettled("DELIVERED 3", event)
	hits := r.seen(event)
	for i, least := range []time.Duration{1500 * time.Millisecond, 3 * time.Second} {
		if waited := hits[i+1].at.Sub(hits[i].at); waited < least {
			t.Errorf("retry %d came after %v, want at least %v", i+1, waited, least)
		}
	}
	if !strings.Contains(s.log.String(), "the store is in memory") {
		t.Error("no warning about the store")
	}
}

func TestFailuresThatCameTogetherDoNotComeBackTogether(t *testing.T) {
	for name, retryAfter := range map[string]string{"backoff": "", "Retry-After": "2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, gate := testConfig(t), make(chan struct{})
			useSQS(t, &c)
			s := start(t, c)
			r := newReceiver(t, func(w http.ResponseWriter, request *http.Request, n int) {
				held(gate)(w, request, n)
				w.Header().Set("Retry-After", retryAfter)
				statuses(503, 200)(w, request, n)
			})
			events := s.fanIn(s.register(r.URL), 100)
			r.awaitRunning(t, 100)
			close(gate)
			s.wantSettled("DELIVERED 2", events...)
			// Spread evenly over 0.6 s, the middle half takes 0.3 s.
			if retries := r.arrivals()[100:]; retries[75].Sub(retries[25]) < 100*time.Millisecond {
				t.Errorf("half of the retries came within %v", retries[75].Sub(retries[25]))
			}
		})
	}
}

func TestAClockThatStepsBackStrandsNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		var ahead atomic.Int64
		var mended atomic.Bool
		c.MaxAttempts = 100
		c.Backoff, c.wall = []time.Duration{2 * time.Second}, func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
		ahead.Store(int64(2 * time.Hour))
		s, r := start(t, c), newReceiver(t, failing(&mended))
		id := s.register(r.URL)
		event := s.publish(id)
		s.await(event, "RETRYING")
		ahead.Store(int64(time.Hour))
		mended.Store(true)
		s.await(event, "DELIVERED")

		// And again while no replica runs.
		mended.Store(false)
		event = s.publish(id)
		next, err := time.Parse(time.RFC3339, s.await(event, "RETRYING").get("deliveries.0.nextAttemptAt"))
		if check(t, err); next.Sub(c.wall()).Abs() > patience {
			t.Errorf("the next attempt is shown at %v, and the machine's clock says %v", next, c.wall())
		}
		s.stop()
		ahead.Store(0)
		mended.Store(true)
		start(t, c).await(event, "DELIVERED")
	})
}

func TestConnectionsAreReusedUnlessStale(t *testing.T) {
	t.Parallel()
	s, r := start(t, testConfig(t)), newReceiver(t, statuses(200))
	endpoint := s.register(r.URL)
	for i := range 10 {
		if i == 5 {
			r.CloseClientConnections()
		}
		s.wantSettled("DELIVERED 1", s.publish(endpoint))
	}
	if n := r.connections.Load(); n != 2 {
		t.Errorf("%d connections, want 2", n)
	}
}

func TestPayloadsArriveByteForByteAndSigned(t *testing.T) {
	onEachStore(t, func(t *testing.T, c Config) {
		s, r := start(t, c), newReceiver(t, statuses(200))
		created := s.must(201, "POST /v1/endpoints", `{"url":"`+r.URL+`"}`)
		for _, payload := range []string{
			"{ \"b\" : 1.10e0,\r\n\t\"a\": \"\\u0000\\u00e9 é <&> 😀\", \"n\": 12345678901234567890123 }",
			`"` + strings.Repeat("x", 256<<10-2) + `"`,
			strings.Repeat("[", 2000) + strings.Repeat("]", 2000),
			`0`,
		} {
			event := s.must(202, "POST /v1/events", "\ufeff"+eventFor(created.get("id"), " "+payload+" ")+"\r\n").get("id")
			s.wantSettled("DELIVERED 1", event)
			got := r.seen(event)[0]
			if string(got.body) != payload {
				t.Errorf("got %.80q, want %.80q", got.body, payload)
			}
			wantSignedBy(t, got, created.get("secret"))
		}
	})
}

func wantSignedBy(t *testing.T, got hit, secrets ...string) {
	t.Helper()
	var want []string
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%s.%s", got.header.Get("X-HookForge-Timestamp"), got.body)
		want = append(want, fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	if signature := got.header.Get("X-HookForge-Signature"); signature != strings.Join(want, " ") {
		t.Errorf("signed %q, want %q", signature, want)
	}
}

func TestRotationOverlaps(t *testing.T) {
	t.Parallel()
	s, r := start(t, testConfig(t)), newReceiver(t, statuses(200))
	created := s.must(201, "POST /v1/endpoints", `{"url":"`+r.URL+`"}`)
	id := created.get("id")
	deliver := func() hit {
		event := s.publish(id)
		s.wantSettled("DELIVERED 1", event)
		return r.seen(event)[0]
	}
	second := s.must(200, "POST /v1/endpoints/"+id+"/rotate-secret", "").get("secret")
	wantSignedBy(t, deliver(), second, created.get("secret"))
	third := s.must(200, "POST /v1/endpoints/"+id+"/rotate-secret", `{"overlapSeconds":0}`).get("secret")
	wantSignedBy(t, deliver(), third)

	shown := s.log.String() + s.must(200, "PATCH /v1/endpoints/"+id, "{}").body
	for _, path := range []string{"/v1/endpoints", "/v1/endpoints/" + id, "/v1/deliveries", "/metrics"} {
		shown += s.must(200, "GET "+path, "").body
	}
	if strings.Contains(shown, "whsec_") || strings.Contains(shown, testKey) {
		t.Errorf("a secret is shown in %s", shown)
	}
}

func TestTheStandardWebhooksLibraryVerifies(t *testing.T) {
	t.Parallel()
	s, r := start(t, testConfig(t)), newReceiver(t, statuses(200))
	created := s.must(201, "POST /v1/endpoints", `{"url":"`+r.URL+`","signature":"standard-webhooks"}`)
	rotated := s.must(200, "POST /v1/endpoints/"+created.get("id")+"/rotate-secret", "")
	event := s.publish(created.get("id"))
	s.wantSettled("DELIVERED 1", event)
	got := r.seen(event)[0]
	for _, secret := range []string{created.get("secret"), rotated.get("secret")} {
		verifier, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			t.Fatal(err)
		}
		if err := verifier.Verify(got.body, got.header); err != nil {
			t.Error(err)
		}
		if verifier.Verify([]byte(`{ }`), got.header) == nil {
			t.Error("another body was verified")
		}
	}
}
