package forecast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/internal/units"
)

// assumptions are what a reader must accept before trusting the figures.
func assumptions(o Options, sender sender, sample sample) []string {
	list := []string{speedAssumption(o, sender), retryAssumption(sender)}
	if c := o.Capacity; c != nil && c.Target != "" && c.Target != o.Plan.Name {
		list = append(list, fmt.Sprintf("%s is as fast as %s, on which the capacity was measured.", o.Plan.Name, c.Target))
	}
	if !sender.reference {
		list = append(list, targetAssumption(o))
	}
	list = append(list,
		fmt.Sprintf("At most %s attempts are under way, %s to one endpoint. The store and the network take no time, and nothing fails but the endpoints.",
			format.Count(sender.slots.Concurrency), format.Count(sender.slots.EndpointConcurrency)),
		fmt.Sprintf("An SQS call takes about %s, and a batch holds what gathers in that time. The cost is for requests alone, with no free tier.",
			format.Duration(o.SQSLatency)))
	if o.Scenario.Queue.Like == sqsserver.AWS {
		list = append(list, "Of queue.like, only the latency is played: batches are not cut short, reordered or duplicated.")
	}
	if slices.ContainsFunc(o.Scenario.Endpoints, func(g scenario.Group) bool { return g.Query != "" }) {
		list = append(list, "An endpoint's query arrives unchanged: no URL is played.")
	}
	if len(o.Scenario.StopIf) > 0 {
		list = append(list, "The whole load is offered: stop_if is not applied.")
	}
	if sample.scale > 1 {
		list = append(list, sampleAssumption(o, sample))
	}
	return list
}

func speedAssumption(o Options, sender sender) string {
	c := o.Capacity
	if c == nil {
		return "The sender's speed is unlimited. Measure it with hookforge capacity, and pass the result with --capacity."
	}
	text := fmt.Sprintf("The sender makes up to %s attempts with %s, in proportion to the %s measured with %d. Events beyond that are accepted, and wait.",
		format.Rate(sender.speed), format.Plural(sender.replicas, "replica", "replicas"), format.Rate(c.attemptRate()), c.Replicas)
	if c.LowerBound {
		text += " That measurement is only a lower bound."
	}
	return text
}

func retryAssumption(sender sender) string {
	retry := sender.retry
	text := fmt.Sprintf("A delivery gets %s of up to %s", format.Plural(retry.MaxAttempts, "attempt", "attempts"), format.Duration(sender.timeout))
	var waits []string
	for _, wait := range retry.Backoff[:min(len(retry.Backoff), retry.MaxAttempts-1)] {
		waits = append(waits, units.Duration(wait).String())
	}
	if len(waits) == 0 {
		return text + "."
	}
	text += ", with waits of " + strings.Join(waits, ", ")
	if sender.reference {
		return text + ", plus up to a tenth of jitter."
	}
	return text + ", in whole seconds and without jitter."
}

func targetAssumption(o Options) string {
	promises := o.Plan.Promises
	text := o.Plan.Name + " keeps its promises and follows no redirect. Otherwise it queues, limits, dead-letters and uses SQS as the reference service does."
	var missing []string
	lacks := func(lacking bool, name string) {
		if lacking {
			missing = append(missing, name)
		}
	}
	lacks(promises.MaxAttempts == 0, "max_attempts")
	lacks(len(promises.Backoff) == 0, "backoff")
	lacks(promises.Timeout == 0, "timeout")
	if len(missing) > 0 {
		text += " The scenario's service block gives what it does not promise: " + strings.Join(missing, ", ") + "."
	}
	return text
}

func sampleAssumption(o Options, sample sample) string {
	events, endpoints := 0, 0
	for _, g := range sample.groups {
		events, endpoints = events+g.played, endpoints+g.endpoints
	}
	return fmt.Sprintf("A sample stands for the whole: %s of the %s events are played, at %s of the %s endpoints, and %s are recorded. Counts come in steps of %s, and a rarer outcome, or a rare long wait, may be missed.",
		format.Count(events), format.Count(o.Scenario.Schedule().Count()), format.Count(endpoints), format.Count(o.Scenario.Layout().Endpoints()),
		format.Count(sample.planned), format.Number(sample.scale))
}
