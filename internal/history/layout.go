package history

import (
	"cmp"
	"slices"
)

// Layout numbers a run's topics, endpoints and deliveries from 0, in the
// order of its groups, and routes events to them. Routing is arithmetic on
// the event's number, so every part of a run agrees on it without talking.
type Layout struct {
	groups []groupLayout
	topics []Topic
	owners []int32 // topic by endpoint

	// Events are dealt in a cycle that holds each group as often as its weight.
	cycle              []turn
	deliveriesPerCycle int
}

// Topic is what an event is published to. Its endpoints are consecutive.
type Topic struct {
	Index         int
	Group         int
	FirstEndpoint int
	Endpoints     int
}

type groupLayout struct{ firstTopic, topics, weight, fanout int }

type turn struct {
	group         int
	nth           int // among the group's turns
	firstDelivery int
}

// NewLayout takes at least one group, each with a positive count and weight.
func NewLayout(groups []Group) *Layout {
	divisor := 0
	for _, g := range groups {
		divisor = gcd(divisor, g.Weight)
	}
	l := &Layout{}
	for i, g := range groups {
		group := groupLayout{firstTopic: len(l.topics), topics: g.Count, weight: g.Weight / divisor, fanout: 1}
		if g.Fanout {
			group.topics, group.fanout = 1, g.Count
		}
		l.groups = append(l.groups, group)
		for range group.topics {
			topic := Topic{Index: len(l.topics), Group: i, FirstEndpoint: len(l.owners), Endpoints: group.fanout}
			l.topics = append(l.topics, topic)
			l.owners = append(l.owners, slices.Repeat([]int32{int32(topic.Index)}, group.fanout)...)
		}
		for nth := range group.weight {
			l.cycle = append(l.cycle, turn{group: i, nth: nth})
		}
	}
	// A group's nth turn falls at (n + ½) / weight of the cycle, which spreads its turns evenly.
	slices.SortStableFunc(l.cycle, func(a, b turn) int {
		return cmp.Compare((2*a.nth+1)*l.groups[b.group].weight, (2*b.nth+1)*l.groups[a.group].weight)
	})
	for i := range l.cycle {
		l.cycle[i].firstDelivery = l.deliveriesPerCycle
		l.deliveriesPerCycle += l.groups[l.cycle[i].group].fanout
	}
	return l
}

// Topics lists every topic. The caller must not change the list.
func (l *Layout) Topics() []Topic { return l.topics }

// Endpoints is the number of endpoints.
func (l *Layout) Endpoints() int { return len(l.owners) }

// TopicOf returns the topic that an endpoint listens to.
func (l *Layout) TopicOf(endpoint int) Topic { return l.topics[l.owners[endpoint]] }

// Route returns the topic that an event is published to.
func (l *Layout) Route(event int) Topic {
	group := l.groups[l.cycle[event%len(l.cycle)].group]
	return l.topics[group.firstTopic+l.Rank(event)%group.topics]
}

// Rank is how many earlier events went to the same group.
func (l *Layout) Rank(event int) int {
	turn := l.cycle[event%len(l.cycle)]
	return event/len(l.cycle)*l.groups[turn.group].weight + turn.nth
}

// Deliveries is how many deliveries the first so many events make.
func (l *Layout) Deliveries(events int) int {
	return events/len(l.cycle)*l.deliveriesPerCycle + l.cycle[events%len(l.cycle)].firstDelivery
}

// Delivery numbers an event's delivery to an endpoint, and reports whether the event is for that endpoint.
func (l *Layout) Delivery(event, endpoint int) (int, bool) {
	topic := l.Route(event)
	offset := endpoint - topic.FirstEndpoint
	return l.Deliveries(event) + offset, offset >= 0 && offset < topic.Endpoints
}

// GroupEvents is how many of the first so many events go to each group.
func (l *Layout) GroupEvents(events int) []int {
	counts := make([]int, len(l.groups))
	for i, turn := range l.cycle {
		counts[turn.group] += events / len(l.cycle)
		if i < events%len(l.cycle) {
			counts[turn.group]++
		}
	}
	return counts
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
