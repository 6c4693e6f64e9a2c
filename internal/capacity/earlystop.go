package capacity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/receiver"
)

const (
	// A step is stopped once stoppingShare of its events are refused, or overdue for their first attempt.
	stoppingShare       = 0.1
	shortestWaitAllowed = 2 * time.Second
	samples             = 200
)

// earlyStop ends a step that cannot hold any more, so that a sender is not overloaded for longer than it takes to know.
type earlyStop struct {
	rate        float64
	waitAllowed time.Duration
	// hidden is how long an attempt can be open, and so without a record.
	hidden          time.Duration
	refusalsAllowed bool
	chance          *rand.Rand
}

func newEarlyStop(t trial, s *scenario.Scenario, promises history.Promises) *earlyStop {
	o := &earlyStop{rate: t.rate, waitAllowed: max(shortestWaitAllowed+t.usualWait, t.length()/4), chance: rand.New(rand.NewPCG(s.Seed, samples))}
	for _, rule := range slices.Concat(s.Rules()...) {
		if rule.Delay != nil {
			o.hidden = max(o.hidden, time.Duration(rule.Delay.P50), time.Duration(rule.Delay.P99))
		}
		if receiver.TraitsOf(rule.Fault).Endless {
			o.hidden = max(o.hidden, promises.RetryWithin)
		}
	}
	if promises.Timeout > 0 {
		o.hidden = min(o.hidden, promises.Timeout)
	}
	o.refusalsAllowed = slices.ContainsFunc(s.Expect, func(e check.Expectation) bool {
		most, _ := e.Bound()
		return (e.Metric() == string(history.Declined) || e.Metric() == string(history.Unknown)) && most > 0
	})
	return o
}

// reasonToStop is empty while the step may yet hold.
func (o *earlyStop) reasonToStop(l *ledger.Ledger, now time.Duration) string {
	counts, due := l.Live(), min(int(o.rate*now.Seconds()), l.Header.Planned)
	if now < shortestWaitAllowed || due == 0 {
		return ""
	}
	if refused := counts.Declined + counts.Unknown; !o.refusalsAllowed && ratio(refused, due) > stoppingShare {
		return fmt.Sprintf("%s of the publishes were not accepted (stopped after %.0fs)", format.Percent(refused, due), now.Seconds())
	}
	overdue := 0
	for range samples {
		if o.waited(l, o.chance.IntN(due), now) > o.waitAllowed {
			overdue++
		}
	}
	if ratio(overdue, samples) > stoppingShare {
		return fmt.Sprintf("deliveries waited over %s for a first attempt (stopped after %.0fs)", format.Duration(o.waitAllowed), now.Seconds())
	}
	return ""
}

// waited is the least time for which one of an event's deliveries has waited for its first attempt.
func (o *earlyStop) waited(l *ledger.Ledger, event int, now time.Duration) time.Duration {
	e := l.Find(event)
	if e == nil { // it has long settled
		return 0
	}
	d := &e.Deliveries[o.chance.IntN(len(e.Deliveries))]
	from, to := d.Event.Scheduled, now-o.hidden
	switch {
	case !d.Event.Published:
		from = time.Duration(float64(event) / o.rate * float64(time.Second))
	case len(d.Attempts) == 0 && d.State != ledger.Pending:
		return 0
	}
	if len(d.Attempts) > 0 {
		to = d.Attempts[0].Arrived
	}
	return to - from - l.Stalled(from, max(from, to))
}
