package receiver

import (
	"cmp"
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
	marked, greets := len(attempts) > 0 || hasCanary, hasCanary && known
	if greets {
		s.greet(c, to.endpoint)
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
		form, ignores := s.formOf(c, to), s.endpoint(to.endpoint).current().leftBehindBy(to)
		for i := range attempts {
			a := &attempts[i]
			a.Endpoint, a.Arrived, a.Followed, a.Place, a.Form, a.Ignores = to.endpoint, arrived, to.followed, i, form, ignores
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

func (s *Server) formOf(c *session, to route) history.Defect {
	switch {
	case to.followed || to.endpoint == history.Canary:
	case len(c.get("Content-Type")) == 0:
		return history.NoContentType
	case !hasQuery(view(c.request.Header.RequestURI()), s.config.Groups[s.config.Layout.TopicOf(to.endpoint).Group].Query):
		return history.ChangedURL
	}
	return ""
}

// inspect judges the signature and the payloads now, since no record holds them.
// It returns the reason for a signature's flaw.
func (s *Server) inspect(c *session, attempts []history.Attempt, batch bool) string {
	body := c.request.Body()
	id := s.config.Delivery.eventID(c, body)
	var signature verdict
	var replacedBy int
	if s.scheme != nil {
		signature, replacedBy = s.endpoint(attempts[0].Endpoint).verify(func(k *key) verdict { return s.scheme.verify(k, c, id, body) })
	}
	var items map[int]item
	if batch {
		items = s.config.Delivery.items(body, s.config.Run)
	}
	for i := range attempts {
		a := &attempts[i]
		a.ID, a.Signature, a.Signed, a.Ignores = id, signature.flaw, signature.signed, cmp.Or(a.Ignores, replacedBy)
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
	return signature.reason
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
	if c.latest == nil {
		at.connected.Store(int64(first.Arrived))
	}
	s.open.Add(1)
	answer := s.decide(attempts, group, at.enter())
	c.latest = first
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

// decide counts an attempt of each delivery, and takes the answer that the rules have for
// the first event. It leaves the rules out if that is no delivery of the run.
func (s *Server) decide(attempts []history.Attempt, group, open int) Answer {
	rules, answer := s.decider.groups[group], answerOK
	if rules.refuses(attempts[0].Arrived) {
		return Answer{Fault: Refuse}
	}
	var first Arrival
	for i := range attempts {
		a := &attempts[i]
		if len(rules.rules) == 0 || a.Followed || a.Event >= s.config.Planned {
			continue
		}
		delivery, owed := s.config.Layout.Delivery(a.Event, a.Endpoint)
		if !owed {
			continue
		}
		a.Number = s.counts.next(delivery)
		if arrival := (Arrival{Event: a.Event, Endpoint: a.Endpoint, Attempt: a.Number, Open: open}); i == 0 {
			first, answer = arrival, s.decider.Decide(a.Arrived, arrival)
		} else {
			a.Borrowed = s.decider.ruleFor(a.Arrived, arrival, group) != s.decider.ruleFor(a.Arrived, first, group)
		}
	}
	return answer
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
