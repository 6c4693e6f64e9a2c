// The test sender keeps the promises of its profile, unless its argument, a JSON
// list of plants, switches bugs on. It uses nothing of the product.
package main

import (
	"bytes"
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

	batch         int // events in one request; zero for a sender that works from its queue
	ordered, gzip bool
	format        string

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
	lanes      map[string][]key  // by endpoint
	givenUp    []key
	retried    map[string]string // for bug.SharesRetries: by event, the endpoint that holds its retry

	refusedEvents sync.Map    // for bug.CancelsSiblings
	sweeperLost   atomic.Bool // for bug.LosesSweeper
}

const (
	endpointSlots = 64
	answerLimit   = 64 << 10
	firstPage     = 1000 // of the deliveries that bug.RecoversFirstPage takes up
)

func main() {
	s := &sender{
		sharedSlots: make(chan struct{}, endpointSlots),
		endpoints:   map[string]endpoint{}, slots: map[string]chan struct{}{}, payloads: map[string][]byte{},
		deliveries: map[key]delivery{}, waiting: map[key]time.Time{}, retried: map[string]string{}, lanes: map[string][]key{},
	}
	port, dir := flag.String("port", "", ""), flag.String("dir", "", "")
	timeout, backoff := flag.String("timeout", "", ""), flag.String("backoff", "", "")
	flag.StringVar(&s.sqs.endpoint, "sqs", "", "")
	flag.StringVar(&s.queue, "queue", "", "")
	flag.StringVar(&s.dlq, "dlq", "", "")
	flag.IntVar(&s.maxAttempts, "attempts", 0, "")
	flag.IntVar(&s.batch, "batch", 0, "")
	flag.BoolVar(&s.ordered, "ordered", false, "")
	flag.BoolVar(&s.gzip, "gzip", false, "")
	flag.StringVar(&s.format, "format", "", "")
	flag.Parse()
	orExit(json.Unmarshal([]byte(flag.Arg(0)), &s.bugs))
	s.timeout = seconds(*timeout)
	for wait := range strings.SplitSeq(*backoff, ",") {
		s.backoff = append(s.backoff, seconds(wait))
	}
	s.transport = &http.Transport{MaxIdleConnsPerHost: 1024, ForceAttemptHTTP2: true}
	if s.bugs.has(bug.WaitsOnSilence) {
		sqsTransport.ResponseHeaderTimeout = 0
	}
	if s.bugs.has(bug.DropsConnections) {
		s.transport.MaxIdleConnsPerHost = http.DefaultMaxIdleConnsPerHost
	}

	var stop context.CancelFunc
	s.stopping, stop = signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	s.recover(filepath.Join(*dir, "journal"))
	if s.bugs.has(bug.LosesSweeper) {
		go s.renewSweeper()
	}
	if s.batch == 0 {
		go s.relay()
		go s.consume()
	}
	go func() { log.Fatal(http.ListenAndServe("127.0.0.1:"+*port, s.routes())) }()

	<-s.stopping.Done()
	s.underWay.Lock()
}

func (s *sender) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /endpoints", s.register)
	mux.HandleFunc("PATCH /endpoints/{id}", s.change)
	mux.HandleFunc("POST /hurry", s.hurry)
	mux.HandleFunc("GET /dead", s.listDead)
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

// change takes a new secret or URL, or gone for a deletion.
func (s *sender) change(w http.ResponseWriter, r *http.Request) {
	was := s.endpoint(r.PathValue("id"))
	e := was
	if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if e.Secret != was.Secret {
		if e.Rotations++; e.Rotations > 1 && s.bugs.has(bug.RotatesOnce) {
			return
		}
	}
	s.saveChange(was, e)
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
	if bytes.Contains(payload, []byte(`\u0000`)) && s.bugs.touch(bug.DropsNul, number) {
		fmt.Fprintf(w, `{"id": %q}`, id)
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
	case d.State == open && d.Attempts > 0:
		d.State = "retrying"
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
