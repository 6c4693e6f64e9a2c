// The test sender keeps the promises of its profile, unless its argument, a JSON
// list of plants, switches bugs on. It uses nothing of the product.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
)

// sender's journal is the truth; the queue only tells it when to look at a delivery.
type sender struct {
	bugs        plants
	maxAttempts int
	timeout     time.Duration
	backoff     []time.Duration
	sqs         sqsClient
	queue, dlq  string
	transport   *http.Transport

	stopping     context.Context
	underWay     sync.RWMutex // read-locked by each attempt
	disconnected atomic.Bool
	sharedSlots  chan struct{}

	mu         sync.Mutex
	journal    *os.File
	endpoints  map[string]endpoint
	slots      map[string]chan struct{} // by endpoint
	payloads   map[string][]byte        // by event
	deliveries map[key]delivery
	waiting    map[key]time.Time // for a job from the queue, with when to send one; absent while being worked on
	retried    map[string]string // for bug.SharesRetries: by event, the endpoint that holds its retry
}

const (
	endpointSlots = 64
	answerLimit   = 64 << 10
)

func main() {
	s := &sender{
		sharedSlots: make(chan struct{}, endpointSlots),
		endpoints:   map[string]endpoint{}, slots: map[string]chan struct{}{}, payloads: map[string][]byte{},
		deliveries: map[key]delivery{}, waiting: map[key]time.Time{}, retried: map[string]string{},
	}
	port, dir := flag.String("port", "", ""), flag.String("dir", "", "")
	timeout, backoff := flag.String("timeout", "", ""), flag.String("backoff", "", "")
	flag.StringVar(&s.sqs.endpoint, "sqs", "", "")
	flag.StringVar(&s.queue, "queue", "", "")
	flag.StringVar(&s.dlq, "dlq", "", "")
	flag.IntVar(&s.maxAttempts, "attempts", 0, "")
	flag.Parse()
	orExit(json.Unmarshal([]byte(flag.Arg(0)), &s.bugs))
	s.timeout = seconds(*timeout)
	for wait := range strings.SplitSeq(*backoff, ",") {
		s.backoff = append(s.backoff, seconds(wait))
	}
	s.transport = &http.Transport{MaxIdleConnsPerHost: 1024}
	if s.bugs.has(bug.DropsConnections) {
		s.transport.MaxIdleConnsPerHost = http.DefaultMaxIdleConnsPerHost
	}

	var stop context.CancelFunc
	s.stopping, stop = signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	s.recover(filepath.Join(*dir, "journal"))
	go s.relay()
	go s.consume()
	go func() { log.Fatal(http.ListenAndServe("127.0.0.1:"+*port, s.routes())) }()

	<-s.stopping.Done()
	s.underWay.Lock()
}

func (s *sender) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /endpoints", s.register)
	mux.HandleFunc("POST /topics/{topic}", s.publish)
	mux.HandleFunc("GET /deliveries/{event}/{endpoint}", s.status)
	return mux
}

func (s *sender) register(w http.ResponseWriter, r *http.Request) {
	e := endpoint{ID: rand.Text()}
	if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.save(entry{Endpoint: &e})
	fmt.Fprintf(w, `{"id": %q}`, e.ID)
}

func (s *sender) publish(w http.ResponseWriter, r *http.Request) {
	payload, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	id, number := rand.Text(), eventNumber(payload)
	if s.bugs.touch(bug.RefusesPublishes, number) || s.bugs.has(bug.StaysUnavailable) && s.disconnected.Load() {
		http.Error(w, "unavailable", http.StatusServiceUnavailable)
		return
	}
	accepted := entry{Payload: payload}
	s.mu.Lock()
	for _, e := range s.endpoints {
		if e.Topic == r.PathValue("topic") {
			accepted.Deliveries = append(accepted.Deliveries, delivery{key: key{id, e.ID}, Number: number, State: open})
		}
	}
	s.mu.Unlock()
	s.save(accepted)
	if s.bugs.touch(bug.DeclinesYetSends, number) {
		w.WriteHeader(http.StatusTooManyRequests)
	}
	fmt.Fprintf(w, `{"id": %q}`, id)
}

func (s *sender) status(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	d, known := s.deliveries[key{r.PathValue("event"), r.PathValue("endpoint")}]
	s.mu.Unlock()
	switch {
	case !known:
		http.NotFound(w, r)
		return
	case d.State == dead && s.bugs.touch(bug.HidesFailure, d.Number):
		d.State = delivered
	case d.State == delivered && s.bugs.touch(bug.HidesSuccess, d.Number):
		d.State = open
	}
	fmt.Fprintf(w, `{"state": %q}`, d.State)
}

func seconds(text string) time.Duration {
	n, err := strconv.ParseFloat(text, 64)
	orExit(err)
	return time.Duration(n * float64(time.Second))
}

// orExit crashes the sender, which the harness reports.
func orExit(err error) {
	if err != nil {
		log.Panic(err)
	}
}
