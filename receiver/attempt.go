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
func (s *Server) handle(r *request, wire []byte) {
	arrived := s.config.Clock.Now()
	r.body = readBody(r, wire)
	to, known := parseRoute(r.target, s.config.Run, len(s.endpoints))
	attempts, hasCanary := findAttempts(r.json, s.config.Run)
	marked, greets := len(attempts) > 0 || hasCanary, hasCanary && known
	if marked && known && s.config.OnRequest != nil {
		s.config.OnRequest(r.copy(to.endpoint, arrived, attempts, hasCanary))
	}
	// A canary that cannot be read is known by its URL, so that the set-up can say why it failed.
	if greets || known && to.endpoint == history.Canary && r.unreadable != nil {
		s.greet(r, to.endpoint, len(attempts) > 0)
	}
	if known && to.followed && len(attempts) < 2 {
		attempts = []history.Attempt{{Event: to.event}}
	}
	switch {
	case marked && !known:
		s.stray(r, http.StatusNotFound)
	case len(attempts) > MaxEvents || r.unreadable != nil && tooLarge(r.unreadable):
		s.stray(r, http.StatusRequestEntityTooLarge)
	case len(attempts) > 0:
		form, ignores := s.formOf(r, to), s.endpoint(to.endpoint).current().leftBehindBy(to)
		for i := range attempts {
			a := &attempts[i]
			a.Endpoint, a.Arrived, a.Followed, a.Place, a.Form, a.Ignores = to.endpoint, arrived, to.followed, i, form, ignores
		}
		if marked {
			s.inspect(r, attempts, len(attempts) > 1 || hasCanary, s.shown.wants)
		} else { // a redirect that was followed without the body
			attempts[0].ID, attempts[0].Payload = s.config.Delivery.eventID(r, r.json), Missing
		}
		s.answer(r, attempts)
	case greets:
		r.reply(answerOK)
	case r.unreadable != nil:
		s.stray(r, http.StatusBadRequest)
	default:
		s.stray(r, http.StatusOK)
	}
}

func (s *Server) stray(c caller, status int) {
	s.strays.Add(1)
	c.reply(Answer{Status: status})
}

func (s *Server) formOf(r *request, to route) history.Defect {
	switch {
	case to.followed || to.endpoint == history.Canary:
	case len(r.get("Content-Type")) == 0:
		return history.NoContentType
	case !hasQuery(r.target, s.queryOf(to.endpoint)):
		return history.ChangedURL
	}
	return ""
}

func (s *Server) queryOf(endpoint int) string {
	return s.config.Groups[s.config.Layout.TopicOf(endpoint).Group].Query
}

// inspect judges the signature and the payloads now, since no record holds them.
// It gives the evidence to the attempts that shows picks.
func (s *Server) inspect(r *request, attempts []history.Attempt, several bool, shows func(*history.Attempt) bool) {
	id := s.config.Delivery.eventID(r, r.json)
	inside := contents{Delivery: s.config.Delivery, run: s.config.Run, text: r.json, id: id, several: several}
	var signature verdict
	var replacedBy int
	published := payloads.Get()
	defer payloads.Put(published)
	for i := range attempts {
		a := &attempts[i]
		if published.Reset(); a.Event < s.config.Planned {
			published.B = s.config.Payload(published.B, a.Event)
		}
		found, flaw := inside.find(a.Event, published.B)
		if r.unreadable != nil {
			flaw = Wrong
		}
		if a.Event < s.config.Planned {
			a.Payload = flaw
		}
		if i == 0 && s.scheme != nil {
			signature, replacedBy = s.endpoint(a.Endpoint).verify(func(k *key) verdict { return r.verify(s.scheme, k, r, cmp.Or(id, found.id)) })
		}
		a.ID, a.Signature, a.Signed, a.Ignores = found.id, signature.flaw, signature.signed, cmp.Or(a.Ignores, replacedBy)
		if shows(a) {
			a.Shown = s.show(r, a, signature.reason, view(published.B), found.payload)
		}
	}
}

var payloads bytebufferpool.Pool

func (s *Server) answer(r *request, attempts []history.Attempt) {
	first := &attempts[0]
	if first.Endpoint == history.Canary { // it is of no group, and has no rules
		s.record(attempts, answerOK, elapsed)
		r.reply(answerOK)
		return
	}
	group := s.config.Layout.TopicOf(first.Endpoint).Group
	at := &s.endpoints[first.Endpoint]
	isNew, newToGroup := r.via.carry(first, group)
	if isNew {
		at.connected.Store(int64(first.Arrived))
	}
	if newToGroup {
		s.connections[group].Add(1)
	}
	s.open.Add(1)
	answer := s.decide(attempts, group, at.enter())
	if answer.Fault == Redirect {
		moved := route{endpoint: first.Endpoint, followed: true, event: first.Event}
		answer.location = s.groupPorts[group].base + moved.path(s.config.Run)
	}
	if s.config.OnHold != nil && (answer.Delay > 0 || TraitsOf(answer.Fault).Endless) {
		s.config.OnHold(first.Number)
	}
	r.body = body{} // a held request keeps none
	perform(r.caller, answer, func(given Answer, end ending) {
		at.open.Add(-1)
		s.record(attempts, given, end)
		s.open.Add(-1)
	})
}

func (s *Server) record(attempts []history.Attempt, given Answer, end ending) {
	ended := s.config.Clock.Now()
	wait := given.waitLeft() // read second, so that the two add up to no later than a date that was sent
	for i := range attempts {
		a := &attempts[i]
		a.Status, a.Fault, a.RetryAfter, a.Dated = given.Status, given.Fault, wait, given.Dated
		a.Ended, a.HungUp, a.AnswerTraits = ended, end == hungUp, TraitsOf(given.Fault).Recorded()
		if given.wording != nil {
			a.Interim = given.wording.interim
		}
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
