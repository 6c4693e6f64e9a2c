package forecast

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/receiver"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// sender is the settings of all replicas together.
type sender struct {
	reference bool
	promises  history.Promises
	retry     policy.Retry
	timeout   time.Duration

	replicas int
	slots    policy.Slots
	inFlight int     // the queue's limit
	intake   float64 // events accepted a second; zero for no limit
	speed    float64 // attempts a second; zero for no limit
}

// newSender takes from the scenario's service block whatever the target does not promise.
func newSender(o Options) sender {
	service, promises := o.Scenario.Service, o.Plan.Promises
	attempts := cmp.Or(promises.MaxAttempts, service.MaxAttempts)
	together := func(slots int) int { return service.Replicas * min(slots, math.MaxInt32) }
	s := sender{
		reference: o.Plan.Reference,
		promises:  promises,
		retry:     policy.Retry{MaxAttempts: attempts, MaxReceives: attempts, Backoff: promises.Backoff, Lease: time.Duration(service.Lease)},
		timeout:   cmp.Or(promises.Timeout, time.Duration(service.Timeout)),
		replicas:  service.Replicas,
		slots: policy.Slots{
			Concurrency:         together(cmp.Or(service.Concurrency, policy.DefaultConcurrency)),
			EndpointConcurrency: together(cmp.Or(service.EndpointConcurrency, policy.DefaultEndpointConcurrency)),
		},
		inFlight: cmp.Or(o.Scenario.Queue.InFlightLimit, queue.MaxInFlight),
		intake:   float64(service.Replicas) * float64(service.RateLimit),
	}
	if len(promises.Backoff) == 0 {
		for _, wait := range service.Backoff {
			s.retry.Backoff = append(s.retry.Backoff, time.Duration(wait))
		}
	}
	if c := o.Capacity; c != nil {
		s.speed = c.attemptRate() / float64(c.Replicas) * float64(s.replicas)
	}
	return s
}

// exchange is how an attempt goes, once the sender's timeout has had its say.
type exchange struct {
	receiver.Answer // Delay is how long the attempt lasts
	hungUp          bool
	timedOut        bool
}

func (s *sender) meet(answer receiver.Answer) exchange {
	switch traits := receiver.TraitsOf(answer.Fault); {
	case answer.Delay >= s.timeout:
		return exchange{Answer: receiver.Answer{Delay: s.timeout}, hungUp: true, timedOut: true}
	case traits.Endless && !traits.Floods:
		answer.Delay = s.timeout
		return exchange{Answer: answer, hungUp: true, timedOut: true}
	default:
		return exchange{Answer: answer, hungUp: traits.Floods}
	}
}

// result is what the sender makes of an exchange. For another target, the
// status becomes one that the policy treats as the target promises to treat the real one.
func (s *sender) result(x exchange, jitter float64) policy.Result {
	r := policy.Result{Status: x.Status, RetryAfter: min(x.RetryAfter, policy.MaxRetryAfter), Jitter: jitter}
	if receiver.TraitsOf(x.Fault).Withheld {
		r.Status = 0
	}
	if s.reference {
		return r
	}
	if r.Jitter = 0; !s.promises.RetryAfter {
		r.RetryAfter = 0
	}
	switch {
	case policy.Classify(r.Status) == policy.Success, policy.Disables(r.Status) && s.promises.GoneDisables:
	case slices.Contains(s.promises.Permanent, r.Status):
		r.Status = http.StatusBadRequest
	default:
		r.Status = http.StatusInternalServerError
	}
	return r
}

// pacer lets work through at a rate, with some of it at once.
type pacer struct {
	rate     float64 // zero for no limit
	burst    time.Duration
	paidUpTo time.Duration
	held     bool // it has made some work wait
}

// opens is when the next piece of work may start.
func (p *pacer) opens(now time.Duration) time.Duration {
	at := max(p.paidUpTo-p.burst, now)
	p.held = p.held || at > now
	return at
}

func (p *pacer) charge(now time.Duration, work float64) {
	if p.rate > 0 {
		p.paidUpTo = max(p.paidUpTo, now) + time.Duration(min(work/p.rate*float64(time.Second), float64(history.LongestTime)))
	}
}
