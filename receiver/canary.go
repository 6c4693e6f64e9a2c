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

// greet takes the body for a canary's alone, as it is before the load begins.
func (s *Server) greet(c *session, endpoint int) {
	if s.endpoint(endpoint).greeted.Store(true); endpoint != history.Canary {
		return
	}
	attempts := []history.Attempt{{Event: history.Canary, Endpoint: history.Canary}}
	reason, attempt := s.inspect(c, attempts, false), &attempts[0]
	var problems []string
	if reason != "" {
		problems = append(problems, "its signature is "+string(attempt.Signature)+": "+reason)
	}
	switch {
	case attempt.Payload == Missing:
		problems = append(problems, "its body has nothing at delivery.payload_path")
	case attempt.Payload == Wrong && s.config.Delivery.PayloadPath == "":
		problems = append(problems, "its body is not the published payload (for an envelope, set delivery.payload_path)")
	case attempt.Payload == Wrong:
		problems = append(problems, "what it has at delivery.payload_path is not the published payload")
	}
	if s.config.Delivery.HasID() && attempt.ID == "" {
		problems = append(problems, "it has no event ID where delivery says")
	}
	if s.canary.first.CompareAndSwap(nil, &greeting{strings.Join(problems, "; "), attempt.ID}) {
		close(s.canary.arrived)
	}
}
