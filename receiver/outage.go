package receiver

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// A port opens this long before its window ends, and until then the rules reset
// what arrives. A late timer so never refuses, unseen, an attempt after the window.
const reopenEarly = 25 * time.Millisecond

// Begin starts the refuse windows. Call it once the clock has started and before
// the first event: a port that is shut from the start is shut when it returns.
func (s *Server) Begin() {
	for group, p := range s.groupPorts {
		rules := s.decider.groups[group]
		if rules.refuses(s.config.Clock.Now()) {
			p.shut(portShut)
		}
		s.outages.Go(func() { s.enforce(p, rules.shut) })
	}
}

// merge joins the windows that touch, and puts them in order.
func merge(windows []history.Window) []TimeRange {
	var spans []TimeRange
	for _, w := range slices.SortedFunc(slices.Values(windows), func(a, b history.Window) int { return cmp.Compare(a.From, b.From) }) {
		span := TimeRange{From: w.From, To: cmp.Or(w.To, Forever)}
		if last := len(spans) - 1; last >= 0 && span.From <= spans[last].To {
			spans[last].To = max(spans[last].To, span.To)
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}

func (s *Server) enforce(p *port, outages []TimeRange) {
	for _, outage := range outages {
		if !s.sleepUntil(outage.From) {
			return
		}
		p.shut(portShut)
		if !s.sleepUntil(outage.To-reopenEarly) || !s.reopen(p, outage.To) {
			return
		}
	}
}

// reopen tries until it succeeds or the server closes. Being late casts doubt on the run.
func (s *Server) reopen(p *port, due time.Duration) bool {
	for noted := false; ; {
		listener, err := net.Listen("tcp", p.address)
		if err == nil {
			p.open(listener)
			return true
		}
		s.noteShortage(err)
		now := s.config.Clock.Now()
		if now > due && !noted {
			noted = true
			text := fmt.Sprintf("the receiver could not open its port again after a refuse window: %v", err)
			s.config.Sink(history.Record{Note: &history.Note{At: now, Text: text, Inconclusive: true}})
		}
		if !s.sleepUntil(now + retryEvery) {
			return false
		}
	}
}

// sleepUntil returns false if the server closes first.
func (s *Server) sleepUntil(at time.Duration) bool {
	select {
	case <-time.After(at - s.config.Clock.Now()):
		return true
	case <-s.closing:
		return false
	}
}
