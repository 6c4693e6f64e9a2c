package forecast

import (
	"math"
	"slices"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/receiver"
)

const (
	leastSample      = 1_000
	defaultSample    = 1_000_000
	recordedAttempts = 16_000_000 // the most that the default sample may come to
	// Playing a delivery costs far less than recording it, so more are played.
	playedPerRecorded = 4

	// A limit must still hold this many played deliveries, or their size would show in the queueing.
	sharedGrain   = 32
	endpointGrain = 16
)

// sample says which part of a large load is played, and which part of that is recorded.
//
// Playing leaves out endpoints before it leaves out an endpoint's events. An
// endpoint that is played then has its true traffic, so its `above` rules, its
// slots and its share of the queue need no scaling at all. Against the limits
// that endpoints share, each of its deliveries weighs as much as it stands for.
//
// Recording takes the same share of every group, since the ledger has one scale.
type sample struct {
	scale   float64 // events that each recorded one stands for
	planned int     // events recorded
	routes  []uint16
	groups  []groupSample
}

type groupSample struct {
	events, played int
	recorded       []int32 // the numbers that its events have in the history
	endpoints      int     // those played
	thinning       int     // an endpoint's events that each played one stands for
	weight         float64 // the group's deliveries that each played one stands for
}

// newSample records at most about so many deliveries.
func newSample(s *scenario.Scenario, sender sender, most int) sample {
	header := s.Header()
	stride := roundUp(float64(s.Deliveries()) / float64(most))
	routes := thinRoutes(header.Routes, len(header.Groups), stride)
	planned := max(len(routes)+(header.Planned-len(header.Routes))/stride, 1)
	if len(routes) == 0 && len(header.Routes) > 0 {
		routes = header.Routes[:1]
	}
	sample := sample{scale: float64(header.Planned) / float64(planned), planned: planned, routes: routes}

	sample.groups = make([]groupSample, len(header.Groups))
	layout := history.NewLayout(header.Groups).WithRoutes(routes)
	for event := range planned {
		g := &sample.groups[layout.Route(event).Group]
		g.recorded = append(g.recorded, int32(event))
	}

	budget := float64(most * playedPerRecorded)
	heaviest := min(float64(s.Deliveries())/budget, sender.tightestSharedLimit()/sharedGrain)
	for i, events := range s.Layout().GroupEvents(header.Planned) {
		g, group := &sample.groups[i], s.Endpoints[i]
		// A small group costs little, and so is played more fully.
		fairShare := budget / float64(4*len(header.Groups))
		g.events = events
		g.thin(group, sender, min(heaviest, float64(events*fanout(group))/fairShare, float64(events)/float64(len(g.recorded)+1)))
	}
	return sample
}

// thin makes a played delivery stand for as many as it can, up to heaviest.
func (g *groupSample) thin(group scenario.Group, sender sender, heaviest float64) {
	heaviest = max(heaviest, 1)
	g.endpoints, g.thinning = group.Count, 1
	if !group.Fanout {
		g.endpoints = int(math.Ceil(float64(group.Count) / heaviest))
	}
	endpointsEach := float64(group.Count) / float64(g.endpoints)

	// What an endpoint admits depends on the very spacing of its requests, which thinning would change.
	if !slices.ContainsFunc(group.Rules, func(r receiver.Rule) bool { return r.Above != nil }) {
		slots := sender.slots.EndpointConcurrency
		g.thinning = max(min(int(heaviest/endpointsEach), slots/endpointGrain, endpointGrain), 1)
		for slots%g.thinning != 0 {
			g.thinning--
		}
	}
	each := endpointsEach * float64(g.thinning)
	g.played = int(math.Ceil(float64(g.events) / each))
	// Binary fractions add up without error, so a total returns to exactly zero.
	g.weight = math.Round(each*1024) / 1024
}

func (s *sender) tightestSharedLimit() float64 {
	limit := float64(min(s.slots.Concurrency, s.inFlight))
	for _, rate := range []float64{s.intake, s.speed} {
		if rate > 0 {
			limit = min(limit, rate)
		}
	}
	return limit
}

// playedAt is the rank in its group of the nth event that is played.
func (g *groupSample) playedAt(n int) int { return n * g.events / g.played }

// recordedAt is which played event is the nth recorded one. Chance picks it from
// its stretch, since a fixed step could fall in with a rhythm in the answers.
func (g *groupSample) recordedAt(n int, chance uint64) int {
	if n >= len(g.recorded) {
		return -1
	}
	first, end := n*g.played/len(g.recorded), (n+1)*g.played/len(g.recorded)
	return first + int(chance%uint64(end-first))
}

// thinRoutes keeps one in stride of each group's events in a replayed log.
func thinRoutes(routes []uint16, groups, stride int) (kept []uint16) {
	seen := make([]int, groups)
	for _, group := range routes {
		if seen[group]%stride == stride/2 {
			kept = append(kept, group)
		}
		seen[group]++
	}
	return kept
}

// roundUp gives the first of 1, 2, 5, 10, 20, ... that is at least x.
func roundUp(x float64) int {
	for power := 1; ; power *= 10 {
		for _, n := range []int{power, 2 * power, 5 * power} {
			if float64(n) >= x {
				return n
			}
		}
	}
}

func fanout(g scenario.Group) int {
	if g.Fanout {
		return g.Count
	}
	return 1
}
