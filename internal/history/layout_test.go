package history

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestLayoutDealsInProportionAndInTurn(t *testing.T) {
	l := NewLayout([]Group{{Count: 2, Weight: 4}, {Count: 3, Fanout: true, Weight: 2}})
	var topics, firsts []int
	for event := range 6 {
		topics, firsts = append(topics, l.Route(event).Index), append(firsts, l.Deliveries(event))
	}
	if want := []int{0, 2, 1, 0, 2, 1}; !slices.Equal(topics, want) {
		t.Errorf("topics %v, want %v", topics, want)
	}
	if want := []int{0, 1, 4, 5, 6, 9}; !slices.Equal(firsts, want) {
		t.Errorf("first deliveries %v, want %v", firsts, want)
	}
}

// The arithmetic is held against counting the events one by one.
func TestLayoutAgreesWithCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Group {
			return Group{Count: rapid.IntRange(1, 5).Draw(t, "count"), Fanout: rapid.Bool().Draw(t, "fanout"), Weight: rapid.IntRange(1, 12).Draw(t, "weight")}
		}), 1, 5).Draw(t, "groups")
		pattern := rapid.SliceOfN(rapid.Uint16Range(0, uint16(len(groups)-1)), 1, 7).Draw(t, "pattern")
		routed := rapid.SampledFrom([]int{0, 0, 0, 5, blockEvents, blockEvents + 3}).Draw(t, "routed")
		header := Header{Groups: groups, Routes: slices.Repeat(pattern, routed)[:routed]}
		l, cycle := header.Layout(), 0
		for _, g := range groups {
			cycle += g.Weight
		}

		byGroup, byTopic, deliveries := make([]int, len(groups)), make([]int, len(l.Topics())), 0
		for event := range routed + 2*cycle {
			topic := l.Route(event)
			if event < routed && topic.Group != int(header.Routes[event]) {
				t.Fatalf("event %d went to group %d, not to the listed one", event, topic.Group)
			}
			if l.Rank(event) != byGroup[topic.Group] || l.Deliveries(event) != deliveries {
				t.Fatalf("event %d has rank %d and first delivery %d", event, l.Rank(event), l.Deliveries(event))
			}
			if event%97 == 0 || event >= routed-2 {
				if got := l.GroupEvents(event); !slices.Equal(got, byGroup) {
					t.Fatalf("%d events make %v, want %v", event, got, byGroup)
				}
			}
			for endpoint := range l.Endpoints() {
				switch index, ok := l.Delivery(event, endpoint); {
				case ok != (l.TopicOf(endpoint) == topic), ok && index != deliveries:
					t.Fatalf("event %d at endpoint %d is delivery %d, %v", event, endpoint, index, ok)
				case ok:
					deliveries++
				}
			}
			byGroup[topic.Group]++
			byTopic[topic.Index]++
		}

		for i, listed := range l.GroupEvents(routed) {
			if byGroup[i]-listed != 2*groups[i].Weight {
				t.Fatalf("two cycles gave %d events to a group of weight %d", byGroup[i]-listed, groups[i].Weight)
			}
		}
		for i, topic := range l.Topics()[1:] {
			if topic.Group == l.Topics()[i].Group && byTopic[i]-byTopic[i+1] != 0 && byTopic[i]-byTopic[i+1] != 1 {
				t.Fatalf("the topics of a group were not served in turn: %v", byTopic)
			}
		}
	})
}
