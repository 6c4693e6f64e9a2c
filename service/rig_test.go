package service

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/service/internal/storetest"
)

const (
	testKey  = "a-key-for-the-tests"
	patience = 90 * time.Second // for what takes a second or two on a quiet machine
)

var httpClient = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}

func testConfig(t testing.TB) Config {
	c := DefaultConfig()
	c.Listen, c.APIKey, c.Store = "127.0.0.1:0", testKey, filepath.Join(t.TempDir(), "test.db")
	c.Dev = true
	c.MaxAttempts, c.Backoff, c.Lease, c.Timeout = 3, []time.Duration{time.Second}, 3*time.Second, patience
	return c
}

// onEachStore runs a test on SQLite and on PostgreSQL.
func onEachStore(t *testing.T, test func(*testing.T, Config)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, testConfig(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		c := testConfig(t)
		c.Store = storetest.Schema(t, testenv.Postgres(t))
		test(t, c)
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) await(t testing.TB, text string) {
	t.Helper()
	eventually(t, "the log says "+text, func() bool { return strings.Contains(b.String(), text) })
}

func newLog(t testing.TB) *logBuffer {
	log := &logBuffer{}
	t.Cleanup(func() {
		if text := log.String(); t.Failed() {
			t.Log("the log ends:\n" + text[max(len(text)-3000, 0):])
		}
	})
	return log
}

// replica is a service in the test's own process.
type replica struct {
	client
	log  *logBuffer
	stop func()
}

func start(t testing.TB, c Config) *replica {
	r := launch(t, c)
	r.awaitReady()
	return r
}

func launch(t testing.TB, c Config) *replica {
	t.Helper()
	r := &replica{log: newLog(t)}
	listening, ended := make(chan net.Addr, 1), make(chan error, 1)
	c.Log, c.Listening = r.log, func(a net.Addr) { listening <- a }
	ctx, cancel := context.WithCancel(context.Background())
	defer func() {
		r.stop = sync.OnceFunc(func() {
			if cancel(); r.url != "" {
				if err := <-ended; err != nil {
					t.Error(err)
				}
			}
		})
		t.Cleanup(r.stop)
	}()
	go func() { ended <- Run(ctx, c) }()
	select {
	case address := <-listening:
		r.client = client{t, "http://" + address.String(), c.APIKey}
	case err := <-ended:
		t.Fatal(err)
	}
	return r
}

type client struct {
	t        testing.TB
	url, key string
}

type response struct {
	status int // zero without an answer
	header http.Header
	body   string
}

func (r response) get(path string) string { return gjson.Get(r.body, path).String() }

// try makes a call such as "GET /healthz". Headers are names and values in turn.
func (c client) try(call, body string, headers ...string) response {
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return response{body: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := httpClient.Do(request)
	if err != nil {
		return response{body: err.Error()}
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil {
		return response{body: err.Error()}
	}
	return response{answer.StatusCode, answer.Header, string(text)}
}

func (c client) must(status int, call, body string, headers ...string) response {
	c.t.Helper()
	r := c.try(call, body, headers...)
	if r.status != status {
		c.t.Fatalf("%s gave %d %s, want %d", call, r.status, r.body, status)
	}
	return r
}

func (c client) awaitReady() {
	c.t.Helper()
	eventually(c.t, "the service is ready", func() bool { return c.try("GET /readyz", "").status == http.StatusOK })
}

// register makes an endpoint, with any further JSON fields, and returns its ID.
func (c client) register(url string, fields ...string) string {
	c.t.Helper()
	return c.must(201, "POST /v1/endpoints", fmt.Sprintf(`{%s}`, strings.Join(append(fields, `"url":"`+url+`"`), ","))).get("id")
}

func eventFor(endpoint, payload string) string {
	return `{"endpointId":"` + endpoint + `","payload":` + payload + `}`
}

func (c client) publish(endpoint string) string {
	c.t.Helper()
	return c.must(202, "POST /v1/events", eventFor(endpoint, `{}`)).get("id")
}

func (c client) publishMany(endpoint string, n int) (events []string) {
	c.t.Helper()
	for range n {
		events = append(events, c.publish(endpoint))
	}
	return events
}

// fanIn is publishMany from many connections, and so in no order.
func (c client) fanIn(endpoint string, n int) []string {
	return c.many(n, http.StatusAccepted, "POST /v1/events", eventFor(endpoint, `{}`))
}

// many makes one call n times, from many connections, and returns the IDs in the answers.
func (c client) many(n, status int, call, body string) []string {
	ids := make([]string, n)
	var callers errgroup.Group
	callers.SetLimit(50)
	for i := range ids {
		callers.Go(func() error {
			got := c.try(call, body)
			if ids[i] = got.get("id"); got.status != status {
				return fmt.Errorf("%s gave %d %s", call, got.status, got.body)
			}
			return nil
		})
	}
	check(c.t, callers.Wait())
	return ids
}

func (c client) publishType(eventType string) response {
	c.t.Helper()
	return c.must(202, "POST /v1/events", `{"type":"`+eventType+`","payload":{}}`)
}

// await returns an event once it has one of the statuses.
func (c client) await(event string, statuses ...string) (r response) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(event, " is ", statuses), func() bool {
		r = c.try("GET /v1/events/"+event, "")
		return r.status == http.StatusOK && strings.Contains(strings.Join(statuses, " "), r.get("status"))
	})
	return r
}

// settled waits for an event to end, and sums up its first delivery as "DEAD exhausted 3".
func (c client) settled(event string) string {
	c.t.Helper()
	r := c.await(event, "DELIVERED", "DEAD")
	return strings.Join(strings.Fields(r.get("status")+" "+r.get("deliveries.0.reason")+" "+r.get("deliveries.0.attemptCount")), " ")
}

func (c client) wantSettled(want string, events ...string) {
	c.t.Helper()
	for _, event := range events {
		if got := c.settled(event); got != want {
			c.t.Fatalf("got %q, want %q: %s", got, want, c.try("GET /v1/events/"+event, "").body)
		}
	}
}

func (c client) metric(name string) (value float64) {
	c.t.Helper()
	if _, rest, found := strings.Cut(c.must(200, "GET /metrics", "").body, "\n"+name+" "); found {
		if _, err := fmt.Sscan(rest, &value); err != nil {
			c.t.Fatal(err)
		}
	}
	return value
}

func (c client) awaitDelivered(n int) {
	c.t.Helper()
	for delivered := 0.0; delivered < float64(n); {
		before := delivered
		eventually(c.t, fmt.Sprintf("more than %v of %d are delivered", before, n), func() bool {
			delivered = c.metric("hookforge_deliveries_delivered_total")
			return delivered > before
		})
	}
}
