package service

import (
	"context"
	"flag"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/service/queue"
)

// hit is one request that a receiver saw.
type hit struct {
	at     time.Time
	header http.Header
	body   []byte
}

type receiver struct {
	*httptest.Server
	connections atomic.Int32

	mu            sync.Mutex
	hits          map[string][]hit // by event ID
	running, peak int
}

// answerer answers an event's nth request.
type answerer func(w http.ResponseWriter, r *http.Request, n int)

// statuses answers with each in turn, and repeats the last.
func statuses(codes ...int) answerer {
	return func(w http.ResponseWriter, _ *http.Request, n int) { w.WriteHeader(codes[min(n, len(codes))-1]) }
}

// failing answers 500 until it is mended.
func failing(mended *atomic.Bool) answerer {
	return func(w http.ResponseWriter, _ *http.Request, _ int) {
		if !mended.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
}

// held answers 200 once the gate is closed.
func held(gate <-chan struct{}) answerer {
	return func(_ http.ResponseWriter, r *http.Request, _ int) {
		select {
		case <-gate:
		case <-r.Context().Done():
		}
	}
}

func newReceiver(t testing.TB, answer answerer) *receiver {
	r := &receiver{hits: map[string][]hit{}}
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		event := request.Header.Get("X-HookForge-Event-Id")
		r.mu.Lock()
		r.hits[event] = append(r.hits[event], hit{time.Now(), request.Header, body})
		r.running++
		r.peak = max(r.peak, r.running)
		n := len(r.hits[event])
		r.mu.Unlock()
		answer(w, request, n)
		r.mu.Lock()
		r.running--
		r.mu.Unlock()
	}))
	ctx, cancel := context.WithCancel(context.Background())
	r.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	r.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			r.connections.Add(1)
		}
	}
	r.Start()
	t.Cleanup(func() {
		cancel()
		r.Close()
	})
	return r
}

func (r *receiver) seen(event string) []hit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.hits[event])
}

// arrivals is when each request came, the earliest first.
func (r *receiver) arrivals() (times []time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, hits := range r.hits {
		for _, h := range hits {
			times = append(times, h.at)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

func (r *receiver) concurrency() (now, peak int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running, r.peak
}

func (r *receiver) awaitRunning(t testing.TB, n int) {
	t.Helper()
	eventually(t, "the requests have arrived", func() bool {
		running, _ := r.concurrency()
		return running == n
	})
}

func (r *receiver) wantHits(t testing.TB, n int, events ...string) {
	t.Helper()
	for _, event := range events {
		if got := len(r.seen(event)); got != n {
			t.Fatalf("%s arrived %d times, want %d", event, got, n)
		}
	}
}

// broker is SQS on the wire, with the queues "jobs" and "dead".
type broker struct {
	*sqsserver.Server
	client *sqs.Client
	jobs   *queue.SQS
	down   atomic.Bool
	// before, if set, runs ahead of each call.
	before atomic.Pointer[func()]
}

var queueLike sqsserver.Like

func init() {
	flag.TextVar(&queueLike, "service.like", sqsserver.Plain, "what the tests' SQS is like: plain or aws")
}

func useSQS(t testing.TB, c *Config) *broker { return useSQSLike(t, c, queueLike) }

func useSQSLike(t testing.TB, c *Config, like sqsserver.Like) *broker {
	b := &broker{Server: sqsserver.New(sqsserver.Options{Like: like, Seed: 1})}
	listener, err := sqsserver.Listen("127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before := b.before.Load(); before != nil {
			(*before)()
		}
		if b.down.Load() {
			sqsserver.Unavailable.Write(w)
			return
		}
		b.ServeHTTP(w, r)
	}))
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	b.client, c.Queue = createQueues(t, listener.URL, "", c.MaxAttempts)
	b.jobs = queue.NewSQS(b.client, c.Queue)
	return b
}

func createQueues(t testing.TB, server, prefix string, maxReceives int) (client *sqs.Client, jobsURL string) {
	client, err := queue.NewClient(t.Context(), server, queue.SQSOptions{DummyCredentials: true})
	check(t, err)
	dead, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new(prefix + "dead")})
	check(t, err)
	described, err := client.GetQueueAttributes(t.Context(), &sqs.GetQueueAttributesInput{QueueUrl: dead.QueueUrl, AttributeNames: []types.QueueAttributeName{"QueueArn"}})
	check(t, err)
	redrive := queue.RedrivePolicy{Target: described.Attributes["QueueArn"], MaxReceives: maxReceives}
	jobs, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{
		QueueName: new(prefix + "jobs"), Attributes: map[string]string{"RedrivePolicy": redrive.String()},
	})
	check(t, err)
	return client, *jobs.QueueUrl
}

func (b *broker) awaitEmpty(t testing.TB, deadLetters int) {
	t.Helper()
	eventually(t, "the queues are empty", func() bool {
		counts := b.Counts()
		return counts["jobs"].Held()+counts["dead"].Held() == 0
	})
	if got := b.Counts()["dead"].Arrived; got != deadLetters {
		t.Fatalf("%d dead letters arrived, want %d", got, deadLetters)
	}
}

func (b *broker) send(t testing.TB, body, generation string) {
	t.Helper()
	if errs := b.jobs.Send(t.Context(), []queue.Outgoing{{Body: body, Attributes: map[string]string{"generation": generation}}}); errs != nil {
		t.Fatal(errs)
	}
}

func jobBody(event, endpoint string) string {
	return `{"eventId":"` + event + `","endpointId":"` + endpoint + `"}`
}
