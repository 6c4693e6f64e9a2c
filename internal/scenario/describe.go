package scenario

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/service/policy"
)

// diskPerDelivery is what the history keeps of a delivery that takes one attempt, in round figures.
const diskPerDelivery = 40

// Fact is one line of a description.
type Fact struct{ Topic, Text string }

// Describe says in plain words what a run would do, and what it would need.
func (s *Scenario) Describe() ([]Fact, error) {
	payloads, err := s.Payloads(probeRun)
	if err != nil {
		return nil, err
	}
	events, deliveries, length := s.schedule.Count(), s.Deliveries(), units.Duration(s.schedule.Duration())
	facts := []Fact{
		{"Events", fmt.Sprintf("%s of up to %s, %s", count(events, "event"), size(payloads.Largest()), s.describePace())},
		{"Deliveries", fmt.Sprintf("%s to %s", count(deliveries, "delivery"), count(s.layout.Endpoints(), "endpoint"))},
	}
	for i, share := range s.layout.GroupEvents(events) {
		facts = append(facts, Fact{"", s.Endpoints[i].describe(share)})
	}
	for _, step := range s.Chaos {
		text := fmt.Sprintf("at %v, %s: %s", step.At, step.Subject(), step.Action())
		if part := step.Process + step.Link + step.Endpoints; part != "" {
			text += " " + part
		}
		if step.For > 0 {
			text += fmt.Sprintf(", for %v", step.For)
		}
		facts = append(facts, Fact{"Chaos", text})
	}
	facts = append(facts,
		Fact{"Time", fmt.Sprintf("%v of load, then up to %v to drain", length, s.Drain)},
		Fact{"Connections", fmt.Sprintf("up to %s to publish, and %s from the reference service to the receiver",
			humanize.Comma(int64(min(events, loadgen.DefaultWorkers))), humanize.Comma(int64(s.mostConnections())))},
		Fact{"Disk", fmt.Sprintf("about %s for the history; the sender stores up to %s of payloads",
			size(deliveries*diskPerDelivery), size(events*payloads.Largest()))},
	)
	if needs := s.AllNeeds(); len(needs) > 0 {
		facts = append(facts, Fact{"Target", "must offer " + list(needs)})
	}
	if s.Queue != (Queue{}) {
		facts = append(facts, Fact{"Queue", "must be the embedded one"})
		if s.Queue.Like != sqsserver.Plain {
			facts[len(facts)-1].Text += ", like " + s.Queue.Like.String()
		}
	}
	return facts, nil
}

func (s *Scenario) describePace() string {
	if s.schedule.Duration() == 0 {
		return "all at once"
	}
	return fmt.Sprintf("at a peak of %v", s.schedule.PeakRate())
}

func (g Group) describe(events int) string {
	shared, answers := "", "always 200"
	if g.Fanout {
		shared = " on one topic"
	}
	if len(g.Rules) > 0 {
		answers = count(len(g.Rules), "rule")
	}
	return fmt.Sprintf("%s: %s to %s%s, %s", g.Name, count(events, "event"), count(g.Count, "endpoint"), shared, answers)
}

func (s *Scenario) mostConnections() int {
	perEndpoint := min(cmp.Or(s.Service.EndpointConcurrency, policy.DefaultEndpointConcurrency), s.Deliveries())
	perReplica := min(cmp.Or(s.Service.Concurrency, policy.DefaultConcurrency), s.layout.Endpoints()*perEndpoint, s.Deliveries())
	return min(s.Service.Replicas*perReplica, s.Deliveries())
}

func count(n int, thing string) string {
	return units.Plural(n, thing, english.PluralWord(n, thing, ""))
}

func size(bytes int) string { return units.Bytes(int64(bytes)) }
