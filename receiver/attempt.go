package receiver

import (
	"math"
	"net/http"
	"sync"

	"github.com/valyala/bytebufferpool"

	"github.com/hookforge/hookforge/internal/history"
)

// handle answers one request of a run, and records an attempt for each event in it.
func (s *Server) handle(c *session) {
	arrived := s.config.Clock.Now()
	to, known := parseRoute(view(c.request.Header.RequestURI()), s.config.Run, len(s.endpoints))
	attempts, hasCanary := findAttempts(c.request.Body(), s.config.Run)
	marked, greets := len(attempts) > 0 || hasCanary, hasCanary && to.endpoint == history.Canary
	if greets {
		s.greetCanary(c)
	}
	if known && to.followed && len(attempts) < 2 {
		attempts = []history.Attempt{{Event: to.event}}
	}
	switch {
	case marked && !known:
		s.stray(c, http.StatusNotFound)
	case len(attempts) > MaxEvents:
		s.stray(c, http.StatusRequestEntityTooLarge)
	case len(attempts) > 0:
		for i := range attempts {
			attempts[i].Endpoint, attempts[i].Arrived, attempts[i].Followed = to.endpoint, arrived, to.followed
		}
		if marked {
			s.inspect(c, attempts, len(attempts) > 1 || hasCanary)
		} else { // a redirect that was followed without the body
			attempts[0].ID, attempts[0].Payload = s.config.Delivery.eventID(c, c.request.Body()), Missing
		}
		s.answer(c, attempts)
	case greets:
		c.reply(answerOK)
	default:
		s.stray(c, http.StatusOK)
	}
}

func (s *Server) stray(c *session, status int) {
	s.strays.Add(1)
	c.reply(Answer{Status: status})
}

// inspect judges the signature and the payloads now, since no record holds them.
// It returns the reason for a signature's flaw.
func (s *Server) inspect(c *session, attempts []history.Attempt, batch bool) string {
	body := c.request.Body()
	id := s.config.Delivery.eventID(c, body)
	var verdict verdict
	if s.scheme != nil {
		verdict = s.scheme.verify(s.key(attempts[0].Endpoint).Load(), c, id, body)
	}
	var items map[int]item
	if batch {
		items = s.config.Delivery.items(body, s.config.Run)
	}
	for i := range attempts {
		a := &attempts[i]
		a.ID, a.Signature, a.Signed = id, verdict.flaw, verdict.signed
		if batch && s.config.Delivery.IDPath != "" {
			a.ID = items[a.Event].id
		}
		if a.Event >= s.config.Planned {
			continue
		}
		published := payloads.Get()
		published.B = s.config.Payload(published.B, a.Event)
		if batch {
			a.Payload = flawUnless(sameJSON(unview(items[a.Event].payload), published.B))
		} else {
			a.Payload = s.config.Delivery.payloadFlaw(body, published.B)
		}
		payloads.Put(published)
	}
	return verdict.reason
}

var payloads bytebufferpool.Pool

func (s *Server) answer(c *session, attempts []history.Attempt) {
	first := &attempts[0]
	if first.Endpoint == history.Canary { // it is of no group, and has no rules
		s.record(attempts, answerOK, elapsed)
		c.reply(answerOK)
		return
	}
	group := s.config.Layout.TopicOf(first.Endpoint).Group
	if !c.carried[group] {
		c.carried[group] = true
		s.connections[group].Add(1)
	}
	at := &s.endpoints[first.Endpoint]
	s.open.Add(1)
	answer := s.decide(attempts, group, at.enter())
	if answer.Fault == Redirect {
		moved := route{endpoint: first.Endpoint, followed: true, event: first.Event}
		c.location = s.groupPorts[group].base + moved.path(s.config.Run)
	}
	if answer.Delay > 0 || TraitsOf(answer.Fault).Endless {
		s.announceHold()
	}
	perform(c, answer, func(given Answer, end ending) {
		at.open.Add(-1)
		s.record(attempts, given, end)
		s.open.Add(-1)
	})
}

func (s *Server) record(attempts []history.Attempt, given Answer, end ending) {
	ended := s.config.Clock.Now()
	for i := range attempts {
		a := &attempts[i]
		a.Status, a.Fault, a.RetryAfter = given.Status, given.Fault, given.RetryAfter
		a.Ended, a.HungUp, a.AnswerTraits = ended, end == hungUp, TraitsOf(given.Fault).Recorded()
		s.config.Sink(history.Record{Attempt: a})
	}
}

// decide counts an attempt of each delivery, and asks the rules about the first
// event alone. It leaves the rules out if that is no delivery of the run.
func (s *Server) decide(attempts []history.Attempt, group, open int) Answer {
	rules, answer := s.decider.groups[group], answerOK
	if rules.refuses(attempts[0].Arrived) {
		return Answer{Fault: Refuse}
	}
	for i := range attempts {
		a := &attempts[i]
		if len(rules.rules) == 0 || a.Followed || a.Event >= s.config.Planned {
			continue
		}
		if delivery, owed := s.config.Layout.Delivery(a.Event, a.Endpoint); owed {
			a.Number = s.counts.next(delivery)
			if i == 0 {
				answer = s.decider.Decide(a.Arrived, Arrival{Event: a.Event, Endpoint: a.Endpoint, Attempt: a.Number, Open: open})
			}
		}
	}
	return answer
}

// enter returns how many requests are open, with this one.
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
