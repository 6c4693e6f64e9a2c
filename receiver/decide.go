package receiver

import (
	"slices"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// Arrival is what the rules may know of an attempt.
type Arrival struct {
	Event    int
	Endpoint int
	Attempt  int // of this delivery, from 1; refused connections and followed redirects do not count
	Open     int // requests open at the endpoint, this one included
}

// Answer is what to do with an attempt, after its Delay. Status, Fault and
// RetryAfter are as the attempt's record has them if the sender waits that long.
type Answer struct {
	Status     int
	Fault      Fault
	RetryAfter time.Duration
	Dated      bool // RetryAfter is sent as a date, which makes it up to a second longer
	Delay      time.Duration

	wording  *wording
	location string    // of a redirect
	retryAt  time.Time // if Dated, once the delay is over
}

var answerOK = Rule{}.answer()

// Decider applies a run's rules. It reads no clock and does no I/O, so it
// serves real and virtual time alike, from any goroutine.
type Decider struct {
	layout *history.Layout
	groups []*ruleSet
}

// NewDecider takes valid rules for each group of the layout, and the number of events in the run.
func NewDecider(seed uint64, layout *history.Layout, planned int, rules [][]Rule) *Decider {
	topics := make([]int, len(rules))
	for _, topic := range layout.Topics() {
		topics[topic.Group]++
	}
	d := &Decider{layout: layout}
	for group, events := range layout.GroupEvents(planned) {
		d.groups = append(d.groups, newRuleSet(hashOf(seed, group), rules[group], events, topics[group]))
	}
	return d
}

// Decide answers an attempt of a planned event at an endpoint that it is for.
// While the group's port is shut, the answer's fault is Refuse.
func (d *Decider) Decide(now time.Duration, arrival Arrival) Answer {
	group := d.groups[d.layout.TopicOf(arrival.Endpoint).Group]
	return group.decide(now, arrival, d.layout.Rank(arrival.Event))
}

// ruleFor is the index of the rule that answers an attempt unless the endpoint is past a limit, or -1.
func (d *Decider) ruleFor(now time.Duration, arrival Arrival, group int) int {
	set := d.groups[group]
	for i := range set.rules {
		if set.rules[i].Above == nil && set.holds(i, now, arrival, d.layout.Rank(arrival.Event)) {
			return i
		}
	}
	return -1
}

// ruleSet is one group's rules, ready to apply.
type ruleSet struct {
	seed  uint64
	rules []readyRule
	shut  []TimeRange // when the port is, in order

	limitsRates bool
	mu          sync.Mutex // guards the rules' buckets
}

type readyRule struct {
	Rule
	answer Answer
	events *selection
	bucket *bucket
}

func newRuleSet(seed uint64, rules []Rule, events, topics int) *ruleSet {
	refusals := slices.DeleteFunc(Windows(rules), func(w history.Window) bool { return !w.Shut })
	set := &ruleSet{seed: seed, shut: merge(refusals)}
	var selected *selection
	for i, rule := range rules {
		if TraitsOf(rule.Fault).Shuts {
			continue
		}
		ready := readyRule{Rule: rule, answer: rule.answer()}
		if rule.Events != nil {
			selected = newSelection(hashOf(seed, forEvents, i), *rule.Events, events, topics, selected)
			ready.events = selected
		}
		if rule.Above != nil && rule.Above.Rate > 0 {
			ready.bucket, set.limitsRates = newBucket(rule.Above.Rate), true
		}
		set.rules = append(set.rules, ready)
	}
	return set
}

func (s *ruleSet) refuses(now time.Duration) bool {
	return slices.ContainsFunc(s.shut, func(outage TimeRange) bool { return outage.Contains(now) })
}

// decide takes the event's rank among those of its group.
func (s *ruleSet) decide(now time.Duration, a Arrival, rank int) Answer {
	if s.refuses(now) {
		return Answer{Fault: Refuse}
	}
	if s.limitsRates {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	answer, passed := answerOK, make([]*bucket, 0, 4)
	for i := range s.rules {
		rule := &s.rules[i]
		if !s.holds(i, now, a, rank) {
			continue
		}
		if rule.bucket != nil && rule.bucket.hasRoom(a.Endpoint, now) {
			passed = append(passed, rule.bucket)
			continue
		}
		answer = rule.answer
		if rule.Delay != nil {
			answer.Delay = rule.Delay.quantile(s.draw(forDelay, i, a))
		}
		if rule.Above != nil {
			return answer // not admitted, so it counts against no rate
		}
		break
	}
	for _, bucket := range passed {
		bucket.admit(a.Endpoint, now)
	}
	return answer
}

// holds tests every condition of a rule but its rate.
func (s *ruleSet) holds(index int, now time.Duration, a Arrival, rank int) bool {
	r := &s.rules[index]
	return (r.During == nil || r.During.Contains(now)) &&
		(r.Attempts == nil || r.Attempts.Contains(a.Attempt)) &&
		(r.Above == nil || r.bucket != nil || a.Open > r.Above.Concurrent) &&
		(r.Chance == nil || s.draw(forChance, index, a) < float64(*r.Chance)) &&
		(r.events == nil || r.events.has(rank))
}

// What a hash is for, so that no two uses agree by accident.
const (
	forChance = iota
	forDelay
	forEvents
)

// draw is uniform in [0, 1).
func (s *ruleSet) draw(purpose, rule int, a Arrival) float64 {
	return float64(hashOf(s.seed, purpose, rule, a.Event, a.Endpoint, a.Attempt)>>11) / (1 << 53)
}

func hashOf(seed uint64, values ...int) uint64 {
	for _, value := range values {
		seed = mix(mix(seed) + uint64(value))
	}
	return seed
}

// mix is one step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// bucket admits requests to each endpoint at a rate, with a second's worth at once.
type bucket struct {
	interval time.Duration
	paidUpTo map[int]time.Duration // by endpoint: each admitted request costs one interval
}

func newBucket(rate Rate) *bucket {
	const year = 365 * 24 * time.Hour
	interval := min(float64(time.Second)/float64(rate), float64(year))
	return &bucket{interval: time.Duration(interval), paidUpTo: map[int]time.Duration{}}
}

func (b *bucket) hasRoom(endpoint int, now time.Duration) bool {
	return b.paidUpTo[endpoint]-now <= max(time.Second-b.interval, 0)
}

func (b *bucket) admit(endpoint int, now time.Duration) {
	b.paidUpTo[endpoint] = max(b.paidUpTo[endpoint], now) + b.interval
}
