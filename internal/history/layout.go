package history

import (
	"cmp"
	"slices"
)

// Layout numbers a run's topics, endpoints and deliveries from 0, in the
// order of its groups, and routes events to them. Routing is arithmetic on
// the event's number, or a look-up by it where a replayed log chose the
// groups, so every part of a run agrees on it without talking.
type Layout struct {
	groups []groupLayout
	topics []Topic
	owners []int32 // topic by endpoint

	// Events are routed in a cycle that holds each group as often as its weight.
	cycle              []turn
	deliveriesPerCycle int

	// The first events may be listed instead, and the cycle then starts after
	// them. Their counts are relative to their block's, which keeps them small.
	listed      []listedEvent
	blocks      []totals // before each block
	beforeCycle totals
}

const blockEvents = 4096

type listedEvent struct {
	group, nth    uint16
	firstDelivery uint32
}

type totals struct {
	events     []int // by group
	deliveries int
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
	l := &Layout{beforeCycle: totals{events: make([]int, len(groups))}}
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

// WithRoutes returns a layout whose first events go to the listed groups, which must exist.
func (l *Layout) WithRoutes(routes []uint16) *Layout {
	routed := *l
	routed.listed, routed.blocks = make([]listedEvent, len(routes)), nil
	sum := totals{events: make([]int, len(l.groups))}
	for event, group := range routes {
		if event%blockEvents == 0 {
			routed.blocks = append(routed.blocks, totals{slices.Clone(sum.events), sum.deliveries})
		}
		block := routed.blocks[event/blockEvents]
		routed.listed[event] = listedEvent{
			group:         group,
			nth:           uint16(sum.events[group] - block.events[group]),
			firstDelivery: uint32(sum.deliveries - block.deliveries),
		}
		sum.events[group]++
		sum.deliveries += l.groups[group].fanout
	}
	routed.beforeCycle = sum
	return &routed
}

// Topics lists every topic. The caller must not change the list.
func (l *Layout) Topics() []Topic { return l.topics }

// Endpoints is the number of endpoints.
func (l *Layout) Endpoints() int { return len(l.owners) }

// TopicOf returns the topic that an endpoint listens to.
func (l *Layout) TopicOf(endpoint int) Topic { return l.topics[l.owners[endpoint]] }

// Route returns the topic that an event is published to.
func (l *Layout) Route(event int) Topic {
	index, rank := l.place(event)
	group := l.groups[index]
	return l.topics[group.firstTopic+rank%group.topics]
}

// Rank is how many earlier events went to the same group.
func (l *Layout) Rank(event int) int {
	_, rank := l.place(event)
	return rank
}

func (l *Layout) place(event int) (group, rank int) {
	if event < len(l.listed) {
		listed := l.listed[event]
		return int(listed.group), l.blocks[event/blockEvents].events[listed.group] + int(listed.nth)
	}
	event -= len(l.listed)
	turn := l.cycle[event%len(l.cycle)]
	return turn.group, l.beforeCycle.events[turn.group] + event/len(l.cycle)*l.groups[turn.group].weight + turn.nth
}

// Deliveries is how many deliveries the first so many events make.
func (l *Layout) Deliveries(events int) int {
	if events < len(l.listed) {
		return l.blocks[events/blockEvents].deliveries + int(l.listed[events].firstDelivery)
	}
	events -= len(l.listed)
	return l.beforeCycle.deliveries + events/len(l.cycle)*l.deliveriesPerCycle + l.cycle[events%len(l.cycle)].firstDelivery
}

// Delivery numbers an event's delivery to an endpoint, and reports whether the event is for that endpoint.
func (l *Layout) Delivery(event, endpoint int) (int, bool) {
	topic := l.Route(event)
	offset := endpoint - topic.FirstEndpoint
	return l.Deliveries(event) + offset, offset >= 0 && offset < topic.Endpoints
}

// GroupEvents is how many of the first so many events go to each group.
func (l *Layout) GroupEvents(events int) []int {
	if events < len(l.listed) {
		counts := slices.Clone(l.blocks[events/blockEvents].events)
		for _, listed := range l.listed[events-events%blockEvents : events] {
			counts[listed.group]++
		}
		return counts
	}
	events -= len(l.listed)
	counts := slices.Clone(l.beforeCycle.events)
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
