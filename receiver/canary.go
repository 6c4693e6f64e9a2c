package receiver

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hookforge/hookforge/internal/history"
)

// canary is the endpoint that proves the set-up. Nothing that reaches it is recorded.
type canary struct {
	key     atomic.Pointer[key]
	once    sync.Once
	arrived chan struct{}
	// These two are written before arrived is closed.
	problem, id string
}

// CanaryURL is the endpoint for the canary event. It always answers 200.
func (s *Server) CanaryURL() string { return s.URL(history.Canary) }

// CanaryArrived is closed once the canary event has reached CanaryURL.
func (s *Server) CanaryArrived() <-chan struct{} { return s.canary.arrived }

// CanaryProblem says how the canary's request differed from the Delivery that
// was described. It is empty if it did not, or has not arrived.
func (s *Server) CanaryProblem() string {
	select {
	case <-s.canary.arrived:
		return s.canary.problem
	default:
		return ""
	}
}

// CanaryID is the event ID that the canary's request bore, once it has arrived.
func (s *Server) CanaryID() string {
	select {
	case <-s.canary.arrived:
		return s.canary.id
	default:
		return ""
	}
}

func (s *Server) greetCanary(c *session) {
	s.canary.once.Do(func() {
		attempt := history.Attempt{Event: history.Canary}
		var problems []string
		if reason := s.inspect(c, &attempt, s.canary.key.Load()); reason != "" {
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
		s.canary.problem, s.canary.id = strings.Join(problems, "; "), attempt.ID
		close(s.canary.arrived)
	})
	c.reply(answerOK)
}
