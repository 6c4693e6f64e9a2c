// Package sqsserver serves in-memory standard queues over the SQS JSON protocol.
// It checks no credentials.
package sqsserver

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/hookforge/hookforge/service/queue"
)

// Options configure a Server.
type Options struct {
	// InFlightLimit bounds each queue's messages in flight. Zero is SQS's own limit.
	InFlightLimit int
	Like          Like
	// Seed decides what a server like AWS leaves to chance.
	Seed uint64
	// OnRepeat, if set, is told of each duplicate before either copy is received. It must not call the server.
	OnRepeat func()
}

// Server is an http.Handler. A long poll ends when its request's context does.
type Server struct {
	options Options
	broker  *queue.Broker[*message]
	chance  *rand.Rand // under the broker's lock

	mu     sync.RWMutex
	queues map[string]*namedQueue
}

// New returns a server with no queues.
func New(options Options) *Server {
	if options.OnRepeat == nil {
		options.OnRepeat = func() {}
	}
	return &Server{
		options: options,
		broker:  queue.NewBroker[*message](),
		chance:  rand.New(rand.NewPCG(options.Seed, 0)),
		queues:  map[string]*namedQueue{},
	}
}

type operation func(s *Server, r *http.Request, body []byte) (answer any, refusal *Error)

var operations = map[string]operation{
	"CreateQueue":                  onServer((*Server).createQueue),
	"GetQueueUrl":                  onServer((*Server).getQueueURL),
	"ListQueues":                   onServer((*Server).listQueues),
	"DeleteQueue":                  onQueue((*Server).deleteQueue),
	"PurgeQueue":                   onQueue((*Server).purgeQueue),
	"GetQueueAttributes":           onQueue((*Server).getQueueAttributes),
	"SetQueueAttributes":           onQueue((*Server).setQueueAttributes),
	"TagQueue":                     onQueue((*Server).changeTags),
	"UntagQueue":                   onQueue((*Server).changeTags),
	"ListQueueTags":                onQueue((*Server).listQueueTags),
	"SendMessage":                  onQueue((*Server).send),
	"SendMessageBatch":             onQueue((*Server).sendBatch),
	"ReceiveMessage":               onQueue((*Server).receive),
	"DeleteMessage":                onQueue(single(deleteMessage)),
	"DeleteMessageBatch":           onQueue(batched(deleteMessage)),
	"ChangeMessageVisibility":      onQueue(single(changeVisibility)),
	"ChangeMessageVisibilityBatch": onQueue(batched(changeVisibility)),
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := Operation(r)
	if name == "" || r.Method != http.MethodPost {
		refuseQueryProtocol(w)
		return
	}
	oneWay := s.options.Like.RoundTrip() / 2
	time.Sleep(oneWay)
	answer, refusal := s.call(name, r)
	time.Sleep(oneWay)
	if refusal != nil {
		refusal.Write(w)
		return
	}
	WriteJSON(w, http.StatusOK, answer)
}

func (s *Server) call(name string, r *http.Request) (any, *Error) {
	run, ok := operations[name]
	if !ok {
		return nil, unsupported("This server does not implement %.80s.", name)
	}
	body := buffers.Get()
	defer buffers.Put(body)
	if refusal := ReadBody(r, body); refusal != nil {
		return nil, refusal
	}
	return run(s, r, body.Bytes())
}

func onServer[Request any](run func(*Server, *http.Request, *Request) (any, *Error)) operation {
	return func(s *Server, r *http.Request, body []byte) (any, *Error) {
		var request Request
		if refusal := decode(body, &request); refusal != nil {
			return nil, refusal
		}
		return run(s, r, &request)
	}
}

// addressed is the part of a request that names its queue.
type addressed struct {
	QueueURL string `json:"QueueUrl"`
}

func (a addressed) queueURL() string { return a.QueueURL }

type queueCall[Request any] func(*Server, *http.Request, *namedQueue, *Request) (any, *Error)

func onQueue[Request interface{ queueURL() string }](run queueCall[Request]) operation {
	return onServer(func(s *Server, r *http.Request, request *Request) (any, *Error) {
		url := (*request).queueURL()
		if url == "" {
			return nil, missingParameter("The request has no QueueUrl.")
		}
		q, refusal := s.find(QueueName(url))
		if refusal != nil {
			return nil, refusal
		}
		if q.lagging != nil {
			q.lagging.read(q.Counts)
		}
		return run(s, r, q, request)
	})
}

func (s *Server) find(name string) (*namedQueue, *Error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if q := s.queues[name]; q != nil {
		return q, nil
	}
	return nil, noSuchQueue("There is no queue named %.80q.", name)
}

// Counts counts every queue, by name, at one instant.
func (s *Server) Counts() map[string]queue.Counts {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var names []string
	var live []*queue.Live[*message]
	for name, q := range s.queues {
		names, live = append(names, name), append(live, q.Live)
	}
	counts := make(map[string]queue.Counts, len(names))
	for i, count := range s.broker.Counts(live...) {
		counts[names[i]] = count
	}
	return counts
}

// ResetPeak starts the named queue's count of PeakInFlight again.
func (s *Server) ResetPeak(name string) {
	if q, refusal := s.find(name); refusal == nil {
		q.Update(func(c *core, _ time.Duration) { c.ResetPeak() })
	}
}

// Purge drops every message of the named queue, and says how many.
func (s *Server) Purge(name string) (dropped int) {
	if q, refusal := s.find(name); refusal == nil {
		q.Update(func(c *core, now time.Duration) { dropped = c.Purge(now) })
	}
	return dropped
}
