package receiver

import (
	"math"
	"net/http"
	"sync"

	"github.com/valyala/bytebufferpool"

	"github.com/hookforge/hookforge/internal/history"
)

// handle answers one request of a run, and records it if it is an attempt.
func (s *Server) handle(c *session) {
	arrived := s.config.Clock.Now()
	to, known := parseRoute(view(c.request.Header.RequestURI()), s.config.Run, len(s.endpoints))
	event, marked := history.FindMarker(c.request.Body(), s.config.Run)
	toCanary, isCanary := to.endpoint == history.Canary, event == history.Canary
	switch {
	case marked && !known:
		s.strays.Add(1)
		c.reply(Answer{Status: http.StatusNotFound})
	case known && to.followed:
		attempt := &history.Attempt{Event: to.event, Endpoint: to.endpoint, Arrived: arrived, Followed: true}
		if marked {
			s.inspect(c, attempt, s.endpoints[to.endpoint].key.Load())
		} else {
			attempt.ID, attempt.Payload = s.config.Delivery.eventID(c, c.request.Body()), Missing
		}
		s.answer(c, attempt)
	case marked && toCanary && isCanary:
		s.greetCanary(c)
	case marked && !toCanary && !isCanary:
		attempt := &history.Attempt{Event: event, Endpoint: to.endpoint, Arrived: arrived}
		s.inspect(c, attempt, s.endpoints[to.endpoint].key.Load())
		s.answer(c, attempt)
	default:
		s.strays.Add(1)
		c.reply(answerOK)
	}
}

var payloads bytebufferpool.Pool

// inspect judges the signature and the payload now, since no record holds them.
// It returns the reason for a signature's flaw.
func (s *Server) inspect(c *session, attempt *history.Attempt, key *key) string {
	body := c.request.Body()
	attempt.ID = s.config.Delivery.eventID(c, body)
	if attempt.Event < s.config.Planned {
		published := payloads.Get()
		published.B = s.config.Payload(published.B, attempt.Event)
		attempt.Payload = s.config.Delivery.payloadFlaw(body, published.B)
		payloads.Put(published)
	}
	if s.scheme == nil {
		return ""
	}
	verdict := s.scheme.verify(key, c, attempt.ID, body)
	attempt.Signature, attempt.Signed = verdict.flaw, verdict.signed
	return verdict.reason
}

func (s *Server) answer(c *session, attempt *history.Attempt) {
	group := s.config.Layout.TopicOf(attempt.Endpoint).Group
	if !c.carried[group] {
		c.carried[group] = true
		s.connections[group].Add(1)
	}
	at := &s.endpoints[attempt.Endpoint]
	s.open.Add(1)
	answer := s.decide(attempt, group, at.enter())
	if answer.Fault == Redirect {
		moved := route{endpoint: attempt.Endpoint, followed: true, event: attempt.Event}
		c.location = s.groupPorts[group].base + moved.path(s.config.Run)
	}
	perform(c, answer, func(given Answer, end ending) {
		attempt.Status, attempt.Fault, attempt.RetryAfter = given.Status, given.Fault, given.RetryAfter
		attempt.Ended, attempt.HungUp = s.config.Clock.Now(), end == hungUp
		attempt.AnswerTraits = TraitsOf(given.Fault).Recorded()
		at.open.Add(-1)
		s.config.Sink(history.Record{Attempt: attempt})
		s.open.Add(-1)
	})
}

// decide leaves the rules out for what is no delivery of the run.
func (s *Server) decide(attempt *history.Attempt, group, open int) Answer {
	rules := s.decider.groups[group]
	if rules.refuses(attempt.Arrived) {
		return Answer{Fault: Refuse}
	}
	if len(rules.rules) == 0 || attempt.Followed || attempt.Event >= s.config.Planned {
		return answerOK
	}
	delivery, owed := s.config.Layout.Delivery(attempt.Event, attempt.Endpoint)
	if !owed {
		return answerOK
	}
	return s.decider.Decide(attempt.Arrived, Arrival{
		Event: attempt.Event, Endpoint: attempt.Endpoint, Attempt: s.counts.next(delivery), Open: open,
	})
}

// enter returns how many attempts are open, with this one.
func (e *endpoint) enter() int {
	open := e.open.Add(1)
	for peak := e.peak.Load(); open > peak && !e.peak.CompareAndSwap(peak, open); {
		peak = e.peak.Load()
	}
	return int(open)
}

// attemptCounts takes two bytes a delivery, as they arrive.
type attemptCounts struct {
	mu    sync.Mutex
	pages map[int]*[pageSize]uint16
}

const pageSize = 4096

func (a *attemptCounts) next(delivery int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	page := a.pages[delivery/pageSize]
	if page == nil {
		page = new([pageSize]uint16)
		a.pages[delivery/pageSize] = page
	}
	count := &page[delivery%pageSize]
	if *count < math.MaxUint16 {
		*count++
	}
	return int(*count)
}
