package sqsserver

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/service/queue"
)

const account = "000000000000"

type core = queue.Core[*message]

type namedQueue struct {
	*queue.Live[*message]
	name     string
	created  time.Time
	tags     map[string]string // under the server's lock
	settings atomic.Pointer[settings]
	last     atomic.Pointer[lastAttributes]
	lagging  *laggingCounts // nil where counts are exact
}

type done struct{}

func queueURL(r *http.Request, name string) addressed {
	return addressed{"http://" + r.Host + "/" + account + "/" + name}
}

type createRequest struct {
	QueueName  string
	Attributes map[string]string
	Tags       map[string]string `json:"tags"`
}

func (s *Server) createQueue(r *http.Request, request *createRequest) (any, *Error) {
	name := request.QueueName
	if strings.HasSuffix(name, ".fifo") {
		return nil, unsupported("This server has standard queues only, not FIFO queues.")
	}
	if !isName(name) {
		return nil, invalidParameter("A queue's name is 1 to 80 letters, digits, hyphens and underscores.")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.queues[name]; q != nil {
		current := *q.settings.Load()
		wanted, refusal := current.with(request.Attributes)
		if refusal == nil && !reflect.DeepEqual(wanted, current) {
			refusal = queueExists("The queue %s exists, with other attributes.", name)
		}
		return queueURL(r, name), refusal
	}
	q := &namedQueue{Live: s.broker.NewQueue(queue.Limits{}), name: name, created: time.Now(), tags: map[string]string{}}
	maps.Copy(q.tags, request.Tags)
	q.settings.Store(&defaultSettings)
	if s.options.Like == AWS {
		q.Loosen(s.chance, s.options.OnRepeat)
		q.lagging = &laggingCounts{}
	}
	if refusal := s.configure(q, request.Attributes); refusal != nil {
		return nil, refusal
	}
	return queueURL(r, name), nil
}

type setAttributesRequest struct {
	addressed
	Attributes map[string]string
}

func (s *Server) setQueueAttributes(_ *http.Request, q *namedQueue, request *setAttributesRequest) (any, *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues[q.name] != q {
		return nil, noSuchQueue("The queue %s has been deleted.", q.name)
	}
	return done{}, s.configure(q, request.Attributes)
}

// configure applies attributes to a queue and lists it. The caller holds the lock.
func (s *Server) configure(q *namedQueue, attributes map[string]string) *Error {
	next, refusal := q.settings.Load().with(attributes)
	if refusal != nil {
		return refusal
	}
	if attributes["RedrivePolicy"] != "" {
		if refusal := s.checkRedrive(q.name, next.deadLetters()); refusal != nil {
			return refusal
		}
	}
	q.settings.Store(&next)
	q.Update(func(c *core, _ time.Duration) {
		c.SetLimits(queue.Limits{InFlight: s.options.InFlightLimit, Retention: seconds(next.retention)})
	})
	s.queues[q.name] = q
	s.linkRedrives(q.name)
	return nil
}

// checkRedrive refuses a missing DLQ, and a ring in which a message would circle for ever.
func (s *Server) checkRedrive(source, target string) *Error {
	if s.queues[target] == nil {
		return invalidParameter("The RedrivePolicy names the queue %.80q, which does not exist.", target)
	}
	for target != source {
		q := s.queues[target]
		if q == nil {
			return nil
		}
		target = q.settings.Load().deadLetters()
	}
	return invalidParameter("The RedrivePolicy leads back to the queue %s.", source)
}

// linkRedrives connects, or parts, the queues whose redrive starts or ends at name.
func (s *Server) linkRedrives(name string) {
	for _, q := range s.queues {
		current := q.settings.Load()
		if q.name != name && current.deadLetters() != name {
			continue
		}
		if target := s.queues[current.deadLetters()]; target != nil {
			q.SetRedrive(target.Live, current.redrive.MaxReceives)
		} else {
			q.SetRedrive(nil, 0)
		}
	}
}

func (s *Server) getQueueURL(r *http.Request, request *struct{ QueueName string }) (any, *Error) {
	_, refusal := s.find(request.QueueName)
	return queueURL(r, request.QueueName), refusal
}

type listRequest struct {
	QueueNamePrefix string
	MaxResults      *int
	NextToken       string
}

func (s *Server) listQueues(r *http.Request, request *listRequest) (any, *Error) {
	const page = 1000
	limit, refusal := number("MaxResults", request.MaxResults, page, 1, page)
	if refusal != nil {
		return nil, refusal
	}
	var answer struct {
		QueueUrls []string `json:",omitempty"`
		NextToken string   `json:",omitempty"`
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(s.queues)) {
		if name < request.NextToken || !strings.HasPrefix(name, request.QueueNamePrefix) {
			continue
		}
		if len(answer.QueueUrls) == limit {
			answer.NextToken = name
			break
		}
		answer.QueueUrls = append(answer.QueueUrls, queueURL(r, name).QueueURL)
	}
	return answer, nil
}

func (s *Server) deleteQueue(_ *http.Request, q *namedQueue, _ *addressed) (any, *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues[q.name] == q {
		delete(s.queues, q.name)
		s.linkRedrives(q.name)
		q.SetRedrive(nil, 0)
		q.Update(func(c *core, now time.Duration) { c.Purge(now) })
	}
	return done{}, nil
}

func (s *Server) purgeQueue(_ *http.Request, q *namedQueue, _ *addressed) (any, *Error) {
	s.Purge(q.name)
	return done{}, nil
}
