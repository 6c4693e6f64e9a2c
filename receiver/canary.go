package receiver

import (
	"cmp"
	"strings"
	"sync/atomic"

	"github.com/hookforge/hookforge/internal/history"
)

// canary is the endpoint that proves the set-up. Its own event is not recorded.
type canary struct {
	endpoint endpoint
	first    atomic.Pointer[greeting] // set before arrived is closed
	arrived  chan struct{}
}

type greeting struct{ problem, id string }

// CanaryURL is the endpoint for the canary event. It always answers 200.
func (s *Server) CanaryURL() string { return s.URL(history.Canary) }

// CanaryArrived is closed once the canary event has reached CanaryURL.
func (s *Server) CanaryArrived() <-chan struct{} { return s.canary.arrived }

// CanaryProblem says how the canary's request differed from the Delivery that
// was described. It is empty if it did not, or has not arrived.
func (s *Server) CanaryProblem() string { return cmp.Or(s.canary.first.Load(), &greeting{}).problem }

// CanaryID is the event ID that the canary's request bore, once it has arrived.
func (s *Server) CanaryID() string { return cmp.Or(s.canary.first.Load(), &greeting{}).id }

// Ungreeted lists the endpoints that no canary event has reached, apart from those that no event may.
func (s *Server) Ungreeted() (endpoints []int) {
	for i := range s.endpoints {
		if !s.endpoints[i].greeted.Load() && s.config.Groups[s.config.Layout.TopicOf(i).Group].Certificate == "" {
			endpoints = append(endpoints, i)
		}
	}
	return endpoints
}

func (s *Server) greet(r *request, endpoint int, amongEvents bool) {
	if s.endpoint(endpoint).greeted.Store(true); endpoint != history.Canary {
		return
	}
	attempts := []history.Attempt{{Event: history.Canary, Endpoint: history.Canary}}
	s.inspect(r, attempts, amongEvents, func(*history.Attempt) bool { return true })
	attempt := &attempts[0]
	var problems []string
	if attempt.Signature != "" {
		problems = append(problems, "its signature is "+string(attempt.Signature)+": "+attempt.Shown.Difference)
	} else if attempt.Payload != "" {
		problems = append(problems, attempt.Shown.Difference)
	}
	if s.config.Delivery.HasID() && attempt.ID == "" {
		problems = append(problems, "it has no event ID where delivery says")
	}
	if s.canary.first.CompareAndSwap(nil, &greeting{strings.Join(problems, "; "), attempt.ID}) {
		close(s.canary.arrived)
	}
}
